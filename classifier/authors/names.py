"""Name keys: the normalised form that the spellings of one author's name share."""

import re
import string
import unicodedata
from collections.abc import Iterable

import numpy as np

from classifier.jit import jit
from classifier.text.clean import clean
from classifier.text.hashing import FNV_OFFSET_BASIS, extend_word_hash
from schemas.normalisation.names import reorder_name

MAX_KEY_BYTES = 255

_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
# ASCII spellings of the letters that Unicode does not decompose.
_ASCII_SPELLINGS = str.maketrans("øłđðıħ", "olddih") | {ord("æ"): "ae", ord("œ"): "oe", ord("þ"): "th"}
_ACCENT_OR_MARK = re.compile("[\x80-\xa9\xab-\xbf\u02b0-\u036f\u2000-\u206f\u3000-\u3003\u30fb\ud800-\udfff]")
_NEWLINE = ord("\n")


def get_name_key(name: str) -> bytes:
    """Return the letters and digits of `name`, given name first, without case or accents. It may be empty.

    Digits are kept, so DBLP's `Wei Wang 0001` and `Wei Wang 0002` are two authors.
    """
    if not name.isascii() or "\\" in name or "&" in name:
        folded = unicodedata.normalize("NFKD", clean(name)).casefold().translate(_ASCII_SPELLINGS)
        name = _ACCENT_OR_MARK.sub("", folded)
    if "," in name or name[-1:] == ".":
        name = reorder_name(name)
    return name.encode().translate(_LOWER_CASE, _SEPARATORS)[:MAX_KEY_BYTES]


def hash_name_keys(keys: Iterable[bytes]) -> np.ndarray:
    """Return the 64-bit FNV-1a hash of each key."""
    return _hash_lines(np.frombuffer(b"\n".join([*keys, b""]), np.uint8))


@jit
def _hash_lines(content: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(content), np.uint64)
    line_hash, line_count = FNV_OFFSET_BASIS, 0
    for byte in content:
        if byte == _NEWLINE:
            hashes[line_count] = line_hash
            line_hash, line_count = FNV_OFFSET_BASIS, line_count + 1
        else:
            line_hash = extend_word_hash(line_hash, byte)
    return hashes[:line_count]
