"""Masks cut from the outline of a fragment."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.images import open_mask, open_picture
from reintegra.noise import fractal_noise

WINDOW = 256  # the paper's window on the outline, about one letter across
RIM = 8  # an outline this near the photograph's edge is the photograph's, not the fragment's


class Outline:
    """From a mask that is True where the fragment is not."""

    def __init__(self, lost: np.ndarray) -> None:
        self.lost = lost.view(np.uint8)
        contours, _ = cv2.findContours(1 - self.lost, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        points = max(contours, key=len)[:, 0]
        inner = (points > WINDOW / 2 + RIM) & (points < np.subtract(self.lost.shape[::-1], WINDOW / 2 + RIM))
        self.points = points[inner.all(1)]

    @classmethod
    def from_file(cls, path: Path) -> "Outline":
        picture = open_picture(path)
        return cls(open_mask(picture, picture).array())

    @classmethod
    def invented(cls) -> "Outline":
        rng, shape = np.random.default_rng(0), (3000, 3000)
        ragged = 150 * fractal_noise(shape, 400, rng) + 7 * fractal_noise(shape, 60, rng)
        return cls(np.hypot(*np.ogrid[-1500:1500, -1500:1500]) + ragged > 1050)

    def cut(self, rng: Generator, size: int) -> np.ndarray:
        """The paper's mask: a window centred on the outline, scaled to `size`."""
        x, y = self.points[rng.integers(len(self.points))] - WINDOW // 2
        window = self.lost[y : y + WINDOW, x : x + WINDOW] * np.uint8(255)
        return cv2.resize(window, (size, size), interpolation=cv2.INTER_AREA) > 127

    def tear(self, rng: Generator, shape: tuple[int, ...], through: np.ndarray, letter_size: float) -> np.ndarray:
        """A mask whose edge passes through the point (x, y), in any direction."""
        point = self.points[rng.integers(len(self.points))]
        affine = cv2.getRotationMatrix2D(through.tolist(), rng.uniform(0, 360), WINDOW / letter_size)
        affine[:, 2] += point - through
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.lost, affine, shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
