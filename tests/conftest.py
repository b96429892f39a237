import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Compiled code runs with bounds checks here, since a segfault in a worker cannot become a dead letter.
# Numba's cache does not tell checked code from unchecked, so the tests keep their own.
ROOT = Path(__file__).parent.parent
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache"))
for name in [name for name in os.environ if name.startswith("PAPERWIRE_")]:
    del os.environ[name]

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The directory of real data sets, which cannot be shipped with the project."""
    directory = os.environ.get("TEST_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("set TEST_DATA to the directory of evaluation data sets")
    return Path(directory)
