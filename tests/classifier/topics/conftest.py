import pytest

import paperwire
from streams.demo import SAMPLES


@pytest.fixture(scope="session")
def pipeline():
    return paperwire.Pipeline()


@pytest.fixture(scope="session")
def samples():
    return list(paperwire.read(SAMPLES))
