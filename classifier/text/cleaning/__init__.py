"""The steps of text cleaning. Each runs in linear time on any input."""
