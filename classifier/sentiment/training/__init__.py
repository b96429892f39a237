"""Building and evaluating sentiment models. Serving does not import this package."""
