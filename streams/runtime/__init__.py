"""The parts that both Faust apps share: the batch consumer, the lease, the producer and logging."""
