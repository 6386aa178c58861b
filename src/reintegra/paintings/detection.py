"""`detect`: proposing a mask. Nothing calls it on the user's behalf."""

from collections.abc import Sequence

import cv2
import numpy as np

from reintegra.errors import ReintegraError, check_number
from reintegra.images import Box, ImageLike, Picture, Region, open_picture
from reintegra.models import Model, ModelLike, load_model
from reintegra.paintings.engine import Progress
from reintegra.threads import in_parallel

KINDS = ("losses", "scratches", "cracks")
TILE, CONTEXT = 512, 48
SHORTEST_CRACK = 20  # pixels
SAMPLE_RADIUS = 7


def detect(
    image: ImageLike,
    *,
    kinds: Sequence[str] = ("losses", "scratches"),
    like: Sequence[tuple[int, int]] = (),
    threshold: float = 0.5,
    model: ModelLike = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Propose damage, as an (H, W) bool mask. `kinds` are any of "losses", "scratches" and "cracks".

    `like` gives points (x, y) on bare ground or putty; "losses" then means whatever looks like them.
    A lower `threshold`, between 0 and 1, marks more. `progress` is told the share done.
    """
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    if not kinds or set(kinds) - set(KINDS):
        raise ReintegraError(f"kinds: expected some of {', '.join(KINDS)}, not {kinds!r}")
    picture, network = open_picture(image), load_model(model, "detection")
    samples = [_sample(picture, point) for point in np.reshape(like, (-1, 2)).tolist()]
    sought = [KINDS.index(kind) for kind in kinds if not (samples and kind == "losses")]
    level = _level(threshold)

    def mark(tile: Box) -> np.ndarray:
        window = tile.grown(CONTEXT) & picture.box
        rgb = _rgb(picture, window)
        found = np.zeros(window.shape, bool)
        if sought:
            found |= (_logits(rgb, network)[sought] > level).any(0)
        if "cracks" in kinds:
            found |= _dark_lines(rgb, 0.2 * threshold)
        for mean, precision in samples:
            found |= _resembles(rgb, mean, precision, level)
        return found[tile.within(window)]

    mask, tiles = np.empty(picture.box.shape, bool), list(picture.box.tiles(TILE, TILE))
    for done, (tile, found) in enumerate(zip(tiles, in_parallel(mark, tiles), strict=True), 1):
        mask[tile.slices] = found
        if progress:
            progress(done / len(tiles))
    return mask


def similar_area(
    picture: Picture, point: tuple[int, int], *, threshold: float = 0.5, progress: Progress | None = None
) -> Region:
    """What `detect` would find `like` this point, but only as far as it is joined to the point."""
    level, sample = _level(threshold), _sample(picture, list(point))

    def mark(tile: Box) -> np.ndarray:
        window = tile.grown(SAMPLE_RADIUS) & picture.box
        return _resembles(_rgb(picture, window), *sample, level)[tile.within(window)]

    def draw(box: Box) -> np.ndarray:
        found, tiles = np.empty(box.shape, bool), list(box.tiles(TILE, TILE))
        for done, (tile, part) in enumerate(zip(tiles, in_parallel(mark, tiles), strict=True), 1):
            found[tile.within(box)] = part
            if progress:
                progress(done / len(tiles) * box.area / picture.box.area)
        return found

    return Region.connected(draw, picture.box, *point)


def _level(threshold: float) -> float:
    check_number("threshold", threshold, 0.01, 0.99, whole=False)
    return np.log(threshold / (1 - threshold))


def _rgb(picture: Picture, box: Box) -> np.ndarray:
    return picture.to_srgb(picture.pixels.read(box)) / np.float32(255)


def _logits(rgb: np.ndarray, network: Model) -> np.ndarray:
    height, width = rgb.shape[:2]
    planes = np.pad(rgb.transpose(2, 0, 1), ((0, 0), (0, -height % 8), (0, -width % 8)), "symmetric")
    return network.run("detect", planes[None])[0][0, :, :height, :width]


def _dark_lines(rgb: np.ndarray, contrast: float) -> np.ndarray:
    """Long, thin valleys. The network knows a crack by its pattern, and misses the faintest and the widest."""
    tone = np.log(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + np.float32(0.05))
    sunken = cv2.morphologyEx(tone, cv2.MORPH_BLACKHAT, np.ones((11, 11), np.uint8))  # zero beside a mere edge
    valleys = np.zeros(tone.shape, bool)
    for sigma in (0.6, 1, 2):
        smooth = cv2.GaussianBlur(tone, (0, 0), sigma)
        xx, yy, xy = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=sigma**2 / 4) for order in ((2, 0), (0, 2), (1, 1)))
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        depth = mean + spread - np.abs(mean - spread)  # curved across, and level along
        valleys |= (depth > max(contrast / 8, 5 * float(np.median(np.abs(depth))))) & (sunken > depth)
    _, lines, stats, _ = cv2.connectedComponentsWithStats(valleys.view(np.uint8))
    long = stats[:, 2:4].max(1) >= SHORTEST_CRACK
    return valleys & long[np.asarray(lines, np.int32)]


def _lab(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.GaussianBlur(rgb, (0, 0), 0.8), cv2.COLOR_RGB2Lab)


def _sample(picture: Picture, point: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The colour at a point, and the inverse of its covariance there."""
    spot = Box.sized(point[0], point[1], 1, 1)
    if not (spot & picture.box).area:
        raise ReintegraError(f"{picture.name}: the point {point[0]},{point[1]} is outside it")
    window = spot.grown(SAMPLE_RADIUS) & picture.box
    lab = _lab(_rgb(picture, window))
    colours = lab.reshape(-1, 3)
    colours = colours[np.linalg.norm(colours - lab[spot.within(window)][0], axis=1) < 10]  # not the paint beside it
    # Across a picture, lighting changes one material's lightness more than its hue.
    return colours.mean(0), np.linalg.inv(np.cov(colours.T, bias=True) + np.diag([2.2, 0.9, 1.1]) ** 2)


def _resembles(rgb: np.ndarray, mean: np.ndarray, precision: np.ndarray, level: float) -> np.ndarray:
    offset, spread = _lab(rgb) - mean, 4 - level / 2
    near = (np.einsum("yxi,yxi->yx", offset @ precision.astype(np.float32), offset) < spread**2).view(np.uint8)
    # Drop the slivers where two paints blend through this colour, and take in the rim that the blur left out.
    return cv2.dilate(cv2.medianBlur(near, 5), np.ones((3, 3), np.uint8)).view(bool)
