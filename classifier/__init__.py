"""Papers in, events out, in batches. Knows nothing of Kafka or HTTP."""
