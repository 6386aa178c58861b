"""A user's crop: its ink as the networks need it, and their ink painted back into its own tones."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import ImageLike, Picture, open_mask, open_picture
from reintegra.letters.frame import SIZE, resized
from reintegra.letters.ink import Split, sharpen, split_crop, tones

LARGEST_SIDE = 2048
SMALLEST_SIDE = 4


@dataclass(frozen=True)
class Crop:
    picture: Picture
    samples: np.ndarray  # (H, W, C)
    lost: np.ndarray
    split: Split
    mask_path: Path | None
    dark_ink: bool = True

    @property
    def ink(self) -> np.ndarray:
        darkness = self.split.darkness
        return np.where(self.lost, 0, sharpen(darkness if self.dark_ink else 1 - darkness))

    def enlarged(self, ink: np.ndarray, *, strokes: bool) -> np.ndarray:
        """A network's ink at the crop's size. Drawn as `strokes`, its outlines are smooth and crisp."""
        zoom = max(self.lost.shape) / SIZE
        if zoom <= 1 or not strokes:
            return resized(ink, self.lost.shape)
        large = cv2.resize(cv2.GaussianBlur(ink, (3, 3), 0.6), self.lost.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return np.clip((large - 0.48) * min(1.3 * zoom, 6) + 0.5, 0, 1)

    def painted(self, inks: np.ndarray) -> np.ndarray:
        """The crop once for each of the (N, H, W) `inks`, with that ink in the loss and nothing else changed."""
        dark, light = (
            np.median(self.picture.to_values(self.samples[typical][:: typical.sum() // 4096 + 1]), 0)
            for typical in (self.split.dark, self.split.light)
        )
        ink, blank = (dark, light) if self.dark_ink else (light, dark)
        images = np.repeat(self.samples[None], len(inks), 0)
        for image, each in zip(images, inks, strict=True):
            image[self.lost] = self.picture.to_samples(blank + each[self.lost][:, None] * (ink - blank))
        return images[..., 0] if self.picture.flat else images


def open_crop(image: ImageLike, mask: ImageLike, *, invert_mask: bool = False) -> Crop:
    picture = open_picture(image)
    if min(picture.box.shape) < SMALLEST_SIDE or max(picture.box.shape) > LARGEST_SIDE:
        raise ReintegraError(
            f"{picture.name}: is {picture.box.width} x {picture.box.height} pixels; "
            f"the crop of one letter has sides of {SMALLEST_SIDE} to {LARGEST_SIDE}"
        )
    marked = open_mask(mask, picture, invert=invert_mask)
    lost = marked.array()
    if lost.all():
        raise ReintegraError(f"{marked.name}: covers the whole crop, so no ink survives")
    samples = picture.pixels.read(picture.box).copy()
    samples[lost] = 0
    brightness = tones(picture, samples)
    if not np.isfinite(brightness).all():
        raise ReintegraError(f"{picture.name}: has values that are not numbers outside the mask")
    split = split_crop(brightness, lost)
    if split is None:
        raise ReintegraError(f"{picture.name}: no ink survives outside the mask, or none can be told from its ground")
    return Crop(picture, samples, lost, split, marked.path)
