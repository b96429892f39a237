"""Training and evaluation of categories models. Serving never imports this package."""
