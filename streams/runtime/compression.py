"""The compression codecs of Kafka record batches. Decompression streams, so its memory is bounded."""

import io
from collections.abc import Buffer, Callable, Iterator
from compression import gzip, zstd
from functools import partial
from typing import Any

import cramjam
import lz4.frame
from aiokafka import codec

CHUNK_BYTES = 1 << 20
CODEC_MASK = 0x07
"""The bits of a batch's attributes that hold its codec id."""
CODEC_IDS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}

# At aiokafka's default level of 9, gzip costs about as much CPU time as classification.
COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "none": memoryview,
    "gzip": partial(codec.gzip_encode, compresslevel=1),
    "snappy": codec.snappy_encode,
    "lz4": partial(lz4.frame.compress, block_linked=False, store_size=False),  # as Kafka requires
    "zstd": codec.zstd_encode,
}
DECOMPRESSION_ERRORS = (OSError, EOFError, RuntimeError, zstd.ZstdError, cramjam.DecompressionError)

_STREAM_OPENERS: dict[int, Callable[[io.BytesIO], Any]] = {
    CODEC_IDS["gzip"]: gzip.open,
    CODEC_IDS["lz4"]: lz4.frame.open,
    CODEC_IDS["zstd"]: zstd.open,
}
_XERIAL_MAGIC = b"\x82SNAPPY\x00"
_XERIAL_HEADER_BYTES = 16


def iterate_chunks(codec_id: int, payload: memoryview) -> Iterator[Buffer]:
    """Yield the decompressed `payload` in chunks of at most `CHUNK_BYTES`, or of one Snappy block."""
    if codec_id in _STREAM_OPENERS:
        with _STREAM_OPENERS[codec_id](io.BytesIO(payload)) as stream:
            # Unlike read, read1 does not look past the last record. Java ignores any bytes that follow it.
            yield from iter(partial(stream.read1, CHUNK_BYTES), b"")
        return
    for block in _iterate_snappy_blocks(payload) if codec_id == CODEC_IDS["snappy"] else [payload]:
        for start in range(0, len(block), CHUNK_BYTES):
            yield block[start : start + CHUNK_BYTES]


def _iterate_snappy_blocks(payload: memoryview) -> Iterator[memoryview]:
    """librdkafka writes one raw block. Java writes xerial streams: a header, then length-prefixed blocks."""
    if payload[: len(_XERIAL_MAGIC)] != _XERIAL_MAGIC:
        yield memoryview(cramjam.snappy.decompress_raw(payload))
        return
    while payload:
        if payload[: len(_XERIAL_MAGIC)] == _XERIAL_MAGIC:
            payload = payload[_XERIAL_HEADER_BYTES:]
            continue
        end = 4 + int.from_bytes(payload[:4])
        yield memoryview(cramjam.snappy.decompress_raw(payload[4:end]))
        payload = payload[end:]
