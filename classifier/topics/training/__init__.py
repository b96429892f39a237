"""Building a topics bundle. Serving never imports this."""
