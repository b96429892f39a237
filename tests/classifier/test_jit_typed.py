"""Kernels whose signatures come from their annotations."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from classifier.array_types import Array, Matrix, convert_fields
from classifier.jit_typed import jit_typed_lazily

KERNEL = """
@jit_typed
def add_{0}(values: Array[np.int32]) -> int:
    return values[0] + {0}
"""
HEADER = """
import os
import numpy as np
from classifier.array_types import Array
from classifier.jit_typed import jit_typed

with open(os.environ["IMPORT_LOG"], "a") as file:
    print(os.getpid(), file=file)
"""
SCRIPT = "import kernels, numpy; print(kernels.add_2(numpy.ones(1, 'i4')))"


class Operands(NamedTuple):
    values: Array[np.float32]
    table: Matrix[np.uint8]
    index: int


@jit_typed_lazily
def add_operands(operands: Operands) -> float:
    return operands.values[operands.index] + operands.table[operands.index, 0]


def test_converted_fields_fit_the_kernel_and_others_are_refused():
    operands = Operands(np.array([1, 2], np.int32), np.arange(6, dtype=np.uint8).reshape(2, 3), 1)
    with pytest.raises(TypeError, match="add_operands takes"):
        add_operands(operands)
    assert add_operands(convert_fields(operands)) == 5
    assert add_operands(convert_fields(operands._replace(table=operands.table.T))) == 3


@pytest.mark.skipif(os.process_cpu_count() < 2, reason="needs two CPUs")
def test_only_a_first_run_starts_a_second_process_and_it_caches_every_kernel(tmp_path):
    (tmp_path / "kernels.py").write_text(HEADER + "".join(map(KERNEL.format, range(4))))
    cache_directory, import_log = tmp_path / "cache", tmp_path / "imports.log"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory), "IMPORT_LOG": str(import_log)}
    for expected_import_count in (2, 3):
        assert (
            subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment) == b"3\n"
        )
        assert len(import_log.read_text().split()) == expected_import_count
        assert len(list(cache_directory.iterdir())) == 4
