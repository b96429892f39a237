"""Training topics models in the test process, which is faster than running the command."""

from classifier.bundles.write import write_bundle
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.sources import VocabularySource
from classifier.topics.training.train import TopicTrainingSettings, train_topics
from paperwire import Paper, Pipeline


def save_builder(builder, directory):
    write_bundle(
        directory,
        kind="topics",
        name="test",
        arrays=builder.arrays,
        strings=builder.strings,
        parameters=builder.parameters,
    )
    return directory


def train_model(directory, vocabulary=None, records=(), language="", **settings):
    """Train without word2vec on `records`, write the bundle to `directory`, and return `TrainedTopics`."""
    corpus = Corpus(Paper(**record) for record in records)
    choice = VocabularySource(vocabulary, language).choose_vocabulary(corpus)
    settings = TopicTrainingSettings(
        choice.language, choice.accepted_languages, use_word2vec=False, **settings
    )
    trained = train_topics(choice.concepts, corpus, settings)
    save_builder(trained.builder, directory)
    return trained


def train_pipeline(directory, table, language=""):
    """Return a pipeline for the vocabulary in the CSV text `table`."""
    (directory / "terms.csv").write_text(table, encoding="utf-8")
    train_model(directory / "model", directory / "terms.csv", language=language)
    return Pipeline(model=directory / "model")


def get_labels(pipeline, title, **fields):
    return {topic.label for topic in pipeline.enrich([{"title": title, **fields}])[0].topics}
