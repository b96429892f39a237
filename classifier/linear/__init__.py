"""Text features and linear scoring, the same code for training and serving."""
