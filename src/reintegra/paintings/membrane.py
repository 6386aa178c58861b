"""Smooth interpolation across a loss, as a membrane stretched over its rim."""

import cv2
import numpy as np


def halve(values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average the known pixels of each 2x2 block. Returns the averages and the share known, 0 to 1.

    `values` is (H, W, C) float32 and must be zero where `known` (H, W) is False.
    """
    weight = half(known.astype(np.float32))
    total = half(values).reshape(*weight.shape, -1)
    total /= np.maximum(weight, 0.25)[..., None]
    return total, weight


def double(values: np.ndarray, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Undo `halve`: enlarge (H, W, C) twice and trim it to the height and width in `shape`."""
    large = cv2.resize(values, None, fx=2, fy=2, interpolation=interpolation)
    return np.ascontiguousarray(large[: shape[0], : shape[1]]).reshape(shape[0], shape[1], -1)


def membrane(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Replace the unknown pixels of (H, W, C) float32 `values`: pull-push, relaxed at each level."""
    if known.all():
        return values
    keep = known.astype(np.uint8)
    values = cv2.copyTo(values, keep).reshape(values.shape)
    if not known.any():
        return values
    coarse, weight = halve(values, known)
    filled = double(membrane(coarse, weight > 0), values.shape)
    for _ in range(2):
        cv2.copyTo(values, keep, filled)
        filled = cv2.blur(filled, (3, 3), borderType=cv2.BORDER_REPLICATE).reshape(values.shape)
    cv2.copyTo(values, keep, filled)
    return filled


def half(values: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block."""
    height, width = values.shape[:2]
    if height % 2 or width % 2:
        values = cv2.copyMakeBorder(values, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(values, ((width + 1) // 2, (height + 1) // 2), interpolation=cv2.INTER_LINEAR)
