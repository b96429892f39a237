"""Dewey Decimal classes."""
