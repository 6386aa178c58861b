"""Naming the losses in a mask, and dividing them into windows of work."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from reintegra.images import Box, Mask
from reintegra.paintings.structure import depth_of

CELL = 8  # losses are grouped on a grid this coarse, so that a huge mask is never unpacked whole
TILE = 768  # a group wider than this is cut up, unless its losses are too deep for that


@dataclass(frozen=True)
class Loss:
    """One connected area of lost pixels. Its id is the place of its first pixel, so other losses do not change it."""

    x: int
    y: int
    box: Box
    area: int
    seed: int

    @property
    def id(self) -> str:
        return f"x{self.x}y{self.y}"

    def region(self, mask: Mask) -> np.ndarray:
        """Its own pixels within its box."""
        lost = mask.read(self.box).view(np.uint8)
        cv2.floodFill(lost, None, (self.x - self.box.left, self.y - self.box.top), (2,), flags=8)
        return lost == 2


@dataclass(frozen=True)
class Job:
    box: Box
    region: Callable[[], np.ndarray]  # the pixels of `box` to fill, made when they are needed
    window: Box  # what it may look at
    seed: int
    round: int = 0  # jobs of one round run side by side, and see the work of earlier rounds


def derive_seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4])


def plan(mask: Mask, seed: int) -> tuple[list[Loss], list[Job]]:
    """The losses, top first, and the jobs that fill them. Losses near each other share a job."""
    cells = mask.cells()
    depths = CELL * (depth_of(mask.cells(wholly=True)) + 1)
    _, groups, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(cells.view(np.uint8), np.ones((2, 2), np.uint8)))

    def region(group: int, box: Box) -> np.ndarray:
        block = _cells_of(box)
        own = (groups[block.slices] == group).repeat(CELL, 0).repeat(CELL, 1)
        return mask.read(box) & own[box.within(_pixels_of(block))]

    losses, jobs = [], []
    for group, stat in enumerate(stats[1:], 1):
        block = Box.sized(*stat[:4])
        box = _pixels_of(block) & mask.box
        found = list(_losses(region(group, box), box, seed))
        losses += found
        group_seed = derive_seed(*(loss.seed for loss in found))
        side = max(TILE, 4 * int(depths[block.slices][groups[block.slices] == group].max()))
        for tile in box.tiles(side, side):
            part = Box.sized(*cv2.boundingRect(region(group, tile).view(np.uint8))).moved(tile.left, tile.top)
            if part.area:
                inside = _cells_of(part).slices
                depth = int(depths[inside][groups[inside] == group].max())
                row, column = (tile.top - box.top) // side, (tile.left - box.left) // side
                window = part.grown(20 + 2 * depth) & mask.box
                jobs.append(Job(part, partial(region, group, part), window, group_seed, 2 * (row % 2) + column % 2))
    return sorted(losses, key=lambda loss: (loss.y, loss.x)), sorted(jobs, key=lambda job: job.box.top)


def _losses(lost: np.ndarray, box: Box, seed: int) -> Iterator[Loss]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(lost.view(np.uint8))
    for label, (left, top, width, height, area) in enumerate(stats[1:].tolist(), 1):
        x, y = box.left + left + int((labels[top, left : left + width] == label).argmax()), box.top + top
        yield Loss(x, y, Box.sized(box.left + left, y, width, height), area, derive_seed(seed, x, y))


def _cells_of(box: Box) -> Box:
    return Box(box.left // CELL, box.top // CELL, -(-box.right // CELL), -(-box.bottom // CELL))


def _pixels_of(block: Box) -> Box:
    return Box(*(CELL * side for side in block))
