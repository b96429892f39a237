"""Cleaning and tokenising, once per batch and knowing no bundle."""
