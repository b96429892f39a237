"""Keep a SQLite full-text index in sync with paperwire's events, and search it with topic facets.

python examples/index.py papers.db update localhost:9092 papers.topics
python examples/index.py papers.db search "neural networks" --topic "computer vision"
"""

import argparse
import json
import sqlite3
from typing import Any

import msgpack
from kafka import KafkaConsumer, TopicPartition

TABLES = """
CREATE TABLE IF NOT EXISTS papers (row INTEGER PRIMARY KEY, id TEXT UNIQUE);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(title, abstract, tokenize = porter);
CREATE TABLE IF NOT EXISTS topics (row INTEGER, label TEXT, PRIMARY KEY (row, label)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS names (label TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS offsets (topic TEXT, part INTEGER, next INTEGER, PRIMARY KEY (topic, part));
"""
HITS = """
WITH facets AS NOT MATERIALIZED (
    SELECT row, label, coalesce(name, label) AS name FROM topics LEFT JOIN names USING (label)
),
hits AS (
    SELECT rowid AS row, title, rank FROM texts WHERE texts MATCH :words
    AND (:topic IS NULL OR EXISTS (SELECT 1 FROM facets WHERE row = texts.rowid AND :topic IN (label, name)))
)
"""
TOP_PAPERS = "SELECT id, title FROM hits JOIN papers USING (row) ORDER BY rank LIMIT 10"
TOP_FACETS = (
    "SELECT name, count(*) FROM hits JOIN facets USING (row) GROUP BY label ORDER BY 2 DESC, 1 LIMIT 10"
)


def apply_event(database: sqlite3.Connection, paper_id: str, event: dict[str, Any] | None) -> None:
    """Replace the indexed version of `paper_id` with `event`, or remove it if `event` is None."""
    for (row,) in database.execute("DELETE FROM papers WHERE id = ? RETURNING row", [paper_id]).fetchall():
        database.execute("DELETE FROM texts WHERE rowid = ?", [row])
        database.execute("DELETE FROM topics WHERE row = ?", [row])
    if event is None:
        return
    row = database.execute("INSERT INTO papers (id) VALUES (?)", [paper_id]).lastrowid
    paper = event.get("paper", {})
    database.execute(
        "INSERT INTO texts (rowid, title, abstract) VALUES (?, ?, ?)",
        [row, paper.get("title", ""), paper.get("abstract", "")],
    )
    topics = event["topics"] + event.get("emerging", []) + event["broader"]
    names = {topic["label"]: topic.get("name") for topic in topics}  # events of release 0.1 have no name
    names |= {item["id"]: f"{item['label']} ({item['id']})" for item in event.get("categories", [])}
    database.executemany("INSERT INTO topics VALUES (?, ?)", [(row, label) for label in names])
    database.executemany(
        "INSERT OR REPLACE INTO names VALUES (?, ?)", [pair for pair in names.items() if pair[1]]
    )


def update_index(database: sqlite3.Connection, broker: str, topic: str) -> None:
    """Consume `topic` to its current end. Offsets commit with the changes, so a crash loses no event."""
    consumer = KafkaConsumer(
        bootstrap_servers=broker, auto_offset_reset="earliest", allow_auto_create_topics=False
    )
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic) or ()]
    if not partitions:
        raise SystemExit(f"There is no topic {topic}. A paperwire worker creates it.")
    consumer.assign(partitions)
    for number, offset in database.execute("SELECT part, next FROM offsets WHERE topic = ?", [topic]):
        consumer.seek(TopicPartition(topic, number), offset)
    end_offsets = consumer.end_offsets(partitions)
    while any(consumer.position(partition) < end for partition, end in end_offsets.items()):
        for partition, records in consumer.poll(timeout_ms=1000).items():
            with database:
                for record in records:
                    is_json = dict(record.headers).get("content-type") == b"application/json"
                    event = record.value and (json.loads if is_json else msgpack.unpackb)(record.value)
                    apply_event(database, record.key.decode(), event)
                next_offset = [topic, partition.partition, records[-1].offset + 1]
                database.execute("INSERT OR REPLACE INTO offsets VALUES (?, ?, ?)", next_offset)
    consumer.close()
    print(f"The index holds {database.execute('SELECT count(*) FROM papers').fetchone()[0]} papers.")


def search_index(database: sqlite3.Connection, text: str, topic: str | None) -> None:
    # Each word is quoted, so that nothing a user types is read as FTS5's query language.
    words = " ".join('"{}"'.format(word.replace('"', '""')) for word in text.split() or [""])
    hits, counts = (
        dict(database.execute(HITS + query, {"words": words, "topic": topic}).fetchall())
        for query in (TOP_PAPERS, TOP_FACETS)
    )
    print(json.dumps({"papers": hits, "topics": counts}, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    commands = parser.add_subparsers(dest="command", required=True)
    update_parser, search_parser = commands.add_parser("update"), commands.add_parser("search")
    update_parser.add_argument("broker")
    update_parser.add_argument("topic")
    search_parser.add_argument("text")
    search_parser.add_argument("--topic")
    arguments = parser.parse_args()
    database = sqlite3.connect(arguments.database)
    database.executescript(TABLES)
    if arguments.command == "update":
        update_index(database, arguments.broker, arguments.topic)
    else:
        search_index(database, arguments.text, arguments.topic)
