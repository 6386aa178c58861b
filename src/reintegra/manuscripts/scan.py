"""A photograph made ready to read, and what its ink says of each letter."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from reintegra.images import Box, Picture, open_picture
from reintegra.letters.crop import LARGEST_SIDE, Crop
from reintegra.letters.default import Reader
from reintegra.letters.frame import frame
from reintegra.letters.ink import Split
from reintegra.letters.language import Language
from reintegra.manuscripts.lines import row_near
from reintegra.manuscripts.spotting import Row, Spot
from reintegra.manuscripts.surface import Surface
from reintegra.manuscripts.view import View, ink_of, warped
from reintegra.threads import in_parallel

# Log probabilities are pooled with these weights: the reader's among neighbours, its alone, and the spotter's.
WEIGHTS = np.array([0.42, 0.13, 0.3])


@dataclass(frozen=True, eq=False)
class Trace:
    """The evidence of the ink for one letter."""

    spot: Spot
    frame: Box  # in the view
    line: tuple[float, float]  # the view's rows between which ordinary letters lie
    shape: np.ndarray  # p(letter | ink)


@dataclass(frozen=True, eq=False)
class Scan:
    picture: Picture
    photograph: np.ndarray  # 8-bit sRGB
    surface: Surface
    view: View
    reader: Reader
    language: Language
    inputs: dict[str, Path | None]
    settings: dict[str, Any]

    def traces(self, spots: list[tuple[Spot, Row]]) -> list[Trace]:
        """Read each letter, given the row that it stands in: once among its neighbours and once without them."""
        framed = [_framed(spot, row, Box.of(self.view.ink.shape)) for spot, row in spots]

        def look(traces: list[Trace]) -> list[Trace]:
            frames = np.stack([self.planes(trace, alone=alone) for trace in traces for alone in (False, True)])
            looks = np.log(self.reader.read(frames)[0] + 1e-12).reshape(len(traces), 2, -1)
            return [
                replace(trace, shape=_pooled(each, trace.spot.names)) for trace, each in zip(traces, looks, strict=True)
            ]

        batches = (framed[start : start + 16] for start in range(0, len(framed), 16))
        return [trace for batch in in_parallel(look, batches) for trace in batch]

    def planes(self, trace: Trace, *, alone: bool = False) -> np.ndarray:
        """The reader's input."""
        box = trace.frame
        ink = self.own_ink(trace, box) if alone else self.view.ink[box.slices]
        line = (trace.line[0] - box.top, trace.line[1] - box.top)
        return frame(ink, self.view.lost[box.slices] > 0, line, box.width / box.height)

    def own_ink(self, trace: Trace, box: Box) -> np.ndarray:
        """A box of the view, with no other letter's ink in it."""
        own, part = np.zeros(box.shape, np.uint8), trace.spot.box & box
        own[part.within(box)] = trace.spot.own[part.within(trace.spot.box)]
        soft = self.view.ink[box.slices]
        return soft * np.where(soft > 0.3, own, cv2.dilate(own, np.ones((3, 3), np.uint8)))

    def crop(self, trace: Trace) -> Crop:
        """The letter's frame, upright, at the photograph's resolution."""
        affine, shape = self.placement(trace)
        samples = warped(self.photograph, affine, shape, outside=255)
        lost = warped(self._lost, affine, shape, outside=255) > 127
        ink = ink_of(warped(self.surface.darkness, affine, shape)) * ~lost
        dark, light = ink >= 0.9 * ink.max(), ~lost & (ink <= ink[~lost].min(initial=1) + 0.1) | lost.all()
        return Crop(open_picture(samples), samples, lost, Split(ink, dark, light), None)

    def placement(self, trace: Trace) -> tuple[np.ndarray, tuple[int, ...]]:
        """The map from the photograph to the letter's crop, and the crop's shape."""
        zoom = min(1 / self.view.zoom, LARGEST_SIDE / max(trace.frame.shape))
        return self.view.enlarging(trace.frame, zoom), tuple(round(side * zoom) for side in trace.frame.shape)

    @cached_property
    def _lost(self) -> np.ndarray:
        return self.surface.lost.view(np.uint8) * np.uint8(255)


def _framed(spot: Spot, row: Row, view: Box) -> Trace:
    """The frame comes from the line and the surviving ink alone, so it betrays nothing of what is lost."""
    middle, height = row_near(row, spot.x, spot.middle)
    top, bottom, centre = middle - height / 2, middle + height / 2, (spot.box.left + spot.box.right) / 2
    half = max(0.9 * height, spot.box.width / 2 + 1)
    rows = min(top - 0.7 * height, spot.box.top - 1), max(bottom + 0.6 * height, spot.box.bottom + 1)
    box = Box(round(centre - half), round(rows[0]), round(centre + half), round(rows[1]))
    return Trace(spot, box & view, (top, bottom), np.empty(0))


def _pooled(reader: np.ndarray, spotter: np.ndarray | None) -> np.ndarray:
    logits = WEIGHTS @ np.vstack([reader, reader[0] if spotter is None else spotter])
    return np.exp(logits - np.logaddexp.reduce(logits))
