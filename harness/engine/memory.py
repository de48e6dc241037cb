"""When glibc hands freed memory back to the system: not between layers, but between models."""

import ctypes
import gc
import platform

import torch

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MOST_KEPT, _LARGEST_REUSED = 2**29, 2**25


def reuse_memory() -> None:
    """Else each layer gets fresh pages for its activations, which takes a tenth of a pass."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)


def release_memory() -> None:
    """glibc keeps what loading and batches have freed, which adds up to gigabytes over models."""
    gc.collect()
    torch.cuda.empty_cache()  # So does torch on a GPU, where other workers may need the room.
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
