"""Sentence polarity: negative, neutral or positive."""
