"""`paperwire install gensim`. `tools/install_gensim.py` is a link to this file.

gensim 4.4.0 has no wheel for Python 3.14 or later, and pip cannot build it, because its source archive
contains C code from an old Cython. This command deletes that code, so that the build regenerates it.
"""

import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from schemas.errors import PaperwireError

REQUIREMENT = "gensim==4.4.0 --hash=sha256:a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"


def install_gensim_command() -> None:
    """Build gensim from source and install it. Needs a C++ compiler and about two minutes."""
    print(f"Building gensim from source for {sys.executable}.", file=sys.stderr)
    if not find_spec("pip"):  # as in environments that uv or pipx created
        _run_module("ensurepip")
    with tempfile.TemporaryDirectory() as build_directory:
        source_directory = _download_source(Path(build_directory))
        _patch_source(source_directory)
        _run_module("pip", "install", "--quiet", source_directory)
    print("Installed gensim.", file=sys.stderr)


def _download_source(directory: Path) -> Path:
    requirements = directory / "requirements.txt"
    requirements.write_text(REQUIREMENT)
    options = "--quiet", "--no-deps", "--no-binary=gensim"
    _run_module("pip", "download", *options, "--dest", directory, "--requirement", requirements)
    shutil.unpack_archive(next(directory.glob("*.tar.gz")), directory, filter="data")
    return next(directory.glob("gensim-*/"))


def _patch_source(directory: Path) -> None:
    for generated_file in [*directory.rglob("*.c"), *directory.rglob("*.cpp")]:
        generated_file.unlink()
    # The archive lacks the Cython source of the edit-distance module, so gensim is built without it.
    _delete_lines(directory / "setup.py", "fastss")
    _delete_lines(directory / "gensim" / "similarities" / "__init__.py", "levenshtein")


def _delete_lines(path: Path, substring: str) -> None:
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    path.write_text("".join(line for line in lines if substring not in line), encoding="utf-8")


def _run_module(*arguments: str | Path) -> None:
    if exit_status := subprocess.run([sys.executable, "-m", *arguments]).returncode:
        raise PaperwireError(
            f"gensim was not installed: `python -m {' '.join(map(str, arguments[:2]))}` exited with status "
            f"{exit_status}. The build needs a package index, a C++ compiler and Python's header files."
        )


if __name__ == "__main__":
    install_gensim_command()
