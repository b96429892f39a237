"""The associative model: a multi-label text classifier for up to 65,536 outputs."""
