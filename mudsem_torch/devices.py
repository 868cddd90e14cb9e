"""Choosing the device to work on."""

import torch

from mudsem_torch.errors import MudsemError

Device = torch.device | str | None


def choose_device(device: Device = None) -> torch.device:
    """Check "cpu", "cuda" or "cuda:1". None or "auto" takes a GPU if there is one."""
    if device in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device("cuda" if device == "gpu" else str(device))
    except RuntimeError:
        raise MudsemError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}") from None
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise MudsemError(f"there is no device {chosen}: torch finds {torch.cuda.device_count()} GPUs")
    if chosen.type not in ("cpu", "cuda"):
        raise MudsemError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")
    return chosen


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)"
