"""The eight rotations and reflections, and the paper's rule for choosing one."""

import numpy as np

ORIENTATIONS = 8  # 0 to 3 are quarter turns; 4 to 7 are the same after a horizontal flip


def orient(images: np.ndarray, orientation: int) -> np.ndarray:
    """Turn the last two axes."""
    return np.rot90(images[..., ::-1] if orientation >= 4 else images, orientation % 4, (-2, -1))


def upright(images: np.ndarray, orientation: int) -> np.ndarray:
    """Undo `orient`. Each reflection undoes itself."""
    return orient(images, orientation if orientation >= 4 else -orientation % 4)


def choose_orientation(lost: np.ndarray) -> int:
    """The one that brings the surviving area's centre of mass to cy <= cx <= n/2, so that it is seen first."""
    for orientation in range(ORIENTATIONS):
        rows, columns = np.nonzero(~orient(lost, orientation))
        if rows.sum() <= columns.sum() <= len(columns) * (len(lost) - 1) / 2:
            return orientation
    raise AssertionError("the eight triangles cover the square")
