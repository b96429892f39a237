"""Training and evaluating authors models. Serving does not import this package."""
