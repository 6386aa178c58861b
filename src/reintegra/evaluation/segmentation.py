"""The segmenter against labelled fragments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import open_mask, open_picture
from reintegra.manuscripts.surface import photograph_of, segment
from reintegra.models import ModelLike, load_model
from reintegra.scrolls.collection import Collection


def measure(data: Path, models: Sequence[ModelLike]) -> list[dict[str, Any]]:
    """Each fragment is segmented by the first of `models` that never trained on it."""
    loaded, counts = [load_model(model, "segmentation") for model in models], {}
    for name, (photograph, *masks) in Collection(data).fragments().items():
        unseen = [
            model
            for model in loaded
            if all(not stage["fragments"] or name in stage["without"] for stage in model.card.recipe)
        ]
        if not unseen:
            raise ReintegraError(f"{photograph}: every model given was trained on it")
        picture = open_picture(photograph)
        surface = segment(photograph_of(picture), unseen[0], None, None)
        pairs = zip((surface.darkness > 127, surface.support), masks, strict=True)
        counts[name] = np.array([_overlap(found, open_mask(path, picture).array()) for found, path in pairs])
    if not counts:
        raise ReintegraError(f"{data / 'qsd'}: has no NAME_ink.png")
    rows = [_scores(name, each) for name, each in counts.items()]
    inked = [row["ink F1"] for row in rows if "ink F1" in row]
    mean = {"fragment": "mean over those with ink", "ink F1": float(np.mean(inked))}
    return [*rows, _scores("pooled over pixels", np.sum(list(counts.values()), 0)), mean]


def _overlap(found: np.ndarray, truth: np.ndarray) -> list[int]:
    return [int(np.count_nonzero(each)) for each in (found & truth, found, truth)]


def _scores(name: str, counts: np.ndarray) -> dict[str, Any]:
    (ink, inked, true_ink), (skin, found, true_skin) = counts.tolist()
    row = {"fragment": name, "parchment IoU": skin / (found + true_skin - skin), "ink found": inked}
    return row | ({"ink F1": 2 * ink / (inked + true_ink)} if true_ink else {})
