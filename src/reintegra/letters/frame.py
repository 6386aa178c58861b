"""A crop as the networks see it."""

import cv2
import numpy as np

from reintegra.images import Box

SIZE = 32
CHANNELS = 4
BODY = 20  # pages are scaled so that an ordinary letter is about this many pixels tall


def resized(values: np.ndarray, shape: tuple[int, ...] = (SIZE, SIZE)) -> np.ndarray:
    shrinking = values.shape[0] * values.shape[1] > shape[0] * shape[1]
    return cv2.resize(
        values.astype(np.float32, copy=False),
        shape[1::-1],
        interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR,
    )


def scaled(ink: np.ndarray, lost: np.ndarray, shape: tuple[int, int] = (SIZE, SIZE)) -> tuple[np.ndarray, np.ndarray]:
    """Ink and mask at another size. Each cell's ink is the mean over its surviving pixels."""
    known = resized(~lost, shape)
    kept = known > 0.5
    return kept * resized(np.where(lost, 0, ink), shape) / np.maximum(known, 0.5), ~kept


def frame(ink: np.ndarray, lost: np.ndarray, line: tuple[float, float] | None, aspect: float) -> np.ndarray:
    """The default model's input, (4, SIZE, SIZE): ink, loss, the line, and the log of width over height.

    The crop is stretched to the square, which spends every cell on it. The line is +1 between its rows
    and -1 beyond them, or 0 throughout when it is not known.
    """
    planes = np.zeros((CHANNELS, SIZE, SIZE), np.float32)
    planes[0], planes[1] = scaled(ink, lost)
    if line is not None:
        top, bottom = np.multiply(line, SIZE / len(ink))
        rows = np.arange(SIZE)[:, None] + 0.5
        planes[2] = np.clip(np.minimum(rows - top, bottom - rows) / 2, -1, 1)
    planes[3] = np.clip(np.log(aspect), -1.5, 1.5)
    return planes


def letterbox(shape: tuple[int, ...]) -> Box:
    """Where a crop goes in the paper's square: scaled to fit, with its aspect kept, and centred."""
    height, width = (max(1, round(extent * SIZE / max(shape[:2]))) for extent in shape[:2])
    return Box.sized((SIZE - width) // 2, (SIZE - height) // 2, width, height)


def letterboxed(ink: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paper's input. Its margins count as known and blank."""
    box = letterbox(ink.shape)
    square, missing = np.zeros((SIZE, SIZE), np.float32), np.zeros((SIZE, SIZE), bool)
    square[box.slices], missing[box.slices] = scaled(ink, lost, box.shape)
    return square, missing
