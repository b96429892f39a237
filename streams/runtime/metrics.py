"""paperwire's Prometheus metrics. docs/monitoring.md and the files in deploy/ follow this list."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

RECORDS = Counter("paperwire_records_total", "Input records whose results Kafka has acknowledged.")
EVENTS = Counter("paperwire_events_total", "Events delivered.")
NO_TOPICS = Counter("paperwire_events_without_topics_total", "Events delivered with no topic.")
WITHDRAWALS = Counter("paperwire_withdrawals_total", "Withdrawals forwarded.")
DEAD_LETTERS = Counter("paperwire_dead_letters_total", "Dead letters delivered.", ["reason"])
EXPIRED = Counter(
    "paperwire_expired_records_total", "Input offsets that Kafka deleted before they were read."
)
SEND_FAILURES = Counter(
    "paperwire_send_failures_total", "Failed attempts to write, each of which is retried."
)
FETCH_FAILURES = Counter(
    "paperwire_fetch_failures_total", "Failed attempts to read, by error code.", ["code"]
)
REBALANCES = Counter("paperwire_rebalances_total", "Times that this worker was assigned partitions.")

BATCH_SECONDS = Histogram("paperwire_batch_seconds", "Time to decode, classify and encode.", buckets=_BUCKETS)
DELIVERY_SECONDS = Histogram("paperwire_delivery_seconds", "Time for Kafka to acknowledge.", buckets=_BUCKETS)
LATENCY_SECONDS = Histogram(
    "paperwire_latency_seconds",
    "For the oldest record of each batch, the time from its timestamp to delivery.",
    buckets=(*_BUCKETS, 60, 600, 3600),
)

LAG = Gauge(
    "paperwire_lag_records", "Uncommitted offsets in a partition that this worker holds.", ["partition"]
)
PARTITIONS = Gauge("paperwire_partitions", "Input partitions that this worker holds.")
LAST_COMMIT = Gauge("paperwire_last_commit_timestamp_seconds", "When this worker last committed offsets.")
LAST_REWIND = Gauge(
    "paperwire_last_rewind_timestamp_seconds", "When this worker last found its input or output recreated."
)
BROKER_UP = Gauge("paperwire_broker_up", "1 while Kafka responds.")
MISSING_TOPICS = Gauge("paperwire_missing_topics", "How many of the three topics do not exist.")
REGISTRY_WAITING = Gauge(
    "paperwire_schema_registry_waiting", "1 while the worker waits for the Schema Registry."
)
READY = Gauge("paperwire_ready", "1 while /readyz succeeds.")
STALLED = Gauge(
    "paperwire_stalled", "1 while /healthz fails: Kafka responds, lag exists and commits have stopped."
)
MODEL = Gauge("paperwire_model_info", "1 for each loaded model.", ["kind", "version"])
