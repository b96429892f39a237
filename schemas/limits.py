"""Size limits for records, and the errors that report them."""

from schemas.errors import InvalidPaperError

MAX_BYTES = 8 * 2**20
"""Maximum size of a raw record and of the paper built from it. A long paper's full text is about 0.2 MB."""
MAX_DEPTH = 32
"""Maximum nesting depth of lists and objects within one field."""
MAX_ID_LENGTH = 512
"""Maximum length of a paper id, in characters."""


def create_size_error() -> InvalidPaperError:
    return InvalidPaperError("too_large", f"the record is larger than the limit of {MAX_BYTES >> 20} MiB")


def create_surrogate_error() -> InvalidPaperError:
    return InvalidPaperError(
        "invalid_text", "the record contains an undecodable byte or a lone surrogate (U+D800 to U+DFFF)"
    )


def create_depth_error() -> InvalidPaperError:
    return InvalidPaperError("too_deep", f"the record nests lists or objects more than {MAX_DEPTH} deep")
