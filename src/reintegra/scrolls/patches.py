"""Pieces of page to train the spotter on: distorted, worn and torn, with the truth for each of its channels."""

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.letters.frame import BODY
from reintegra.manuscripts.spotting import BROKEN, CENTRE, HEAT, LINE, NAMES, SPACED, STRIDE, UNIT, UP
from reintegra.noise import fractal_noise
from reintegra.scrolls.page import Page
from reintegra.scrolls.tears import Outline
from reintegra.scrolls.wear import unmarked_loss, wear

SHAPE = (96, 128)
PIXELS = np.stack(np.meshgrid(np.arange(SHAPE[1]), np.arange(SHAPE[0])), 2)  # x and y
CELLS = PIXELS[::STRIDE, ::STRIDE] + (STRIDE - 1) / 2


def page_patch(page: Page, letters: int, outline: Outline, rng: Generator) -> tuple[np.ndarray, ...]:
    """Ink and loss; the truth and its weights; each cell's letter (`letters` for a stray mark) and its weight."""
    index = rng.choice(np.flatnonzero(page.labels >= 0))
    middle = page.boxes[index].reshape(2, 2).mean(0) + rng.normal(0, BODY / 2, 2)
    turned = rng.random() < 0.12  # these only teach which way is up
    angle = rng.uniform(0, 2 * np.pi) if turned else rng.normal(0, 0.07)
    zoom = np.exp(rng.normal(0, 0.13)) * BODY / np.ptp(page.lines[index])
    linear = cv2.getRotationMatrix2D((0, 0), np.degrees(angle), zoom)[:, :2]
    linear = linear @ [[np.exp(rng.normal(0, 0.08)), rng.normal(0, 0.07)], [0, 1]]
    affine = np.c_[linear, np.array(SHAPE[::-1]) / 2 - linear @ middle]
    ink: np.ndarray = cv2.warpAffine(page.ink, affine, SHAPE[::-1]) * np.float32(1 / 255)
    if (pen := rng.random()) < 0.2:  # a broader pen
        ink = np.minimum(1, 1.8 * cv2.GaussianBlur(ink, (0, 0), 0.7))
    elif pen < 0.35:  # hairlines that have faded, which parts a letter into pieces
        ink *= np.clip(8 * (cv2.GaussianBlur(ink, (0, 0), 1.3) - rng.uniform(0.35, 0.55)) + 0.5, 0, 1)
    owner: np.ndarray = cv2.warpAffine(page.owner, affine, SHAPE[::-1], flags=cv2.INTER_NEAREST, borderValue=-1)
    lost, solid = _damage(outline, rng), (ink > 0.4) & (owner >= 0)
    ink *= ~(gone := unmarked_loss(lost, rng, BODY))
    seen = np.maximum(wear(ink, rng, BODY) if rng.random() < 0.75 else ink, _strays(rng)) * ~lost

    # What is known of each letter. The last row stands for no letter.
    count, left = len(page.labels) + 1, solid & ~lost & ~gone
    whole, area = (np.bincount(owner[where], minlength=count) for where in (solid, left))
    centres = np.stack([np.bincount(owner[left], axis, count) for axis in PIXELS[left].T], 1) / (area[:, None] + 1e-9)
    anchors = np.c_[page.boxes[:, ::2].mean(1), page.lines.mean(1), np.ones(count - 1)] @ affine.T
    cut = np.isin(np.arange(count), np.r_[owner[0], owner[-1], owner[:, 0], owner[:, -1]])
    known = np.r_[page.labels >= 0, False] & (area > 2)

    cell = _coarse(np.where(left, owner, -1))
    inked = _coarse(seen) > 0.3
    stray = inked & (cv2.dilate(_coarse(ink), np.ones((3, 3), np.uint8)) < 0.1)
    mine = known[cell] & inked
    truth, weights = np.zeros((2, NAMES.start, *cell.shape), np.float32)
    distances = np.square(CELLS[None] - centres[area > 2, None, None]).sum(3).min(0, initial=1e4)
    truth[HEAT], truth[CENTRE] = np.exp(-distances / 9), np.moveaxis(centres[cell] - CELLS, 2, 0) / UNIT
    truth[LINE] = (anchors[cell, 1] - CELLS[..., 1]) / UNIT, 3 * np.log(zoom * np.ptp(page.lines, 1) / BODY)[cell]
    truth[SPACED], truth[BROKEN] = page.spaced[cell] > 0, (area < 0.98 * whole)[cell]
    truth[UP] = np.reshape([np.cos(angle), np.sin(angle)], (2, 1, 1))

    # A small letter counts for more than its few cells; one cut by the patch's edge has no true centre.
    weight = mine * np.sqrt(60 / np.maximum(area, 15))[cell] * np.where(cut, 0.15, 1)[cell]
    unsure = (_coarse(ink * ~lost) > 0.4) & (~known | cut)[cell]
    if not turned:
        weights[:] = weight
        weights[HEAT] = 1 - cv2.dilate(unsure.view(np.uint8), np.ones((3, 3), np.uint8))
        weights[SPACED] *= page.spaced[cell] >= 0
    weights[UP] = weight * (3 if turned else 0.5)
    labels = np.where(mine, page.labels[cell], np.where(stray, letters, -1)) if not turned else np.full_like(cell, -1)
    naming = np.where(stray, 1, weight).astype(np.float32)
    return np.stack([seen, lost]).astype(np.float32), truth, weights, labels.astype(np.int64), naming


def _coarse(values: np.ndarray) -> np.ndarray:
    """The greatest value in each cell."""
    return np.maximum.reduce([values[y::STRIDE, x::STRIDE] for y, x in np.ndindex(STRIDE, STRIDE)])


def _damage(outline: Outline, rng: Generator) -> np.ndarray:
    lost = np.zeros(SHAPE, bool)
    for _ in range(rng.choice(3, p=(0.45, 0.4, 0.15))):
        kind = rng.random()
        if kind < 0.55:
            torn = outline.tear(rng, SHAPE, rng.uniform(0.15, 0.85, 2) * SHAPE[::-1], BODY * rng.uniform(0.7, 2))
            lost |= torn if torn.mean() < 0.6 else ~torn
        elif kind < 0.8:  # holes and flakes
            lost |= fractal_noise(SHAPE, rng.uniform(12, 40), rng) > rng.uniform(0.7, 1.7)
        else:  # open cracks
            lost |= np.abs(fractal_noise(SHAPE, 120, rng)) < rng.uniform(0.02, 0.1)
    return lost


def _strays(rng: Generator) -> np.ndarray:
    """Dark cracks and ruling that pass for ink."""
    if rng.random() < 0.8:
        return np.zeros(SHAPE, np.float32)
    ridge = np.clip(1.2 - np.abs(fractal_noise(SHAPE, 120, rng)) * rng.uniform(35, 90), 0, 1)
    return ridge * (fractal_noise(SHAPE, 40, rng) > 0.3)
