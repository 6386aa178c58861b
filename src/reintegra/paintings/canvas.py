"""Rasters made on demand from a source and its filled patches, so that a picture is never copied whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reintegra.images import Box, Raster


@dataclass(frozen=True, eq=False)
class Patch:
    box: Box
    region: np.ndarray  # (H, W) bool: the pixels that it replaces
    samples: np.ndarray  # (N, C): their values, row by row
    rim: int = 0  # how many pixels too tight the mask seemed here

    def moved(self, x: int, y: int) -> "Patch":
        return replace(self, box=self.box.moved(x, y))

    def without(self, pixels: np.ndarray) -> "Patch":
        """`pixels` is (H, W) bool, over its box."""
        kept = ~pixels[self.region]
        return self if kept.all() else replace(self, region=self.region & ~pixels, samples=self.samples[kept])


class Patched:
    def __init__(self, source: Raster, patches: Sequence[Patch] = ()) -> None:
        self.source, self.patches = source, patches
        self.shape, self.dtype = source.shape, source.dtype
        self._boxes = np.array([patch.box for patch in patches]).reshape(-1, 4).T.copy()

    def read(self, box: Box) -> np.ndarray:
        window = np.array(self.source.read(box), order="C")
        for patch, part in self._overlapping(box):
            rows, columns = part.within(patch.box)
            samples = patch.samples
            if part != patch.box:
                first, strip = np.count_nonzero(patch.region[: rows.start]), patch.region[rows]
                across = np.nonzero(strip)[1]
                samples = samples[first : first + len(across)][(across >= columns.start) & (across < columns.stop)]
            window[part.within(box)][patch.region[rows, columns]] = samples
        return window

    def covered(self, box: Box) -> np.ndarray:
        done = np.zeros(box.shape, bool)
        for patch, part in self._overlapping(box):
            done[part.within(box)] |= patch.region[part.within(patch.box)]
        return done

    def _overlapping(self, box: Box) -> Iterator[tuple[Patch, Box]]:
        left, top, right, bottom = self._boxes
        for index in np.flatnonzero(
            (left < box.right) & (right > box.left) & (top < box.bottom) & (bottom > box.top)
        ).tolist():
            yield self.patches[index], self.patches[index].box & box


class Blank:
    def __init__(self, box: Box, channels: int, dtype: np.dtype) -> None:
        self.shape, self.dtype = (*box.shape, channels), dtype

    def read(self, box: Box) -> np.ndarray:
        return np.zeros((*box.shape, self.shape[2]), self.dtype)


class Placed(Blank):
    """A raster at `place` on a larger, blank one."""

    def __init__(self, source: Raster, place: Box, whole: Box) -> None:
        super().__init__(whole, source.shape[2], source.dtype)
        self.source, self.place = source, place

    def read(self, box: Box) -> np.ndarray:
        window, part = super().read(box), box & self.place
        if part.area:
            window[part.within(box)] = self.source.read(part.moved(-self.place.left, -self.place.top))
        return window
