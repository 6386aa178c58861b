"""Synthetic pages: each is written in one invented hand, made by distorting letter forms."""

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.letters.frame import BODY
from reintegra.noise import smooth_noise
from reintegra.scrolls.fonts import CELL, DEPTH_UNIT, TOP, Font
from reintegra.scrolls.page import Page


class Hand:
    """One scribe's habits: slant, proportions and pen."""

    def __init__(self, fonts: list[Font], rng: Generator) -> None:
        self.fonts, self.rng = fonts, rng
        self.font = fonts[rng.integers(len(fonts))]
        self.slant, self.width = rng.normal(0, 0.1), np.exp(rng.normal(0, 0.12))
        self.pen = rng.uniform(0.9, 2.9)  # half a stroke's width, in pixels
        self.gap = rng.uniform(-1.5, 3.5)
        self.nib = np.ones(((1, 1), (1, 1), (2, 1), (3, 1), (1, 2))[rng.integers(5)], np.uint8)
        self.grid = np.stack(np.meshgrid(np.arange(CELL[1]) - CELL[1] / 2, np.arange(CELL[0]) - TOP), -1)

    def write(self, label: int) -> np.ndarray:
        """One letter's ink, 0 to 1, on a canvas of size CELL."""
        rng = self.rng
        font = self.font if rng.random() < 0.7 else self.fonts[rng.integers(len(self.fonts))]
        depth: np.ndarray = font[label][rng.integers(len(font[label]))] * np.float32(1 / DEPTH_UNIT)
        stretch = np.exp(rng.normal(0, 0.09, 2)) * (self.width, 1)
        affine = np.array([[1 / stretch[0], self.slant + rng.normal(0, 0.07)], [rng.normal(0, 0.09), 1 / stretch[1]]])
        source = (self.grid @ affine.T).astype(np.float32)
        rows = source[..., 1]  # ascenders and descenders vary more than bodies do
        rows += np.minimum(rows, 0) * rng.uniform(-0.2, 0.6) + np.maximum(rows - BODY, 0) * rng.uniform(-0.3, 0.6)
        source += smooth_noise(CELL, 14, rng, 2) * rng.uniform(0.5, 1.5) + np.array([CELL[1] / 2, TOP])
        depth = cv2.remap(depth, source, None, cv2.INTER_LINEAR, borderValue=-9)
        half_stroke = 2 * float(depth.clip(0).sum()) / (int(np.count_nonzero(depth > 0)) or 1)
        swell = max(0.8 * (self.pen - half_stroke), -0.45 * half_stroke) - 0.3 * (self.nib.size - 1)
        ridge: np.ndarray = cv2.dilate(depth, np.ones((5, 5), np.uint8))  # a finer pen does not wipe out hairlines
        depth = (
            cv2.dilate(depth, self.nib)
            + np.maximum(swell, np.minimum(0.7 - ridge, 0))
            + 0.3 * smooth_noise(CELL, 7, rng)
        )
        return np.clip(depth + 0.5, 0, 1)


def write_page(fonts: list[Font], rng: Generator, size: int = 384) -> Page:
    """Lines of random letters, all equally frequent, so that nothing can be learnt from the neighbours."""
    hand = Hand(fonts, rng)
    ink, owner = np.zeros((size, size), np.float32), np.full((size, size), -1, np.int16)
    labels: list[int] = []
    boxes, lines, spaced = [], [], []
    letters = [label for label, forms in enumerate(fonts[0]) if all(font[label] for font in fonts)]
    for line in np.arange(TOP + 8, size - CELL[0] + TOP - 8, BODY * rng.uniform(1.9, 3.2)):
        pen, space = size - CELL[1] - rng.uniform(0, BODY), True
        while pen > CELL[1]:
            label = letters[rng.integers(len(letters))]
            glyph = hand.write(label)
            columns = np.flatnonzero((glyph[TOP - 2 : TOP + BODY] > 0.5).any(0))
            if not columns.size:
                pen -= 1
                continue
            top, left = int(line + np.clip(rng.normal(0, 1.2), -4, 4)) - TOP, int(pen) - columns[-1]
            window = np.s_[top : top + CELL[0], left : left + CELL[1]]
            owner[window][glyph > ink[window]] = len(labels)
            ink[window] = np.maximum(ink[window], glyph)
            x, y, width, height = cv2.boundingRect((glyph > 0.5).astype(np.uint8))
            labels.append(label)
            boxes.append((left + x, top + y, left + x + width, top + y + height))
            lines.append((line, line + BODY))
            spaced.append(int(space))
            space = rng.random() < 0.22
            pen -= np.ptp(columns) + hand.gap + rng.normal(0, 1.3) + space * rng.uniform(5, 18)
    return Page(
        (ink * 255).astype(np.uint8), owner, np.array(labels), np.array(boxes), np.array(lines), np.array(spaced)
    )


def write_pages(fonts: list[Font], count: int) -> list[Page]:
    return [write_page(fonts, np.random.default_rng(seed)) for seed in range(count)]
