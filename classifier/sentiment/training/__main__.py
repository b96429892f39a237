"""Rebuild the shipped sentiment model from `lexicon.toml`."""

from classifier.bundles.bundle import SHIPPED
from classifier.sentiment.model import KIND
from classifier.sentiment.training.lexicon_model import build_lexicon_model
from classifier.sentiment.training.train import write_model

if __name__ == "__main__":
    write_model(build_lexicon_model(), SHIPPED / KIND, "lexicon", [], {})
