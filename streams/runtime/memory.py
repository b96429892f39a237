"""Allocator and garbage collector settings for a process that works in batches."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def configure_allocator() -> None:
    """Make glibc reuse large buffers and share one heap between threads, which avoids page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def freeze_gc() -> None:
    """Exclude the loaded objects from collection, and collect rarely: a batch creates no reference cycles."""
    gc.freeze()
    gc.set_threshold(100_000)


def release_free_memory() -> None:
    """Collect garbage, and return free heap pages to the system, which glibc otherwise keeps for reuse."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
