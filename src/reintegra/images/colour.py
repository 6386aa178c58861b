"""Converting to sRGB for display. Saved pictures never pass through here."""

import contextlib
import io
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from reintegra.images.picture import Metadata

MODES = {"grey": "L", "RGB": "RGB", "CMYK": "CMYK"}


def to_srgb(values: np.ndarray, metadata: Metadata) -> np.ndarray:
    """`values` is (H, W, colour channels) float32, 0 to 1."""
    values = np.nan_to_num(values).clip(0, 1)
    if metadata.space == "Lab":
        lab = values * np.array([100, 255, 255], np.float32) - np.array([0, 128, 128], np.float32)
        return (cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * 255).round().astype(np.uint8)
    mode = MODES[metadata.space]
    image = Image.frombytes(mode, values.shape[1::-1], (values * 255).round().astype(np.uint8).tobytes())
    transform = _transform(metadata.icc, mode) if metadata.icc else None
    return np.asarray(transform.apply(image) if transform else image.convert("RGB"))


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    with contextlib.suppress(ImageCms.PyCMSError):  # like a browser, show it without a profile that is broken
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
