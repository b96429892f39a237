"""Forecasting each author's research fields."""
