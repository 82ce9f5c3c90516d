"""Chooses a device, where the user has named none, and how to compute on it."""

import logging
import os

import torch

from mhqa_plugin.errors import InputError, first_line

logger = logging.getLogger(__name__)

_MOST_WORKERS = 8


def chosen_device(named: int | None, prefers_cpu: bool = False) -> int:
    """The first GPU if torch can compute on it, and else -1, the CPU. A named GPU must work."""
    device = named or 0
    if (prefers_cpu and named is None) or not 0 <= device < torch.cuda.device_count():
        return -1 if named is None else named
    try:
        torch.ones(1, device=f"cuda:{device}").add_(1).item()
    except (RuntimeError, AssertionError) as error:
        fault = (
            f"There is a GPU, but torch {torch.__version__} cannot use it: {first_line(error)} "
            "Update the driver, or install a build of torch for this card from pytorch.org."
        )
        if named is not None:
            raise InputError(fault) from error
        logger.warning("%s The CPU is used.", fault)
        return -1
    return device


def has_bf16(device: torch.device) -> bool:
    """Cards have it from Ampere on. torch's own test asks the current card, and not this one."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def in_precision(device: torch.device, dtype: torch.dtype | None) -> torch.autocast:
    """None is fp32.

    In half precision, newer cards would use cuDNN's attention, which builds a plan for each new
    shape. It stays off afterwards, since a backward pass may recompute the forward one.
    """
    if dtype is not None and device.type == "cuda":
        torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


def spare_cores(device: torch.device, processes: int = 1) -> int:
    """For each of so many processes, to prepare its batches. On a CPU, the encoder needs all."""
    cores = (os.cpu_count() or 1) // processes
    return min(max(cores - 1, 0), _MOST_WORKERS) if device.type == "cuda" else 0
