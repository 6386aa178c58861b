"""Every way of filling that is compared. Each takes 8-bit RGB and a bool mask, and returns 8-bit RGB."""

import logging
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from reintegra.errors import ReintegraError
from reintegra.models import ModelLike, load_model
from reintegra.paintings.membrane import membrane
from reintegra.paintings.structure import one_pass
from reintegra.paintings.styles import STYLES
from reintegra.paintings.verbs import fill

Method = Callable[[np.ndarray, np.ndarray], np.ndarray]


def mean_colour(image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    return np.where(lost[..., None], image[~lost].mean(0).round().astype(np.uint8), image)


def telea(image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    return cv2.inpaint(image, lost.view(np.uint8), 3, cv2.INPAINT_TELEA)


def biharmonic(image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    from skimage.restoration import inpaint_biharmonic

    return (inpaint_biharmonic(image, lost, channel_axis=-1) * 255).round().astype(np.uint8)


def patchmatch(image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    from patchmatch import patch_match

    if not patch_match.patchmatch_available:
        raise ReintegraError("patchmatch: PyPatchMatch is installed but could not load its native library")
    return patch_match.inpaint(np.ascontiguousarray(image), lost.astype(np.uint8), patch_size=3)


def _ours(style: str, model: ModelLike, image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    advice = logging.getLogger(fill.__module__)  # it is about the mask, which here is not the user's
    was, advice.disabled = advice.disabled, True
    try:
        return fill(image, lost, style=style, model=model).image
    finally:
        advice.disabled = was


def _network(model: ModelLike, image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """The network alone, run once at the picture's own size, as in the paper."""
    filled = one_pass(membrane(image / np.float32(255), ~lost), lost, load_model(model, "paintings"))
    return np.where(lost[..., None], (255 * filled).clip(0, 255).round().astype(np.uint8), image)


OURS: dict[str, Callable[..., np.ndarray]] = {style: partial(_ours, style) for style in STYLES} | {"network": _network}
PEERS: dict[str, Method] = {
    "mean": mean_colour,
    "telea": telea,
    "biharmonic": biharmonic,
    "patchmatch": patchmatch,
}


def find_method(name: str, model: ModelLike = None) -> Method:
    """A peer, or one of our styles. No method is shown what the lost pixels held."""
    if name not in PEERS and name not in OURS:
        raise ReintegraError(f"{name}: no such method; choose from {', '.join([*PEERS, *OURS])}")
    method = PEERS.get(name) or partial(OURS[name], model)
    return lambda image, lost: method(image * ~lost[..., None], lost)
