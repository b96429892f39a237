"""The probability that a paper will be among the most cited."""
