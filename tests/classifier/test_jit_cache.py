"""The kernel cache, through processes that compile a kernel whose constant is in another package."""

import os
import resource
import subprocess
import sys

import pytest

KERNEL = """
from classifier.jit import jit
from other_package.helpers import add_seed

@jit
def compute(value):
    return add_seed(value)

print(compute(1), len(compute.stats.cache_hits))
"""
HELPER = """
from classifier.jit import jit_inline

SEED = {}

@jit_inline
def add_seed(value):
    return value + SEED
"""


@pytest.fixture
def run_kernel(tmp_path):
    """`run_kernel(seed)` returns the kernel's result and its number of cache hits."""
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "other_package").mkdir()

    def run_process(seed, **options):
        (tmp_path / "other_package/helpers.py").write_text(HELPER.format(seed))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "kernel.py"]
        return tuple(map(int, subprocess.check_output(command, env=environment, **options).split()))

    return run_process


def test_a_changed_constant_or_a_truncated_file_is_a_cache_miss(run_kernel, tmp_path):
    assert run_kernel(10) == (11, 0)
    assert run_kernel(10) == (11, 1)
    assert run_kernel(20) == (21, 0)
    for path in (tmp_path / "cache").iterdir():
        os.truncate(path, 100)
    assert run_kernel(20) == (21, 0)
    assert run_kernel(20) == (21, 1)


def test_a_cache_that_cannot_be_written_is_not_an_error(run_kernel):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    assert run_kernel(10, preexec_fn=limit_file_size) == (11, 0)
