"""Hand freed memory back to the system."""

import ctypes
import gc
import platform


def release_memory() -> None:
    """glibc keeps what loading and batches have freed, which adds up to gigabytes over models."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
