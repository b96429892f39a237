"""Brokers, workers and fixtures for tests and benchmarks."""
