"""Masks as people make them, turned into one bit a pixel."""

import os
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from reintegra.errors import ReintegraError, check_number
from reintegra.images.box import Box
from reintegra.images.files import ImageLike, open_picture
from reintegra.images.picture import Metadata, Picture


class Mask:
    """True means lost. Packed into bits, so that a gigapixel mask takes 125 MB."""

    def __init__(self, box: Box, draw: Callable[[Box], np.ndarray], path: Path | None = None) -> None:
        """`draw` gives the mask inside any band of `box`."""
        self.box, self.path = box, path
        self.bits = np.concatenate([np.packbits(draw(band), 1) for band in box.bands()])

    @classmethod
    def packed(cls, box: Box, bits: np.ndarray) -> "Mask":
        """From rows that `np.packbits` has packed already."""
        mask = cls.__new__(cls)
        mask.box, mask.path, mask.bits = box, None, bits
        return mask

    @property
    def name(self) -> str:
        return str(self.path or "the mask")

    @property
    def area(self) -> int:
        return int(np.bitwise_count(self.bits).sum(dtype=np.int64))

    def read(self, box: Box) -> np.ndarray:
        bits = self.bits[box.top : box.bottom, box.left // 8 : (box.right + 7) // 8]
        return np.ascontiguousarray(np.unpackbits(bits, 1)[:, box.left % 8 :][:, : box.width]).view(bool)

    def array(self) -> np.ndarray:
        return self.read(self.box)

    def cells(self, *, wholly: bool = False) -> np.ndarray:
        """Whether each block of 8 x 8 pixels has any loss, or is `wholly` lost."""
        rows = np.arange(0, len(self.bits), 8)
        if not wholly:
            return np.bitwise_or.reduceat(self.bits, rows) > 0
        common = np.bitwise_and.reduceat(self.bits, rows)
        common[:, -1] |= (1 << -self.box.width % 8) - 1  # the bits past the picture's edge
        return common == 255

    def grown(self, radius: int) -> "Mask":
        def draw(band: Box) -> np.ndarray:
            window = band.grown(radius) & self.box
            intact = (~self.read(window)).view(np.uint8)
            distance = cv2.distanceTransform(intact, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            return distance[band.within(window)] <= radius + 0.5

        return Mask(self.box, draw, self.path)

    def picture(self) -> Picture:
        return Picture(_Drawn(self), Metadata(space="grey"), flat=True)


class _Drawn:
    def __init__(self, mask: Mask) -> None:
        self.mask, self.shape, self.dtype = mask, (*mask.box.shape, 1), np.dtype(np.uint8)

    def read(self, box: Box) -> np.ndarray:
        return self.mask.read(box).view(np.uint8)[..., None] * np.uint8(255)


def open_mask(mask: ImageLike, picture: Picture, *, invert: bool = False, grow: int = 0) -> Mask:
    """Read the mask of `picture`. Both are taken as they are displayed."""
    check_number("grow", grow, 0, 1000)
    path: Path | None
    if isinstance(mask, str | os.PathLike) and Path(mask).suffix.lower() in (".json", ".jsonld"):
        from reintegra.images.annotations import read_annotations

        marked, path = read_annotations(Path(mask), picture.box), Path(mask)
    else:
        drawn = open_picture(mask, "the mask")
        marked, path = _marked(drawn, picture), drawn.path
    result = Mask(picture.box, lambda band: marked(band) != invert, path)
    return result.grown(grow) if grow else result


def _marked(drawn: Picture, picture: Picture) -> Callable[[Box], np.ndarray]:
    if drawn.box != picture.box:
        raise ReintegraError(
            f"{drawn.path or 'the mask'}: is {drawn.box.width} x {drawn.box.height} pixels, "
            f"but {picture.name} is {picture.box.width} x {picture.box.height} as displayed"
        )
    rule = _rule(drawn)
    return lambda band: rule(drawn.pixels.read(band))


def _rule(drawn: Picture) -> Callable[[np.ndarray], np.ndarray]:
    """Work out how this mask marks its losses. Returns the test to apply to its samples."""
    if drawn.pixels.dtype == bool and drawn.pixels.shape[2] == 1:
        return lambda samples: samples[..., 0]
    name = drawn.path or "the mask"

    def brightness(samples: np.ndarray) -> np.ndarray:
        """By the strongest channel, so that red strokes count as white ones do."""
        if drawn.metadata.space in ("CMYK", "Lab"):
            return drawn.to_srgb(samples).max(2) * (drawn.peak / 255)
        channels = [samples[..., index] for index in range(drawn.colours)]
        return channels[0] if len(channels) == 1 else np.maximum.reduce(channels)

    def extremes(measure: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
        parts = (measure(drawn.pixels.read(band)) for band in drawn.box.bands())
        ends = [end for part in parts if part.size for end in (part.min(), part.max())]
        if not np.isfinite(ends).all():
            raise ReintegraError(f"{name}: holds values that are not numbers")
        return float(min(ends)), float(max(ends))

    def like_a_photograph(lightest: float, where: Callable[[np.ndarray], np.ndarray] | None = None) -> bool:
        """Judged on a megapixel across the middle."""
        middle = drawn.box.height // 2
        samples = drawn.pixels.read(
            Box(0, middle, drawn.box.width, middle).grown(2**19 // drawn.box.width + 1) & drawn.box
        )
        tones = brightness(samples)[where(samples)] if where else brightness(samples)
        return 2 * int(np.sum((tones > 0.15 * lightest) & (tones < 0.85 * lightest))) > tones.size

    if drawn.has_alpha:
        clearest, most_opaque = extremes(lambda samples: samples[..., drawn.colours])
        if clearest <= most_opaque / 4:  # strokes on a transparent layer, of any colour

            def painted(samples: np.ndarray) -> np.ndarray:
                return samples[..., drawn.colours] > most_opaque / 4

            darkest, lightest = (
                extremes(lambda samples: brightness(samples)[painted(samples)]) if most_opaque else (0, 0)
            )
            if darkest < lightest / 8 and lightest > drawn.peak / 2 and not like_a_photograph(lightest, painted):
                return lambda samples: painted(samples) & (brightness(samples) > lightest / 2)  # black and white
            return painted

    lightest = extremes(brightness)[1]
    if lightest < 16 and drawn.pixels.dtype.kind != "f":  # 0 and 1, or a few numbered classes
        return lambda samples: brightness(samples) > 0
    if like_a_photograph(lightest):
        raise ReintegraError(f"{name}: is mostly mid-tones, like a photograph; a mask is white on black")
    return lambda samples: brightness(samples) > lightest / 2
