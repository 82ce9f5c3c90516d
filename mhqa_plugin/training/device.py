"""The one place that chooses a device, where the user has named none."""

import logging

import torch

from mhqa_plugin.errors import first_line

logger = logging.getLogger(__name__)


def chosen_device(named: int | None) -> int:
    """The first GPU if torch can compute on it, and else -1, the CPU."""
    if named is not None:
        return named
    if not torch.cuda.device_count():
        return -1
    try:
        torch.ones(1, device="cuda:0").add_(1).item()
    except (RuntimeError, AssertionError) as error:
        logger.warning(
            "There is a GPU, but torch %s cannot use it, so the CPU is used: %s Update the driver, "
            "or install a build of torch for this card from pytorch.org.",
            torch.__version__,
            first_line(error),
        )
        return -1
    return 0
