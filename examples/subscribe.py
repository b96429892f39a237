"""Print each paper's topics, from the MessagePack events of `paperwire worker --encoding msgpack`.

python examples/subscribe.py localhost:9092 papers.topics
"""

import sys

import msgpack
from kafka import KafkaConsumer

broker, output_topic = sys.argv[1:]

consumer = KafkaConsumer(
    output_topic, bootstrap_servers=broker, auto_offset_reset="earliest", allow_auto_create_topics=False
)
for record in consumer:
    if record.value is None:
        print(f"{record.key.decode()}: withdrawn", flush=True)
    elif dict(record.headers)["content-type"] != b"application/msgpack":
        sys.exit("These events are JSON. Start the worker with --encoding msgpack.")
    else:
        event = msgpack.unpackb(record.value)
        topics = sorted(event["topics"] + event.get("emerging", []), key=lambda topic: -topic["score"])
        names = [topic.get("name", topic["label"]) for topic in topics]  # events of release 0.1 have no name
        print(f"{event['id']}: {', '.join(names)}", flush=True)
