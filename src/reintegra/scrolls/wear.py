"""What age, photography and thresholding do to clean ink."""

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.noise import fractal_noise, smooth_noise


def unmarked_loss(lost: np.ndarray, rng: Generator, body: float) -> np.ndarray:
    """Where ink is gone though no mask says so: just inside an edge, or in flakes and cracks that were missed."""
    gone = np.zeros(lost.shape, bool)
    if rng.random() < 0.3:
        gone |= cv2.dilate(lost.view(np.uint8), np.ones((3, 3), np.uint8), iterations=int(rng.integers(1, 3))) > 0
    if (kind := rng.random()) < 0.14:
        gone |= fractal_noise(lost.shape, body * rng.uniform(0.3, 0.9), rng) > rng.uniform(0.7, 1.5)
    elif kind < 0.2:
        gone |= np.abs(fractal_noise(lost.shape, 2.5 * body, rng)) < rng.uniform(0.05, 0.2)
    return gone


def wear(ink: np.ndarray, rng: Generator, body: float) -> np.ndarray:
    """Fade, erode and spot (H, W) float32 ink whose ordinary letters are `body` pixels tall."""
    if rng.random() < 0.4:
        ink = cv2.GaussianBlur(ink, (0, 0), body * rng.uniform(0.02, 0.05))
    if rng.random() < 0.3:
        ink = ink * np.clip(2.1 + smooth_noise(ink.shape, body * rng.uniform(0.1, 0.4), rng), 0.1, 1)
    if rng.random() < 0.3:
        spots = smooth_noise(ink.shape, body * rng.uniform(0.1, 0.3), rng) - rng.uniform(1.5, 2.6)
        ink = np.maximum(ink, np.clip(spots, 0, 1))
    if rng.random() < 0.5:
        ink = ink + smooth_noise(ink.shape, max(1, body / 10), rng) * rng.uniform(0, 0.12)
    return np.clip((ink - rng.uniform(0.42, 0.58)) * rng.uniform(1.2, 2.5) + 0.5, 0, 1).astype(np.float32)
