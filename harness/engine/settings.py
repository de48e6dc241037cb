"""How a model is run."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from harness.errors import InputError

DTYPES = {name: getattr(torch, name) for name in ("float32", "float64", "bfloat16", "float16")}


@dataclass(frozen=True)
class Settings:
    dtype: torch.dtype
    device: str
    device_map: Any
    bos: bool
    memory_mb: float

    def __post_init__(self) -> None:
        if not self.memory_mb > 0:
            raise InputError(f"The memory budget must be positive, not {self.memory_mb} MB.")


def parse_dtype(dtype: str | torch.dtype) -> torch.dtype:
    if (name := str(dtype).removeprefix("torch.")) not in DTYPES:
        raise InputError(f"{name!r} is not a dtype; choose from {', '.join(DTYPES)}.")
    parsed: torch.dtype = DTYPES[name]
    return parsed


def parse_device(device: str | torch.device | None) -> str:
    """CUDA if present, else the CPU. Anything else has to be asked for."""
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=device)
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"There is no device {str(device)!r} on this machine.") from error
    return str(device)


@cache
def share_machine(place: int, workers: int) -> str | None:
    """Take one worker's share of this machine's threads; name its own GPU, if there is one."""
    torch.set_num_threads(max(1, torch.get_num_threads() // workers))
    return f"cuda:{place % torch.cuda.device_count()}" if torch.cuda.is_available() else None
