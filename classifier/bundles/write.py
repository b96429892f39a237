"""Writing a bundle under a temporary name and renaming it, so that no reader sees a partial bundle."""

import hashlib
import io
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from classifier.bundles.bundle import (
    FORMAT,
    MANIFEST,
    STRINGS,
    Bundle,
    BundleError,
    DataSource,
    Manifest,
    compute_digest,
    read_manifest,
)
from classifier.text import tokens


def check_target(directory: Path) -> None:
    """Raise `BundleError` unless `directory` is absent, empty or only a bundle. Call it before training."""
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return
    try:
        manifest = read_manifest(directory)
    except OSError, msgspec.DecodeError:
        raise BundleError(f"{directory} exists and is not a model. Name a new or empty directory.") from None
    if other_names := {path.name for path in directory.iterdir()} - {MANIFEST, *manifest.files}:
        raise BundleError(
            f"{directory} contains {min(other_names)}, which replacing the model would delete. Move it first."
        )


def write_bundle(
    directory: Path,
    *,
    kind: str,
    name: str,
    arrays: Mapping[str, np.ndarray],
    strings: Mapping[str, Any],
    sources: Sequence[DataSource] = (),
    parameters: Mapping[str, Any] | None = None,
    quality: Mapping[str, Any] | None = None,
    files: Mapping[str, Path] | None = None,
) -> Bundle:
    """Write and open a bundle. `files` are copied in under their keys. A failed write changes nothing."""
    directory = directory.resolve()
    check_target(directory)
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{directory.name}-", dir=directory.parent) as temporary:
            staging = Path(temporary, "new")
            staging.mkdir()
            checksums = {}
            for file_name, content in _encode_files(arrays, strings, files or {}):
                (staging / file_name).write_bytes(content)
                checksums[file_name] = zlib.crc32(content)
            manifest = Manifest(
                format=FORMAT,
                tokeniser=tokens.VERSION,
                kind=kind,
                version=f"{name}+{compute_digest(checksums, parameters)}",
                sources=list(sources),
                parameters=dict(parameters or {}),
                quality=dict(quality or {}),
                files=dict(sorted(checksums.items())),
            )
            (staging / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
            if directory.exists():
                directory.rename(Path(temporary, "old"))
            staging.rename(directory)
    except OSError as error:
        raise BundleError(f"Cannot write the model to {directory}: {error.strerror}.") from None
    return Bundle(directory)


def _encode_files(
    arrays: Mapping[str, np.ndarray], strings: Mapping[str, Any], files: Mapping[str, Path]
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content. `np.save` to a file would report a full disk without an errno."""
    for key, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
        yield f"{key}.npy", buffer.getvalue()
    yield STRINGS, msgspec.msgpack.encode(strings)
    for key, path in files.items():
        yield key, path.read_bytes()


def describe_source_file(path: Path, licence: str = "", credit: str = "") -> DataSource:
    """Describe a training file by its base name and SHA-256. A directory or a pipe has no checksum."""
    if not path.is_file():
        return DataSource(path.name, "", licence, credit)
    with path.open("rb") as file:
        return DataSource(path.name, hashlib.file_digest(file, "sha256").hexdigest(), licence, credit)
