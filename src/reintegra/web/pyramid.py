"""Tiles for the display: sRGB, at the picture's size halved any number of times.

Samples are reduced before their colour is converted, so a first view costs little more than reading the file.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import Box, Picture, Raster, Region
from reintegra.images.colour import to_srgb
from reintegra.images.regions import Place, cells_in
from reintegra.outputs import atomic
from reintegra.paintings.canvas import Patch, Patched, Placed
from reintegra.paintings.engine import Progress
from reintegra.threads import in_parallel

TILE = 512
OVERVIEW = 2  # this level is kept; finer ones are made from the file as they are asked for
COARSEST = 8


def tile_box(level: int, column: int, row: int) -> Box:
    return Box.sized(*(side * (TILE << level) for side in (column, row, 1, 1)))


@dataclass(frozen=True, eq=False)
class Retouched:
    """The patches that lie over the picture, and the box that the two fill together."""

    patches: Sequence[Patch]
    box: Box

    @cached_property
    def by_cell(self) -> dict[Place, tuple[Patch, ...]]:
        found = defaultdict(list)
        for patch in self.patches:
            for place, _ in cells_in(patch.box):
                found[place].append(patch)
        return {place: tuple(patches) for place, patches in found.items()}


class Pyramid:
    def __init__(self, picture: Picture, cache: Path, progress: Progress | None = None) -> None:
        self.picture = picture
        try:
            with np.load(cache, allow_pickle=False) as file:
                overview, gain = file["overview"], float(file["gain"])
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            overview, gain = _overview(picture, progress)
            with suppress(ReintegraError), atomic(cache) as partial_file, partial_file.open("wb") as output:
                np.savez(output, overview=overview, gain=gain)  # on a full disk, the project still opens
        self.levels = {OVERVIEW: overview}
        for level in range(OVERVIEW, COARSEST):
            self.levels[level + 1] = _reduced(self.levels[level], 1)
        self._draw = partial(_draw, picture, gain)
        self._cell = lru_cache(8192)(partial(self._draw, OVERVIEW))

    def tile(self, level: int, box: Box, retouched: Retouched | None = None) -> np.ndarray:
        """Past the picture's edge it repeats the last pixels, so that a browser's smoothing draws in no black."""
        shown = retouched or Retouched((), self.picture.box)
        if level < OVERVIEW:
            return self._draw(level, box, box & shown.box, shown.patches)
        small, whole = Box(*(side >> level for side in box)), self.levels[level]
        tile = whole.take(range(small.top, small.bottom), 0, mode="clip")
        tile = tile.take(range(small.left, small.right), 1, mode="clip")
        for place, cell in cells_in(box & shown.box):
            if patches := shown.by_cell.get(place):
                pixels = _reduced(self._cell(cell, cell & shown.box, patches), level - OVERVIEW)
                tile[Box(*(side >> level for side in cell)).within(small)] = pixels
        return tile

    def thumbnail(self, side: int) -> np.ndarray:
        return next((each for each in self.levels.values() if max(each.shape) <= 2 * side), self.levels[COARSEST])


def overlay(region: Region, level: int, box: Box) -> np.ndarray | None:
    """White BGRA, solid along the region's outline and a veil within it. None if there is nothing to draw."""
    pixels = region.read(box.grown(1 << level), level).view(np.uint8)
    if not pixels.any():
        return None
    alpha = (255 * pixels - 150 * cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))))[1:-1, 1:-1]
    return stencil(alpha)


def stencil(alpha: np.ndarray) -> np.ndarray:
    """White with this 8-bit opacity. The page gives it its colour."""
    return cv2.merge([*[np.full_like(alpha, 255)] * 3, alpha])


def _draw(picture: Picture, gain: float, level: int, box: Box, part: Box, patches: Sequence[Patch]) -> np.ndarray:
    pixels = Patched(Placed(picture.pixels, picture.box, picture.box), patches)
    rgb = to_srgb(_values(picture, pixels, part, level) * np.float32(gain), picture.metadata)
    top, left = (part.top - box.top) >> level, (part.left - box.left) >> level
    rgb = rgb[: (box.height >> level) - top, : (box.width >> level) - left]
    bottom, right = (box.height >> level) - top - len(rgb), (box.width >> level) - left - rgb.shape[1]
    return cv2.copyMakeBorder(rgb, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _values(picture: Picture, pixels: Raster, box: Box, level: int) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return _reduced(picture.to_values(pixels.read(box))[..., : picture.colours], level)


def _reduced(image: np.ndarray, halvings: int) -> np.ndarray:
    height, width = (-(-extent >> halvings) for extent in image.shape[:2])
    below, beside = (height << halvings) - image.shape[0], (width << halvings) - image.shape[1]
    if below or beside:
        image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    if halvings:
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return image.reshape(height, width, -1)


def _overview(picture: Picture, progress: Progress | None, gain: float = 1) -> tuple[np.ndarray, float]:
    """Also the gain that shows a picture which uses few of its bits, or floats in other units."""

    def strip(band: Box) -> tuple[np.ndarray, float]:
        values = np.hstack([_values(picture, picture.pixels, tile, OVERVIEW) for tile in band.tiles(TILE, TILE)])
        brightest = float(values.max(initial=0, where=np.isfinite(values)))
        return to_srgb(values * np.float32(gain), picture.metadata), brightest

    bands, strips = list(picture.box.tiles(TILE, picture.box.width)), []
    for done in in_parallel(strip, bands):
        strips.append(done)
        if progress:
            progress(len(strips) / len(bands))
    peak, deep = max(brightest for _, brightest in strips), picture.pixels.dtype.itemsize > 1
    if gain == 1 and deep and peak > 0 and not 1 / 15 < peak < 2:
        return _overview(picture, progress, 1 / peak)
    return np.concatenate([rgb for rgb, _ in strips]), gain
