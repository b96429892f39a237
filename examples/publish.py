"""Publish the papers of a JSON Lines file with kafka-python. Each needs an `id`.

python examples/publish.py localhost:9092 papers.new papers.jsonl
"""

import json
import sys
from pathlib import Path

from kafka import KafkaProducer

broker, topic, path = sys.argv[1:]

# paperwire creates its topics with safe settings; an auto-created one would get the broker's defaults.
producer = KafkaProducer(bootstrap_servers=broker, enable_idempotence=True, allow_auto_create_topics=False)
with Path(path).open("rb") as lines:
    # The key keeps a paper's versions in order. To withdraw a paper, send its key with value=None.
    futures = [
        producer.send(topic, key=str(json.loads(line)["id"]).encode(), value=line)
        for line in lines
        if line.strip()
    ]
for future in futures:
    future.get()  # raises unless Kafka has acknowledged the record
producer.close()
print(f"Published {len(futures)} papers.")
