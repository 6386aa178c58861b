"""Finding the letters of a page with the spotter network."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from reintegra.images import Box
from reintegra.letters.frame import BODY
from reintegra.manuscripts.tiles import run_tiled
from reintegra.models import Model

STRIDE = 2  # pixels to each cell of the network's output
UNIT = 8  # pixels to each unit of its offsets
# Its channels. Each inked cell speaks for the letter that it belongs to.
HEAT = 0  # whether the centre of a letter's surviving ink is here
CENTRE = slice(1, 3)  # the way there
LINE = slice(3, 5)  # the way down to the middle of the line, and three times the log of its height
SPACED, BROKEN = 5, 6  # whether a word break lies to the right; whether part of the letter is lost
UP = slice(7, 9)  # the cosine and sine of the writing's angle, anticlockwise
NAMES = slice(9, None)  # the letters, then a stray mark
LEAST_HEAT = 0.28
LEAST_TRACE, LEAST_LETTER = 5, 14  # pixels of ink: beside a loss, and on sound skin
LONGEST_TAIL = 20


@dataclass(frozen=True)
class Spot:
    """One letter, in the coordinates of the upright page."""

    box: Box  # of its surviving ink
    own: np.ndarray  # which pixels of the box are its own
    x: float  # the centre of that ink
    middle: float  # the row of the middle of its line
    height: float  # that of an ordinary letter beside it
    spaced: bool
    broken: bool  # by a loss that the mask shows
    worn: bool  # it seems to lack ink, whether or not the mask shows why
    names: np.ndarray | None  # the log probability of each letter

    def joined(self, other: "Spot") -> "Spot":
        """The two as one letter."""
        box = Box.around([self.box, other.box])
        own = np.zeros(box.shape, bool)
        for part in (self, other):
            own[part.box.within(box)] |= part.own
        x = box.left + float(np.nonzero(own)[1].mean())
        return replace(self, box=box, own=own, x=x, broken=self.broken or other.broken, names=None)


Row = list[Spot]  # from left to right


def _cells(ink: np.ndarray, lost: np.ndarray, model: Model) -> np.ndarray:
    return run_tiled(model, "spot", np.stack([ink, lost]), stride=STRIDE, multiple=8, wanted=ink > 0.3)


def angle_of(ink: np.ndarray, lost: np.ndarray, model: Model) -> tuple[float, float]:
    """How many degrees the writing is turned anticlockwise, and how well its letters agree on that, 0 to 1."""
    votes = []
    for quarter in range(4):
        turned = [np.ascontiguousarray(np.rot90(each, quarter)) for each in (ink, lost)]
        cosine, sine = _cells(turned[0], turned[1], model)[UP][:, turned[0][::STRIDE, ::STRIDE] > 0.5]
        votes.append((cosine + 1j * sine).sum() / max(1, len(cosine)) * (-1j) ** quarter)
    return float(np.degrees(np.angle(np.mean(votes)))), float(abs(np.mean(votes)))


def spot_letters(ink: np.ndarray, lost: np.ndarray, model: Model) -> list[Spot]:
    """`ink` is (H, W) float32, 0 to 1, with ordinary letters about BODY pixels tall."""
    output = _cells(ink, lost, model)
    heat = cv2.GaussianBlur(1 / (1 + np.exp(-output[HEAT].clip(-30))), (3, 3), 0.6)
    peaks = (heat >= cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (heat > LEAST_HEAT)
    if not peaks.any():
        return []

    # Every inked pixel points to its letter's centre, and joins the peak that it points near.
    miss, nearest = cv2.distanceTransformWithLabels(
        (~peaks).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    y, x = np.nonzero(ink > 0.3)
    cells = output[:, y // STRIDE, x // STRIDE]
    column, row = (
        (place // STRIDE + way * UNIT / STRIDE).round().astype(int).clip(0, extent - 1)
        for place, way, extent in zip((x, y), cells[CENTRE], heat.shape[::-1], strict=True)
    )
    sure = (miss[row, column] < 3) & (ink[y, x] > 0.5)
    _, letter, area = np.unique(nearest[row, column][sure], return_inverse=True, return_counts=True)
    cells[LINE.start] = y // STRIDE * STRIDE + STRIDE / 2 + cells[LINE.start] * UNIT
    means = np.stack([np.bincount(letter, plane) / area for plane in (*cells[:, sure], x[sure])], 1)
    names = means[:, :-1][:, NAMES]
    names -= np.logaddexp.reduce(names, 1, keepdims=True)

    owner = np.full(ink.shape, -1, np.float32)
    owner[y[sure], x[sure]] = letter
    rest = y[~sure], x[~sure]
    for _ in range(LONGEST_TAIL):  # the far ends of long strokes point badly, so they go by what they touch
        around = [
            owner[(rest[0] + down).clip(0, len(ink) - 1), (rest[1] + across).clip(0, ink.shape[1] - 1)]
            for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0))
        ]
        owner[rest] = np.max(around, 0)
        rest = rest[0][owner[rest] < 0], rest[1][owner[rest] < 0]

    owned = owner[y, x] >= 0
    letter, corners = owner[y, x][owned].astype(int), np.c_[x, y][owned]
    boxes = np.tile([*ink.shape[::-1], 0, 0], (len(area), 1))
    np.minimum.at(boxes[:, :2], letter, corners)
    np.maximum.at(boxes[:, 2:], letter, corners + 1)
    clearance = np.full(len(area), np.inf)
    np.minimum.at(clearance, letter, cv2.distanceTransform((lost < 0.5).view(np.uint8), cv2.DIST_C, 3)[y, x][owned])
    broken = (clearance <= 1) | (clearance < 0.6 * BODY) & (means[:, BROKEN] > 0)
    return [
        Spot(
            box=(box := Box(*boxes[index].tolist())),
            own=owner[box.slices] == index,
            x=float(mean[-1]),
            middle=float(mean[LINE.start]),
            height=BODY * float(np.exp(mean[LINE.start + 1] / 3)),
            spaced=bool(mean[SPACED] > 0),
            broken=bool(broken[index]),
            worn=bool(mean[BROKEN] > 0),
            names=names[index, :-1],
        )
        for index, mean in enumerate(means)
        if area[index] >= (LEAST_TRACE if broken[index] else LEAST_LETTER) and names[index, -1] < np.log(0.5)
    ]
