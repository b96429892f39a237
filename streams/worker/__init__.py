"""The Faust app that classifies batches, and commits only what Kafka has acknowledged."""
