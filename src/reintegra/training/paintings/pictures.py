"""Where the paintings networks' training crops come from."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.errors import ReintegraError
from reintegra.images import Mask, Picture
from reintegra.paintings.membrane import half
from reintegra.training.paintings.folder import PictureFolder

SHORT_SIDE = 256
# Draws a picture: 8-bit RGB, and in a fourth channel, if there is one, 255 where the paint is intact.
Pictures = Callable[[Generator], np.ndarray]


def from_folder(folder: Path) -> Pictures:
    return PictureFolder(folder, SHORT_SIDE).draw


def from_intact_parts(picture: Picture, mask: Mask) -> Pictures:
    """One painting at every scale from about 2,000 pixels down. Its losses are never looked at."""
    halvings = max(0, int(np.log2(min(picture.box.shape) / 1500)))
    bands = []
    for band in picture.box.bands(2**halvings):
        intact = ~mask.read(band)[..., None]
        part = np.dstack([picture.to_srgb(picture.pixels.read(band)), np.full(band.shape, 255, np.uint8)]) * intact
        for _ in range(halvings):
            part = half(part)
        bands.append(part)
    scales = [np.concatenate(bands)]
    if min(scales[0].shape[:2]) < 128 or np.mean(scales[0][..., 3] == 255) < 0.2:
        raise ReintegraError(f"{picture.name}: has too little intact paint to learn from")
    while min(scales[-1].shape[:2]) >= 2 * SHORT_SIDE:
        scales.append(half(scales[-1]))
    return lambda rng: scales[rng.integers(len(scales))]


def random_crop(image: np.ndarray, side: int, size: int, rng: Generator) -> np.ndarray:
    """A square of `side` pixels, scaled to `size` and flipped at random."""
    side = min(side, *image.shape[:2])
    top, left = (rng.integers(extent - side + 1) for extent in image.shape[:2])
    smoothing = cv2.INTER_AREA if side >= size else cv2.INTER_CUBIC
    crop = cv2.resize(image[top : top + side, left : left + side], (size, size), interpolation=smoothing)
    return crop[:, ::-1] if rng.random() < 0.5 else crop


def varied(crop: np.ndarray, rng: Generator) -> np.ndarray:
    """At times turned, overlaid with shapes, or recoloured, as by grey or another colour space."""
    if rng.random() < 0.2:
        crop = np.rot90(crop, int(rng.integers(1, 4)))
    if rng.random() < 0.25:
        crop = _with_shapes(crop, rng)
    return crop[..., rng.integers(0, 3, 3)] if rng.random() < 0.15 else crop


def _with_shapes(crop: np.ndarray, rng: Generator) -> np.ndarray:
    """Lay long bands and arcs over a crop, in its own colours.

    In a painting most of a loss cannot be foreseen, which drowns the lesson that edges run on. Here they do.
    """
    size, texture = (
        len(crop),
        (crop - crop.mean((0, 1))).astype(np.float32) * np.float32(rng.uniform(0.1, 0.5)),
    )
    canvas = texture + crop.mean((0, 1), np.float32)
    y, x = np.ogrid[:size, :size]
    for _ in range(rng.integers(1, 6)):
        angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 2 + rng.normal(0, 0.04)
        radius = size * np.exp(rng.uniform(-0.7, 4))
        row, column = size * rng.uniform(0.15, 0.85, 2) + radius * np.array([np.sin(angle), np.cos(angle)])
        across = np.hypot(y - row, x - column).astype(np.float32) - np.float32(radius)
        cover = np.clip(0.5 + np.minimum(across, size * np.exp(rng.uniform(-4, 0.5)) - across) / 1.5, 0, 1)
        paint = np.rot90(texture, int(rng.integers(4))) + crop[tuple(rng.integers(size, size=2))]
        canvas += cover[..., None] * (paint - canvas)
    return canvas.clip(0, 255)
