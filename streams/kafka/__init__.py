"""Kafka clients, administration and diagnosis, built on kafka-python. Importing it does not import Faust."""
