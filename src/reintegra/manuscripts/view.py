"""The page as the letters model sees it: turned upright, and scaled so that letters have its usual height."""

from dataclasses import dataclass

import cv2
import numpy as np

from reintegra.images import Box
from reintegra.letters.frame import BODY
from reintegra.letters.ink import sharpen
from reintegra.manuscripts.spotting import Spot, angle_of, spot_letters
from reintegra.manuscripts.surface import Surface
from reintegra.models import Model

MARGIN = 3 * BODY  # of loss all round, so that no frame leaves the view
SAMPLE = 18 * BODY  # the side of the square from which the writing's angle and size are judged
LARGEST_ZOOM = 3
LEAST_AGREEMENT = 0.25  # with less, the writing is taken to be upright


@dataclass(frozen=True)
class View:
    affine: np.ndarray  # (2, 3), from the photograph's (x, y) to the view's, with pixel centres at whole numbers
    angle: float  # degrees by which the photograph was turned clockwise
    ink: np.ndarray  # (H, W) float32
    lost: np.ndarray

    @classmethod
    def of(cls, surface: Surface, angle: float, zoom: float, around: tuple[float, float] | None = None) -> "View":
        """Of the whole photograph, or of a sample `around` one point of it."""
        affine = cv2.getRotationMatrix2D((0, 0), -angle, zoom)
        if around is None:
            extent = _mapped(Box.of(surface.lost.shape), affine).grown(MARGIN)
        else:
            x, y = affine @ (*around, 1)
            extent = Box.sized(x, y, 0, 0).grown(SAMPLE // 2)
        affine[:, 2] -= extent[:2]
        ink = sharpen(warped(surface.darkness, affine, extent.shape) * np.float32(1 / 255))
        lost = warped(surface.lost.view(np.uint8) * np.uint8(255), affine, extent.shape, outside=255) > 127
        return cls(affine, angle, ink * ~lost, lost.astype(np.float32))

    @property
    def zoom(self) -> float:
        return float(np.hypot(*self.affine[0, :2]))

    def to_photograph(self, points: np.ndarray) -> np.ndarray:
        return transformed(points, cv2.invertAffineTransform(self.affine))

    def photograph_box(self, box: Box) -> Box:
        return _mapped(box, cv2.invertAffineTransform(self.affine))

    def view_box(self, box: Box) -> Box:
        return _mapped(box, self.affine)

    def enlarging(self, box: Box, zoom: float) -> np.ndarray:
        """The affine map from the photograph to a box of the view, shown `zoom` times as large."""
        affine = self.affine * zoom
        affine[:, 2] += (0.5 - np.array(box[:2])) * zoom - 0.5
        return affine


def upright(surface: Surface, model: Model, angle: float | None) -> tuple[View, list[Spot]]:
    """The view and its letters. The angle, unless given, and the size are judged where the ink is densest."""
    zoom = min(BODY / surface.letter, LARGEST_ZOOM)
    step = max(1, round(surface.letter / 4))
    density = cv2.GaussianBlur(surface.darkness[::step, ::step].astype(np.float32), (0, 0), 12)
    x, y = cv2.minMaxLoc(density)[3]
    around = x * step, y * step
    if angle is None:
        sample = View.of(surface, 0, zoom, around)
        angle, agreement = angle_of(sample.ink, sample.lost, model)
        square = 90 * round(angle / 90)  # the spotter is used to a few degrees, and turning blurs
        angle = 0 if agreement < LEAST_AGREEMENT else square if abs(angle - square) < 5 else round(angle)
    for _ in range(2):
        sample = View.of(surface, angle, zoom, around)
        if spots := spot_letters(sample.ink, sample.lost, model):
            height = np.average([spot.height for spot in spots], weights=[spot.own.sum() for spot in spots])
            zoom = min(zoom * BODY / height, LARGEST_ZOOM)
    view = View.of(surface, angle, zoom)
    return view, spot_letters(view.ink, view.lost, model)


def transformed(points: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return points @ affine[:, :2].T + affine[:, 2]


def _mapped(box: Box, affine: np.ndarray) -> Box:
    corners = np.array([(x, y) for x in box[::2] for y in box[1::2]]) - 0.5
    corners = transformed(corners, affine) + 0.5
    return Box(*np.r_[corners.min(0), corners.max(0)].round().astype(int).tolist())


def warped(image: np.ndarray, affine: np.ndarray, shape: tuple[int, ...], outside: float = 0) -> np.ndarray:
    """`cv2.warpAffine`, reading only what it needs, and averaging where it shrinks."""
    zoom = np.hypot(*affine[0, :2])
    needed = _mapped(Box.of(shape), cv2.invertAffineTransform(affine)).grown(2 + int(2 / zoom)) & Box.of(image.shape)
    if not needed.area:
        return np.full((*shape[:2], *image.shape[2:]), outside, image.dtype)
    part, origin, step = image[needed.slices], np.array(needed[:2], float), np.ones(2)
    if zoom < 0.9:
        size = np.maximum(np.multiply(needed.shape[::-1], zoom).round().astype(int), 1)
        part, step = cv2.resize(part, size.tolist(), interpolation=cv2.INTER_AREA), needed.shape[::-1] / size
        origin += (step - 1) / 2
    local = np.c_[affine[:, :2] * step, transformed(origin, affine)]
    return cv2.warpAffine(part, local, shape[1::-1], borderValue=(outside,) * 4)
