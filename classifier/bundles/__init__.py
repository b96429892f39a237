"""Model bundles: a manifest, strings and plain arrays."""
