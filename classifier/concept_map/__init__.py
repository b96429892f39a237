"""The concept map: a corpus's terms, grouped into communities, with their sentiment."""
