"""Training and evaluation of impact models. Serving never imports this package."""
