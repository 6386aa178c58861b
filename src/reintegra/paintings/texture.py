"""Texture from the painting itself: coarse-to-fine patch synthesis, guided by the network's fill.

Plain patch voting washes texture out, because averages are smooth and smooth patches match everything.
So each pixel also carries its grain, the strength of the detail around it (after Newson et al., 2014).
Grain takes part in the match, and after each vote the detail is raised to the grain that was voted for.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from reintegra.images import Box
from reintegra.paintings import patchmatch
from reintegra.paintings.membrane import double, half, membrane
from reintegra.paintings.patchmatch import PATCH
from reintegra.paintings.structure import depth_of, widened

T = dict(
    depth=16,
    stride=3,
    grain=2.0,
    pull=0.7,
    pull_sigma=4.0,
    blur0=1.5,
    power=2.0,
    last_power=4.0,
    passes=3,
    last=1,
    gain=2.0,
    toll=0.1,
    sweeps=2,
    gsize=5,
    sharp=1.0,
)
FEWEST_SOURCES = 64


@dataclass
class Level:
    guide: np.ndarray  # (H, W, C)
    target: np.ndarray  # (H, W) bool: the pixels to synthesise
    source: np.ndarray  # (H, W) bool: the pixels that may be copied

    def __post_init__(self) -> None:
        self.usable = _whole_patches(self.source)

    def halved(self) -> "Level":
        shares = (half(mask.astype(np.float32)) for mask in (self.target, self.source))
        return Level(
            half(self.guide).reshape(-(-len(self.guide) // 2), -1, self.guide.shape[2]),
            next(shares) > 0,
            next(shares) > 0.6,
        )


@dataclass
class Field:
    """Where each patch of a grid over the target is copied from."""

    rows: np.ndarray
    columns: np.ndarray
    active: np.ndarray
    offsets: np.ndarray

    @classmethod
    def over(cls, target: np.ndarray, coarser: "Field | None") -> "Field":
        box = Box.sized(*cv2.boundingRect(target.view(np.uint8)))
        rows, columns = (
            np.unique(np.arange(start - PATCH + 2, stop, T["stride"]).clip(0, extent - PATCH))
            for start, stop, extent in (
                (box.top, box.bottom, target.shape[0]),
                (box.left, box.right, target.shape[1]),
            )
        )
        active = np.ascontiguousarray(~_whole_patches(~target)[np.ix_(rows, columns)])
        if coarser is None:
            return cls(rows, columns, active, np.zeros((*active.shape, 2), np.int64))
        parents = (
            np.searchsorted(old, new / 2 - PATCH / 4 - T["stride"] / 2).clip(0, len(old) - 1)
            for old, new in ((coarser.rows, rows), (coarser.columns, columns))
        )
        return cls(rows, columns, active, np.ascontiguousarray(2 * coarser.offsets[np.ix_(*parents)]))

    @property
    def grid(self) -> tuple[np.ndarray, ...]:
        return self.rows, self.columns, self.active, self.offsets

    @property
    def box(self) -> Box:
        return Box(
            *map(int, (self.columns[0], self.rows[0], self.columns[-1] + PATCH, self.rows[-1] + PATCH))
        )


def synthesise(
    guide: np.ndarray, target: np.ndarray, source: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Texture the `target` pixels of (H, W, C) `guide`. Where no whole patch of `source` is in reach, keep it."""
    levels = [Level(guide, target, source)]
    if not levels[0].usable.any():
        return guide
    depth = float(depth_of(target).max())
    while (
        depth > T["depth"] * 2 ** (len(levels) - 1)
        and (smaller := levels[-1].halved()).usable.sum() >= FEWEST_SOURCES
    ):
        levels.append(smaller)
    field, image = None, None
    for level in reversed(levels):
        field, image = _refine(level, field, image, rng, finest=level is levels[0])
    assert image is not None
    return image


def _refine(
    level: Level,
    coarser: Field | None,
    previous: np.ndarray | None,
    rng: np.random.Generator,
    *,
    finest: bool,
) -> tuple[Field, np.ndarray]:
    guide, field = level.guide, Field.over(level.target, coarser)
    box, channels = field.box.slices, guide.shape[2]
    target, usable = level.target[box], np.flatnonzero(level.usable)
    if len(usable) > 2**24:
        usable = usable[:: len(usable) // 2**24 + 1].copy()
    _, grain = _detail(guide)
    if coarser is None:
        grain = membrane(grain[..., None], ~widened(level.target, 2) | level.usable)[..., 0]
    state = cv2.merge([guide, grain])  # (H, W, C + 1)
    centre, spread = (each.ravel() for each in cv2.meanStdDev(_luminance(guide)))
    scale = 36 / (float(spread[0]) + 1e-6)
    mix = np.zeros((4, channels + 2), np.float32)
    for channel in range(channels):
        mix[channel % 3 if channel < 3 and channels >= 3 else slice(3), channel] = scale
    mix[:3, -1] = 128 - mix[:3, :channels] @ guide[::4, ::4].mean((0, 1))
    mix[3, channels] = scale * T["grain"]

    def features(values: np.ndarray) -> np.ndarray:
        return cv2.convertScaleAbs(np.maximum(cv2.transform(values, mix), 0))

    known = features(state)
    toll = level.usable.astype(np.float32)
    radius = max(level.target.shape) // 4 if coarser is None else 4

    def search(image: np.ndarray, sweeps: int, radius: int, guesses: int) -> None:
        patchmatch.search(
            image, image, toll, usable, *field.grid, sweeps, radius, guesses, int(rng.integers(2**62))
        )

    def paint(power: float, last: bool) -> None:
        voted = state[box].copy()
        patchmatch.vote(state, *field.grid, _window(power), field.box.top, field.box.left, voted)
        colours, wanted = np.ascontiguousarray(voted[..., :channels]), voted[..., channels]
        detail, got = _detail(colours)
        colours += detail * (np.clip(wanted / (got + 1e-9), 1, T["gain"]) - 1)[..., None]
        colours += np.float32(T["pull"]) * _blur(
            guide[box] - colours, T["pull_sigma"] * (2 ** getattr(level, "n", 0))
        )
        if last:
            colours += membrane(guide[box] - colours, ~target)
        voted[..., :channels] = colours
        np.copyto(state[box], voted, where=target[..., None])
        known[box] = features(state[box])

    if coarser is None:  # the guide is a blur, so compare it with blurred sources
        search(cv2.GaussianBlur(known, (0, 0), T["blur0"]), 4, radius, 4)
        level.n = 0
    else:
        level.n = coarser.n + 1
        _repair(field, level)
        search_fix = True
    field.n = level.n
    passes = T["last"] if finest and coarser else T["passes"]
    for index in range(passes):
        paint(T["power"], False)
        if T["toll"]:
            toll[:] = level.usable * (1 + T["toll"] * _usage(field, toll.shape))
        search(known, T["sweeps"], radius, 1)
    if finest:
        paint(T["last_power"], True)
    return field, state[..., :channels]


def _repair(field: Field, level: Level) -> None:
    """Move each offset that no longer points at a usable patch to the nearest one that is."""
    places = np.stack(np.meshgrid(field.rows, field.columns, indexing="ij"), -1)
    y, x = np.moveaxis((places + field.offsets).clip(0, np.subtract(level.usable.shape, 1)), -1, 0)
    _, nearest = cv2.distanceTransformWithLabels(
        (~level.usable).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    field.offsets[:] = (
        np.stack(np.divmod(np.flatnonzero(level.usable)[nearest[y, x] - 1], level.usable.shape[1]), -1)
        - places
    )


def _usage(field: Field, shape: tuple[int, ...]) -> np.ndarray:
    """How many times over each part of the source has been copied, beyond the first."""
    i, j = np.nonzero(field.active)
    y, x = field.rows[i] + field.offsets[i, j, 0], field.columns[j] + field.offsets[i, j, 1]
    small = -(-shape[0] // 4), -(-shape[1] // 4)
    counts = np.bincount(y // 4 * small[1] + x // 4, minlength=small[0] * small[1]).reshape(small)
    copies = cv2.blur(counts.astype(np.float32), (3, 3)) * (T["stride"] / 4) ** 2
    return cv2.resize(np.maximum(copies - 1, 0), shape[::-1])


def _whole_patches(mask: np.ndarray) -> np.ndarray:
    """Whether the patch with its top left corner at each pixel lies wholly in `mask`."""
    square = np.ones((PATCH, PATCH), np.uint8)
    return cv2.erode(
        mask.view(np.uint8), square, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    ).view(bool)


def _window(power: float) -> np.ndarray:
    taper = np.sin((np.arange(PATCH) + 0.5) * np.pi / PATCH) ** power
    return np.outer(taper, taper).astype(np.float32)


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    if sigma > 2.5 and min(values.shape[:2]) > 1:
        return double(_blur(half(values), sigma / 2), values.shape)
    return cv2.GaussianBlur(values, (0, 0), sigma).reshape(*values.shape[:2], -1)


def _luminance(values: np.ndarray) -> np.ndarray:
    return cv2.transform(values, np.full((1, values.shape[2]), 1 / values.shape[2], np.float32))


def _detail(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finest band of (H, W, C) `values`, and its local strength, (H, W)."""
    detail = values - cv2.GaussianBlur(values, (5, 5), T["sharp"]).reshape(values.shape)
    return detail, cv2.blur(_luminance(np.abs(detail)), (T["gsize"],) * 2)
