"""How a model is run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
lazy from accelerate.utils import get_max_memory

from harness.errors import InputError

DTYPES = {name: getattr(torch, name) for name in ("float32", "float64", "bfloat16", "float16")}
_AUTOMATIC_MAPS = ("auto", "balanced", "balanced_low_0", "sequential")


@dataclass(frozen=True)
class Settings:
    """``dtype`` is how weights are stored, and ``device`` where values are computed."""

    dtype: torch.dtype = torch.float32
    device: str = "cpu"
    device_map: Any = None
    bos: bool = True
    memory_mb: float = 1024

    def __post_init__(self) -> None:
        if not self.memory_mb > 0:
            raise InputError(f"The memory budget must be positive, not {self.memory_mb} MB.")

    @property
    def arithmetic(self) -> str:
        """Such as "cpu float32", for provenance and the cache."""
        exact = torch.promote_types(self.dtype, torch.float32)
        stored = "" if exact == self.dtype else f", weights in {self.dtype}"
        return f"{torch.device(self.device).type} {exact}{stored}".replace("torch.", "")

    def loading_options(self) -> dict[str, Any]:
        """For `from_pretrained`. Left alone, an automatic map takes any accelerator it finds."""
        options = {"dtype": self.dtype, "device_map": self.device_map}
        if self.device_map in _AUTOMATIC_MAPS:
            wanted = torch.device(self.device)
            options["max_memory"] = {
                place: free
                for place, free in get_max_memory().items()
                if _is_within(_as_device(place), wanted)
                or (place == "cpu" and wanted.type != "mps")
            }
        return options


def parse_dtype(dtype: str | torch.dtype) -> torch.dtype:
    if (name := str(dtype).removeprefix("torch.")) not in DTYPES:
        raise InputError(f"{name!r} is not a dtype; choose from {', '.join(DTYPES)}.")
    parsed: torch.dtype = DTYPES[name]
    return parsed


def parse_device(device: str | torch.device | None, device_map: Any = None) -> str:
    """CUDA if present, else the CPU. Anything else has to be asked for, here or in the map."""
    if device_map is not None and device_map not in _AUTOMATIC_MAPS:
        places = device_map.values() if isinstance(device_map, Mapping) else [device_map]
        used = [_as_device(_existing(place)) for place in places if place not in ("cpu", "disk")]
        # With an accelerator in the map, the CPU and the disk only store weights.
        computing = used[0] if used else torch.device("cpu")
        if device is not None and torch.device(_existing(device)).type != computing.type:
            raise InputError(f"The device_map computes on {computing}, not on {str(device)!r}.")
        return str(computing)
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    return _existing(device)


def own_gpu(place: int) -> str | None:
    """That of the worker in this place on its machine, if there is any."""
    return f"cuda:{place % torch.cuda.device_count()}" if torch.cuda.is_available() else None


def _existing(device: Any) -> str:
    try:
        torch.zeros(1, device=_as_device(device)).tolist()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InputError(f"There is no device {str(device)!r} on this machine.") from error
    return str(_as_device(device))


def _as_device(place: Any) -> torch.device:
    return torch.device("cuda", place) if isinstance(place, int) else torch.device(place)


def _is_within(device: torch.device, wanted: torch.device) -> bool:
    return device.type == wanted.type and wanted.index in (None, device.index or 0)
