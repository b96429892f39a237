"""Incremental harvesting of an OAI-PMH endpoint into Kafka or a file."""
