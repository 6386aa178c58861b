"""Smooth random fields, for synthetic damage and distortion."""

import cv2
import numpy as np


def smooth_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator, channels: int = 1) -> np.ndarray:
    """(H, W) or (H, W, channels) float32 noise of about unit variance, with features `grain` pixels across."""
    height, width = shape[:2]
    knots = rng.standard_normal((int(height / grain) + 1, int(width / grain) + 1, channels), np.float32)
    return cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)


def fractal_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> np.ndarray:
    """Noise whose contours are ragged, like the edge of a flake."""
    return np.sum([smooth_noise(shape, grain / n, rng) / n for n in (1, 3, 9)], 0)
