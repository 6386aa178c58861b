"""Laying the shapes of real scratches and dirt over a picture, to train the detector and to measure it."""

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.noise import smooth_noise


def cut_marks(sheet: np.ndarray, size: int, rng: Generator) -> np.ndarray:
    """How much of each pixel is covered, (size, size), from a part of a large bool mask at a random scale."""
    side = min(int(size * np.exp(rng.uniform(0, np.log(3.5)))), *sheet.shape)
    top, left = (rng.integers(extent - side + 1) for extent in sheet.shape)
    part = np.rot90(sheet[top : top + side, left : left + side], int(rng.integers(4))).astype(np.float32)
    return cv2.resize(np.ascontiguousarray(part), (size, size), interpolation=cv2.INTER_AREA)


def lay_marks(image: np.ndarray, cover: np.ndarray, rng: Generator) -> np.ndarray:
    """Paint `cover` over float32 RGB in a light, dark or random colour, from half to fully opaque."""
    low, high = ((0.75, 1), (0.75, 1), (0, 0.2), (0, 1))[rng.integers(4)]
    opacity = np.clip(rng.uniform(0.5, 1.05) + 0.08 * smooth_noise(cover.shape, 12, rng), 0, 1)
    return image + (cover * opacity)[..., None] * (rng.uniform(low, high, 3).astype(np.float32) - image)
