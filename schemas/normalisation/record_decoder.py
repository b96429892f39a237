"""Decoding the key and value of a Kafka record into a paper."""

from schemas.codec import decode
from schemas.errors import InvalidPaperError, OptionError
from schemas.limits import MAX_ID_LENGTH
from schemas.normalisation.ids import LOCAL_ID
from schemas.normalisation.normaliser import Normaliser
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper


class RecordDecoder:
    """Decodes records of the input topic. `id_from` selects the id if the key and the paper's differ."""

    def __init__(self, options: ReadOptions, id_from: str | None = None) -> None:
        if id_from not in (None, "", "key", "paper"):
            raise OptionError(f"--id-from takes key or paper, not {id_from!r}.")
        self.options = options
        self.id_from = id_from
        self._normalise = Normaliser(options).normalise_decoded

    def normalise_record(self, key: bytes | None, value: bytes) -> Paper:
        """Return the paper in a record, or raise `InvalidPaperError`."""
        if not key or self.id_from == "paper":
            return self._normalise(decode(value))
        key_text = _decode_key(key)
        paper = self._normalise(decode(value), key_text)
        if paper.id != key_text:
            if self.id_from != "key":
                raise InvalidPaperError(
                    "id_mismatch",
                    f"the key {key_text!r} differs from the paper's id {paper.id!r}, so updates and "
                    "withdrawals would not reach it: set --id-from key or --id-from paper",
                )
            paper.extra[LOCAL_ID], paper.id = paper.id, key_text
        return paper

    def get_withdrawn_id(self, key: bytes | None) -> str:
        """Return the id that a tombstone withdraws, or raise `InvalidPaperError`."""
        if not key:
            raise InvalidPaperError(
                "null_without_key", "a null value withdraws the paper in its key, and it has no key"
            )
        return _decode_key(key)


def _decode_key(key: bytes) -> str:
    try:
        text = key.decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # as in the keys of Java's LongSerializer
        raise InvalidPaperError(
            "invalid_key", "the key is not UTF-8 text: with --id-from paper, keys are ignored"
        )
    if len(text) > MAX_ID_LENGTH:
        raise InvalidPaperError(
            "too_large", f"the key is longer than the limit of {MAX_ID_LENGTH} characters"
        )
    return text
