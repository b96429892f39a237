"""Training of the associative model. Serving never imports this package."""
