"""Choosing the device, and the precision that is fast on it."""

import os
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from fsl.core.errors import InputError


@cache
def best_device() -> torch.device:
    """CUDA, Apple MPS or the CPU, unless FSL_DEVICE names one."""
    other = "mps" if torch.backends.mps.is_available() else "cpu"
    name = os.environ.get("FSL_DEVICE") or ("cuda" if torch.cuda.is_available() else other)
    check_processes(local_processes(), torch.device(name))
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)


def local_processes() -> int:
    """How many ranks torchrun has started on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def check_processes(count: int, device: torch.device) -> None:
    """Two ranks on one GPU would fail deep inside NCCL, and MPS has no DDP."""
    gpus = torch.cuda.device_count() if device.type == "cuda" else 1
    if device.type != "cpu" and count > max(gpus, 1):
        raise InputError(
            f"compute.processes: {count} is more than this machine's {gpus} GPU(s). "
            "Lower it, or set FSL_DEVICE=cpu."
        )


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but on MPS torch 2.11 gives wrong BatchNorm gradients with it."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def moved[M: nn.Module](module: M, device: torch.device) -> M:
    """On the device, with its weights in a layout that is safe there."""
    if memory_format(device) == torch.contiguous_format:
        module.to(memory_format=torch.contiguous_format)
    return module.to(device)


def as_planes(pictures: Tensor) -> Tensor:
    """From [N, H, W, C] to [N, C, H, W]. Merely permuted, it would be channels-last everywhere."""
    return pictures.permute(0, 3, 1, 2).contiguous(memory_format=memory_format(pictures.device))


@cache
def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device computes in natively, if any."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


def resident(array: np.ndarray, device: torch.device) -> np.ndarray | Tensor:
    """On a GPU with room to spare, a copy there; otherwise the array, which may stay on disk."""
    if device.type == "cuda" and array.nbytes < torch.cuda.mem_get_info(device)[0] / 3:
        return torch.tensor(array, device=device)
    return array
