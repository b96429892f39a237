from functools import partial

import pytest

from classifier.concept_map.build import build_concept_map
from classifier.pipeline import Pipeline
from tests.classifier.concept_map.corpora import make_corpus


@pytest.fixture(scope="session")
def build_map():
    return partial(build_concept_map, pipeline=Pipeline())


@pytest.fixture(scope="session")
def tree(build_map):
    return build_map(make_corpus())
