"""The one place that chooses a device, where the user has named none."""

import logging

import torch

from mhqa_plugin.errors import InputError, first_line

logger = logging.getLogger(__name__)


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
