"""The discretised logistic mixture over a pixel's levels, which span -1 to 1. Works in NumPy and PyTorch."""

from types import ModuleType
from typing import Any

SHARPEST = -7.0  # the least log scale


def log_probability(xp: ModuleType, parameters: Any, pixels: Any, levels: int) -> Any:
    """`parameters` is (..., 3 * mixtures): logits, means, log scales. `pixels` is (...). `xp` is numpy or torch."""
    count, half = parameters.shape[-1] // 3, 1 / (levels - 1)
    logits, means, log_scales = (parameters[..., i * count : (i + 1) * count] for i in range(3))
    x, sharpness = pixels[..., None], xp.exp(-log_scales.clip(SHARPEST, -SHARPEST))
    # sigmoid(b) - sigmoid(a) = sigmoid(b) * sigmoid(-a) * (1 - exp(a - b)), which keeps its precision in the
    # tails. The lowest and highest levels take the whole of their tail.
    has_below, has_above = x > half - 1, x < 1 - half
    within = (
        has_above * _log_sigmoid(xp, (x + half - means) * sharpness)
        + has_below * _log_sigmoid(xp, (means - x + half) * sharpness)
        + (has_above & has_below) * xp.log(-xp.expm1(-2 * half * sharpness))
    )
    return _log_sum_exp(xp, logits + within) - _log_sum_exp(xp, logits)


def quantised(xp: ModuleType, ink: Any, levels: int) -> Any:
    """Ink, 0 to 1, as the nearest level."""
    return xp.round(ink * (levels - 1)) * (2 / (levels - 1)) - 1


def _log_sigmoid(xp: ModuleType, x: Any) -> Any:
    return -xp.logaddexp(-x, xp.zeros_like(x))


def _log_sum_exp(xp: ModuleType, x: Any) -> Any:
    top = xp.amax(x, -1)
    return top + xp.log(xp.exp(x - top[..., None]).sum(-1))
