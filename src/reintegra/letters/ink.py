"""Telling ink from its support, with no threshold set by hand. Ink is float32: 0 is blank, 1 is solid."""

from dataclasses import dataclass

import cv2
import numpy as np

from reintegra.images import Picture

FAINTEST = 0.12  # the least contrast that counts as ink, as a share of the lighter tone


def tones(picture: Picture, samples: np.ndarray) -> np.ndarray:
    """(H, W) float32 brightness. Red counts most: skin, stains and cracks are light in it, and ink is not."""
    if picture.metadata.space in ("CMYK", "Lab"):
        values = picture.to_srgb(samples) / np.float32(255)
    else:
        values = picture.to_values(samples)
    brightness = values[..., 0] if picture.colours == 1 else values[..., :3] @ np.array([0.8, 0.2, 0], np.float32)
    if picture.has_alpha:  # as shown on white, so that a tracing on a clear layer is ink on a blank ground
        brightness = 1 - (1 - brightness) * picture.to_values(samples)[..., picture.colours]
    return np.ascontiguousarray(brightness)


def otsu(values: np.ndarray) -> float:
    low, high = float(values.min()), float(values.max())
    levels = ((values - low) * (255 / max(high - low, 1e-30))).astype(np.uint8).reshape(1, -1)
    return low + (cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 1) * (high - low) / 255


def sharpen(ink: np.ndarray) -> np.ndarray:
    """Flatten the skin's mottling and the ink's, and keep the soft edge between them."""
    return np.clip(2 * ink - 0.5, 0, 1)


@dataclass(frozen=True)
class Split:
    """A crop's surviving pixels, parted into a dark and a light class."""

    darkness: np.ndarray  # (H, W): 0 at the light class's tone and 1 at the dark's
    dark: np.ndarray  # (H, W) bool: pixels typical of each class, to take colours from
    light: np.ndarray


def split_crop(brightness: np.ndarray, lost: np.ndarray) -> Split | None:
    """None if what survives is all of one tone, noise aside."""
    if (sigma := min(lost.shape) / 64) > 0.6:  # grain much finer than a stroke is not ink
        blurred, weight = (cv2.GaussianBlur(each * ~lost, (0, 0), sigma) for each in (brightness, np.float32(1)))
        brightness = blurred / np.maximum(weight, 1e-3)
    known = brightness[~lost]
    threshold = otsu(known)
    below, above = known[known < threshold], known[known >= threshold]
    if not below.size or not above.size:
        return None
    dark, light = np.quantile(below, 0.4, method="lower"), np.quantile(above, 0.6, method="higher")
    if light - dark < FAINTEST * max(abs(light), abs(dark)):
        return None
    darkness = np.where(lost, 0, (light - brightness) / (light - dark)).astype(np.float32)
    return Split(darkness, ~lost & (darkness > 0.8), ~lost & (darkness < 0.2))


def page_ink(brightness: np.ndarray) -> tuple[np.ndarray, float]:
    """The dark writing of a page, under uneven light and stains, and the height of an ordinary letter."""
    height = max(12, min(brightness.shape) / 40)
    for _ in range(2):  # the first pass only measures the letters
        ink = _ink_at(brightness, height)
        _, blots, stats, _ = cv2.connectedComponentsWithStats((ink > 0.5).astype(np.uint8))
        heights, areas = stats[:, cv2.CC_STAT_HEIGHT], stats[:, cv2.CC_STAT_AREA]
        if len(stats) > 1:  # weighted by area against specks; a low quantile, because tall letters join blots
            height = max(8, float(np.quantile(heights[1:], 0.3, weights=areas[1:], method="inverted_cdf")))
    writing = areas > (height / 5) ** 2
    writing[0] = False
    return ink * cv2.dilate(writing[np.asarray(blots, np.int32)].astype(np.uint8), np.ones((3, 3), np.uint8)), height


def _ink_at(brightness: np.ndarray, height: float) -> np.ndarray:
    def square(letters: float) -> np.ndarray:
        return np.ones((int(letters * height) | 1,) * 2, np.uint8)

    smooth = cv2.GaussianBlur(brightness, (0, 0), height / 32)
    support = cv2.blur(cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, square(0.6)), square(0.2).shape)
    darkness = np.clip(1 - smooth / np.maximum(support, 1e-6), 0, 1)
    threshold = max(otsu(darkness), FAINTEST)
    bare = (darkness < threshold).astype(np.float32)
    blank = cv2.blur(darkness * bare, square(2).shape) / (cv2.blur(bare, square(2).shape) + 1e-6)
    solid = 0.9 * cv2.blur(cv2.dilate(darkness, square(1.2)), square(1.2).shape)
    return sharpen((darkness - blank) / (np.maximum(solid, 1.7 * threshold) - blank))
