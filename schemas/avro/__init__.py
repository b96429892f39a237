"""Avro: the schema of events, and a reader for any writer's schema."""
