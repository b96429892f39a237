"""Opening a bundle: a directory with `manifest.json`, `strings.msgpack` and one `.npy` file per array."""

import hashlib
import io
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np

from classifier.text import tokens
from schemas.errors import PaperwireError

FORMAT = 1
MANIFEST, STRINGS = "manifest.json", "strings.msgpack"
SHIPPED = Path(__file__).parent.parent / "models"

_ALIGNMENT = 64  # bytes; a `.npy` header is padded to a multiple of it
_MAX_HEADER_BYTES = 10_000
_REMEDY = "Copy or train the model again."


class BundleError(PaperwireError):
    """A bundle is missing, damaged, of the wrong kind or cannot be written."""


class DataSource(msgspec.Struct, omit_defaults=True):
    """A data set or file that a bundle was built from."""

    name: str
    sha256: str = ""
    licence: str = ""
    credit: str = ""


class Manifest(msgspec.Struct):
    format: int
    tokeniser: int
    kind: str
    version: str
    """A name and the digest of `files` and `parameters`, such as `cso-2.1+3f9a1c`."""
    sources: list[DataSource]
    parameters: dict[str, Any]
    quality: dict[str, Any]
    files: dict[str, int]
    """The CRC-32 of each file. Compiled code does not check bounds, so damage must be detected on opening."""


class _StoredMapping(dict[str, Any]):
    """A mapping read from `path`. A missing key raises `BundleError` instead of `KeyError`."""

    def __init__(self, items: Mapping[str, Any], path: Path, item_name: str) -> None:
        super().__init__(items)
        self._path, self._item_name = path, item_name

    def __missing__(self, key: str) -> NoReturn:
        raise BundleError(f"{self._path} has no {self._item_name} {key!r}. {_REMEDY}")


class Bundle:
    """An open bundle. Its arrays and strings are private copies, unaffected by later changes to the files."""

    def __init__(self, model: str | Path) -> None:
        """Open a shipped bundle by its name, or any other by its directory."""
        shipped_names = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        self.path = SHIPPED / model if model in shipped_names else Path(model)
        manifest_path = self.path / MANIFEST
        try:
            self.manifest = manifest = read_manifest(self.path)
        except OSError:
            raise BundleError(
                f"{model} is not a model: give a directory that `paperwire train` wrote, "
                f"or one of {', '.join(shipped_names)}."
            ) from None
        except msgspec.DecodeError as error:
            raise BundleError(f"{manifest_path} is not a bundle's manifest: {error}") from None
        if manifest.format > FORMAT or manifest.tokeniser > tokens.VERSION:
            raise BundleError(f"{model} was built by a later paperwire. Upgrade paperwire to use it.")

        self._contents = _StoredMapping({}, manifest_path, "file")
        for name, content in _read_verified_files(self.path, manifest.files):
            if name == STRINGS or name.endswith(".npy"):
                self._contents[name] = content
        if _is_edited(manifest):
            if manifest.kind in shipped_names:
                _check_parameter_types(manifest, read_manifest(SHIPPED / manifest.kind), manifest_path)
            name = manifest.version.rsplit("+", 1)[0]
            manifest.version = f"{name}+{compute_digest(manifest.files, manifest.parameters)}"
        manifest.parameters = _StoredMapping(manifest.parameters, manifest_path, "parameter")

    @property
    def parameters(self) -> dict[str, Any]:
        return self.manifest.parameters

    def array(self, name: str) -> np.ndarray:
        """Return the array `name`, read-only and aligned to 64 bytes."""
        content = self._contents[f"{name}.npy"]
        header = io.BytesIO(content[:_MAX_HEADER_BYTES])
        try:
            np.lib.format.read_magic(header)
            shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(header)
            values = np.frombuffer(content, dtype, offset=header.tell())
            return values.reshape(shape, order="F" if is_fortran_order else "C")
        except ValueError as error:
            raise BundleError(f"{self.path / name}.npy is not a plain array: {error}. {_REMEDY}") from None

    @cached_property
    def strings(self) -> dict[str, Any]:
        return _StoredMapping(msgspec.msgpack.decode(self._contents[STRINGS]), self.path / STRINGS, "key")


def read_manifest(directory: Path) -> Manifest:
    return msgspec.json.decode((directory / MANIFEST).read_bytes(), type=Manifest)


def compute_digest(checksums: Mapping[str, int], parameters: Mapping[str, Any] | None) -> str:
    """Return the part of a version that follows the `+`."""
    return hashlib.sha256(msgspec.json.encode([checksums, parameters], order="sorted")).hexdigest()[:6]


def _is_edited(manifest: Manifest) -> bool:
    """Return whether `files` or `parameters` differ from those that the version was computed from."""
    forms = (manifest.parameters, manifest.parameters or None)  # no parameters are digested as null
    return all(not manifest.version.endswith(compute_digest(manifest.files, form)) for form in forms)


def _check_parameter_types(manifest: Manifest, reference: Manifest, path: Path) -> None:
    """Raise `BundleError` for a parameter whose type differs from its type in the manifest `reference`."""
    for key, value in manifest.parameters.items():
        if reference.parameters.get(key) is not None:
            try:
                msgspec.convert(value, type(reference.parameters[key]))
            except msgspec.ValidationError as error:
                raise BundleError(f"{path}: the parameter {key!r} is {value!r}. {error}.") from None


def _read_verified_files(directory: Path, checksums: Mapping[str, int]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each file's name and its bytes as a read-only, aligned array, after checking its CRC-32.

    The files share one buffer, which numpy backs with huge pages where the system has them.
    """
    paths = [directory / name for name in checksums]
    sizes = [path.stat().st_size if path.is_file() else 0 for path in paths]
    buffer = np.empty(sum(sizes) + _ALIGNMENT * len(sizes), np.uint8)
    end = 0
    for (name, checksum), path, size in zip(checksums.items(), paths, sizes, strict=True):
        start = end + -(buffer.ctypes.data + end) % _ALIGNMENT
        content, end = buffer[start : start + size], start + size
        if path.is_file():
            with path.open("rb") as file:
                if file.readinto(content.data) == size and zlib.crc32(content.data) == checksum:
                    content.flags.writeable = False
                    yield name, content
                    continue
        raise BundleError(f"{path} is missing or damaged. {_REMEDY}")
