"""DINO distance: how unlike two pictures look to DINOv2. It is a yardstick; nothing is trained on it."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

SIDE, TOKENS = 224, 16
MEAN, SPREAD = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


@cache
def _network() -> Any:
    from transformers import AutoModel, logging

    logging.disable_progress_bar()
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


@torch.no_grad()
def tokens(image: np.ndarray) -> np.ndarray:
    """The unit-length, last-layer patch tokens of an 8-bit RGB image, (16, 16, D)."""
    planes = torch.from_numpy((image / np.float32(255) - MEAN) / SPREAD).permute(2, 0, 1)[None]
    planes = functional.interpolate(planes, (SIDE, SIDE), mode="bilinear", antialias=True)
    hidden = _network()(planes).last_hidden_state[0, 1:]
    return functional.normalize(hidden, dim=1).numpy().reshape(TOKENS, TOKENS, -1)


def distance(first: np.ndarray, second: np.ndarray, lost: np.ndarray) -> float:
    """1 - cosine similarity of two sets of tokens, each token counting by how much of it is lost."""
    weights = cv2.resize(lost.astype(np.float32), (TOKENS, TOKENS), interpolation=cv2.INTER_AREA)
    return float(np.average(1 - (first * second).sum(2), weights=weights))
