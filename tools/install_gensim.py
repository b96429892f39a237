"""Installs gensim, which `train topics` and `train authors` need: python tools/install_gensim.py

gensim 4.4.0 has no wheel for Python 3.14 or later, and pip cannot build it, because its source archive holds
C from an old Cython. This has Cython translate it again. It needs a C++ compiler, and takes two minutes.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "gensim==4.4.0 --hash=sha256:a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def drop_lines(path: Path, word: str) -> None:
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if word not in line))


def install(folder: Path) -> None:
    (folder / "release").write_text(RELEASE)
    pip("download", "--no-deps", "--no-binary=gensim", "--dest", folder, "-r", folder / "release")
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder, filter="data")
    source = next(folder.glob("gensim-*/"))
    for stale in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
        stale.unlink()
    # The archive lacks the Cython of one module, for edit distances, so gensim is built without it.
    drop_lines(source / "setup.py", "fastss")
    drop_lines(source / "gensim" / "similarities" / "__init__.py", "levenshtein")
    pip("install", source)


if __name__ == "__main__":
    print("Building gensim from source.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch))
