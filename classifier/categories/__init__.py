"""arXiv categories: a broad subject for a paper in any science."""
