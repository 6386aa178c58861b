"""Finding the letters of a page with the spotter network."""

from dataclasses import dataclass

import cv2
import numpy as np

from reintegra.models import Model

STRIDE = 3  # pixels to each cell of the network's output
OFFSET_UNIT = 8
LONGEST_TAIL = 20


@dataclass(frozen=True)
class Spots:
    owner: np.ndarray  # (H, W) int16: the letter that each inked pixel belongs to, or -1
    boxes: np.ndarray  # (N, 4) left, top, right, bottom
    probabilities: np.ndarray  # (N, letters)


def spot_letters(ink: np.ndarray, model: Model) -> Spots:
    """`ink` is (H, W) float32, 0 to 1, at the scale that the model was trained on."""
    padded = np.pad(ink, [(0, -extent % (2 * STRIDE)) for extent in ink.shape])
    output = model.run("spot", padded[None, None])[0][0]
    heat = cv2.GaussianBlur(1 / (1 + np.exp(-output[0].clip(-30))), (3, 3), 0.6)
    peaks = (heat >= cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (heat > 0.12)

    # Every inked pixel points to its letter's centre, and joins the peak that it points near.
    miss, nearest = cv2.distanceTransformWithLabels(
        (~peaks).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    y, x = np.nonzero(ink > 0.1)
    cells = output[:, y // STRIDE, x // STRIDE]
    row = (y // STRIDE + cells[2] * OFFSET_UNIT / STRIDE).round().astype(int).clip(0, heat.shape[0] - 1)
    column = (x // STRIDE + cells[1] * OFFSET_UNIT / STRIDE).round().astype(int).clip(0, heat.shape[1] - 1)
    sure = (miss[row, column] < 2.5) & (ink[y, x] > 0.5)
    _, letter, area = np.unique(nearest[row, column][sure], return_inverse=True, return_counts=True)
    logits = np.zeros((len(area), len(cells) - 3))
    np.add.at(logits, letter, cells[3:, sure].T / area[letter, None])
    odds = np.exp(logits - logits.max(1, keepdims=True))

    owner = np.full(ink.shape, -1, np.int16)
    owner[y[sure], x[sure]] = letter
    y, x = y[~sure], x[~sure]
    for _ in range(LONGEST_TAIL):  # the far ends of long strokes point badly, so they go by what they touch
        owner[y, x] = cv2.dilate(owner, np.ones((3, 3), np.uint8))[y, x]
        y, x = y[owner[y, x] < 0], x[owner[y, x] < 0]

    solid = (owner >= 0) & (ink > 0.5)
    corners, boxes = np.argwhere(solid)[:, ::-1], np.tile([*ink.shape[::-1], 0, 0], (len(area), 1))
    np.minimum.at(boxes[:, :2], owner[solid], corners)
    np.maximum.at(boxes[:, 2:], owner[solid], corners + 1)
    return Spots(owner, boxes, odds / odds.sum(1, keepdims=True))
