"""Training and evaluation of Dewey models. Serving never imports this package."""
