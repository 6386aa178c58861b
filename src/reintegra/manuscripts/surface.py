"""What each pixel of a photograph shows: ink, blank support, or nothing that is evidence."""

from dataclasses import dataclass

import cv2
import numpy as np

from reintegra.images import Picture
from reintegra.images.colour import to_srgb
from reintegra.manuscripts.tiles import run_tiled
from reintegra.models import Model

LETTER = 24  # the height of letter, in pixels, at which the segmenter sees best
FIRST_LOOK = 500_000  # pixels
LARGEST_LOOK = 40_000_000
SURE_SUPPORT = 2.0  # the least mean logit of a piece of skin
SUPPORT, INK, FLAKED, SIZE = range(4)


@dataclass(frozen=True)
class Surface:
    """At the photograph's size."""

    darkness: np.ndarray  # (H, W) uint8: how sure the ink is
    support: np.ndarray  # (H, W) bool
    lost: np.ndarray
    letter: float  # the height of an ordinary letter, in pixels


def photograph_of(picture: Picture, lost: np.ndarray | None = None) -> np.ndarray:
    """8-bit sRGB. A dim or out-of-range exposure is brought up or down first, and transparency shows white."""
    samples, colours = picture.pixels.read(picture.box), picture.colours
    step = max(1, int((picture.box.area / FIRST_LOOK) ** 0.5))
    some = np.nan_to_num(picture.to_values(samples[::step, ::step])[..., :colours], posinf=0)
    brightest = np.quantile(some if lost is None else some * ~lost[::step, ::step, None], 0.999)
    gain = (
        0.8 / brightest
        if picture.metadata.space in ("grey", "RGB") and not 0.55 <= brightest <= 1 and brightest > 0
        else 1
    )
    if samples.dtype == np.uint8 and gain == 1 and picture.metadata.space == "RGB" and not picture.metadata.icc:
        photograph = samples[..., :3].copy()
    else:
        bands = (picture.to_values(samples[band.slices])[..., :colours] for band in picture.box.bands())
        photograph = np.concatenate([to_srgb(band * np.float32(gain), picture.metadata) for band in bands])
    if picture.has_alpha:
        photograph[samples[..., colours] < picture.peak / 2] = 255
    return photograph


def segment(photograph: np.ndarray, model: Model, ink: np.ndarray | None, lost: np.ndarray | None) -> Surface:
    """A mask that is given takes the place of the network's."""
    if lost is not None and lost.any():  # what lost pixels hold must not matter
        photograph = photograph.copy()
        photograph[lost] = 0 if lost.all() else np.median(photograph[~lost][::17], 0)
    if ink is None and _is_print(photograph):
        ink, lost = photograph[..., 1] < 128, np.zeros(photograph.shape[:2], bool) if lost is None else lost
    drawn = photograph if ink is None else np.where(ink, np.uint8(40), np.uint8(190))[..., None].repeat(3, 2)
    scale = _scale(drawn, model)
    output = _look(photograph, scale, model)
    letter = LETTER / scale * (np.exp(_size(output)[0]) if ink is None else 1)

    _drop_doubtful(output[SUPPORT], least_area=LETTER**2, least_mean=SURE_SUPPORT)
    _drop_doubtful(output[FLAKED], least_area=LETTER**2 / 16, least_mean=0)
    support, darkness, flaked = (_enlarged(output[each], photograph.shape) for each in (SUPPORT, INK, FLAKED))
    support = support > 127
    if ink is not None:
        darkness = ink.view(np.uint8) * np.uint8(255)
        support |= ink
    if lost is None:
        lost = ~support | (flaked > 127) & (darkness < 128)
    else:
        support = ~lost
    return Surface(darkness * ~lost, support, lost, float(letter))


def _look(photograph: np.ndarray, scale: float, model: Model) -> np.ndarray:
    size = [max(1, round(extent * scale)) for extent in photograph.shape[1::-1]]
    while photograph.shape[1] > 3 * size[0] and min(photograph.shape[:2]) > 1:  # halving is much the quickest step
        even = photograph[: len(photograph) // 2 * 2, : photograph.shape[1] // 2 * 2]
        photograph = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    small = cv2.resize(photograph, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    return run_tiled(model, "segment", small.transpose(2, 0, 1) * np.float32(1 / 255), stride=1, multiple=16)


def _size(output: np.ndarray) -> tuple[float, float]:
    """The log of how much larger than LETTER the writing is, and the share of the picture that is surely ink."""
    sure = (output[INK] > 1) & (output[SUPPORT] > 0)
    return (float(np.median(output[SIZE][sure])), float(sure.mean())) if sure.any() else (0, 0)


def _scale(photograph: np.ndarray, model: Model) -> float:
    """Of three looks, start from the one that sees most ink; then go by the size that the segmenter reports."""
    area = photograph.shape[0] * photograph.shape[1]
    first, most = min(1.5, (FIRST_LOOK / area) ** 0.5), min(3, (LARGEST_LOOK / area) ** 0.5)
    looks = {scale: _size(_look(photograph, scale, model)) for scale in (first / 2.2, first, first / 5)}
    scale = max(looks, key=lambda scale: looks[scale][1])
    size = looks[scale][0]
    for _ in range(3):
        scale = float(np.clip(scale * np.exp(-size), first / 12, most))
        if abs(size) < 0.3 or area * scale**2 > 4 * FIRST_LOOK:
            break
        size = _size(_look(photograph, scale, model))[0]
    return scale


def _drop_doubtful(logits: np.ndarray, least_area: float, least_mean: float) -> None:
    """Turn down the patches that are small, or of which the network is unsure, as on a ruler."""
    marked = logits > 0
    parts = np.asarray(cv2.connectedComponents(marked.view(np.uint8))[1], np.int32)[marked]
    areas, totals = np.bincount(parts), np.bincount(parts, logits[marked])
    kept = (areas >= min(least_area, logits.size / 4)) & (totals >= least_mean * areas)
    logits[marked] = np.where(kept[parts], logits[marked], -1)


def _is_print(photograph: np.ndarray) -> bool:
    """Whether it is already black writing on white, as a facsimile or a binarised image is."""
    tones = photograph[::3, ::3, 1]
    return bool(np.mean((tones < 40) | (tones > 235)) > 0.97 and np.mean(tones < 128) < 0.3)


def _enlarged(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A probability as 0 to 255."""
    levels = (255.5 / (1 + np.exp(-logits.clip(-8, 8)))).astype(np.uint8)
    return cv2.resize(
        levels, shape[1::-1], interpolation=cv2.INTER_LINEAR if len(levels) < shape[0] else cv2.INTER_AREA
    )
