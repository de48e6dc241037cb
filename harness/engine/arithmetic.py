"""The caller may be training in lower precision, which must not reach the engine's values."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def in_full_precision(device: str) -> Iterator[None]:
    """No autocast, no TF32 on CUDA, and no bfloat16 products on a CPU that has them."""
    with (
        torch.autocast(torch.device(device).type, enabled=False),
        _unrounded(torch.backends.cuda.matmul),
        _unrounded(torch.backends.mkldnn.matmul),  # type: ignore[attr-defined]
    ):
        yield


@contextmanager
def _unrounded(products: Any) -> Iterator[None]:
    callers = products.fp32_precision
    products.fp32_precision = "ieee"
    try:
        yield
    finally:
        # If it came from torch's general setting, it must go on following that.
        products.fp32_precision = "none"
        if products.fp32_precision != callers:
            products.fp32_precision = callers
