"""The demo: an embedded broker, a worker, a publisher and a subscriber in one command."""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples.jsonl")
"""Model-written examples. None is a real paper."""
