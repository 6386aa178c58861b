"""Synthetic damage of the kinds that users bring. Each function draws a (size, size) mask."""

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.noise import fractal_noise
from reintegra.paintings import tasks


def _strokes(size: int, rng: Generator, *, count: int, widest: int, wander: float) -> np.ndarray:
    canvas = np.zeros((size, size), np.uint8)
    for _ in range(count):
        angles = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, wander, rng.integers(4, 20)))
        steps = np.stack([np.cos(angles), np.sin(angles)], 1) * size / 14
        path = np.cumsum(steps, 0)
        path += rng.uniform(0, size, 2) - path.mean(0)
        cv2.polylines(canvas, [path.astype(np.int32)], False, 1, int(rng.integers(1, widest + 1)))
    return canvas > 0


def flakes(size: int, rng: Generator) -> np.ndarray:
    noise = fractal_noise((size, size), size / rng.integers(4, 14), rng)
    return noise > np.quantile(noise, rng.uniform(0.55, 0.92))


def cracks(size: int, rng: Generator) -> np.ndarray:
    return _strokes(size, rng, count=int(rng.integers(8, 24)), widest=4, wander=0.5)


def scratches(size: int, rng: Generator) -> np.ndarray:
    return _strokes(size, rng, count=int(rng.integers(3, 10)), widest=9, wander=0.06)


def tears(size: int, rng: Generator) -> np.ndarray:
    return _strokes(size, rng, count=int(rng.integers(1, 4)), widest=size // 4, wander=0.3)


def blob(size: int, rng: Generator) -> np.ndarray:
    y, x = np.ogrid[:size, :size]
    row, column = rng.uniform(0.3, 0.7, 2) * size
    distance = np.hypot(y - row, x - column) / (size * rng.uniform(0.15, 0.33))
    return distance + 0.2 * fractal_noise((size, size), size / 4, rng) < 1


def rectangle(size: int, rng: Generator) -> np.ndarray:
    height, width = (rng.uniform(0.3, 0.58, 2) * size).astype(int)
    top, left = (rng.beta(3, 3, 2) * (size - height, size - width)).astype(int)
    lost = np.zeros((size, size), bool)
    lost[top : top + height, left : left + width] = True
    return lost


def edge(size: int, rng: Generator) -> np.ndarray:
    ragged = np.arange(size)[:, None] / size + 0.07 * fractal_noise((size, size), size / 3, rng) < rng.uniform(
        0.08, 0.28
    )
    return np.rot90(ragged, int(rng.integers(4)))


def border(size: int, rng: Generator) -> np.ndarray:
    sides = (rng.uniform(0.05, 0.27) * size * rng.permutation([1, *(rng.random(3) < 0.7)])).astype(int)
    lost = np.ones((size, size), bool)
    lost[sides[0] : size - sides[1], sides[2] : size - sides[3]] = False
    return lost


SHARES = {
    flakes: 2,
    cracks: 1,
    scratches: 1,
    tears: 2,
    blob: 3,
    rectangle: 4,
    edge: 1,
    border: 3,
    tasks.centre: 2,
    tasks.extrapolation: 1,
}


def damage(size: int, rng: Generator) -> np.ndarray:
    """One kind of damage, at times with small losses on top. Something is always lost and something left."""
    kinds = [kind for kind, share in SHARES.items() for _ in range(share)]
    while True:
        lost = kinds[rng.integers(len(kinds))](size, rng)
        if rng.random() < 0.15:
            lost = lost | (cracks, scratches, flakes)[rng.integers(3)](size, rng)
        if 0 < lost.mean() < 0.85:
            return lost
