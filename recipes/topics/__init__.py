"""Rebuilding the shipped topics model: `python -m recipes.topics --help`."""
