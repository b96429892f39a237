"""Export file formats, one module per format."""

from schemas.formats.inputs import Inputs, read_papers, read_records

__all__ = ["Inputs", "read_papers", "read_records"]
