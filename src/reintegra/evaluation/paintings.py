"""The paintings paper's tasks, and losses of many sizes in full-size paintings."""

import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from reintegra.errors import ReintegraError
from reintegra.evaluation.peers import find_method
from reintegra.images import Box, find_images, open_picture
from reintegra.models import ModelLike
from reintegra.noise import fractal_noise
from reintegra.paintings.tasks import TASKS

Rows = list[dict[str, Any]]
SIZE_CLASSES = {"5-20 px": (5, 20), "20-60 px": (20, 60), "60-200 px": (60, 200), "200-600 px": (200, 600)}


def images_in(folder: Path) -> list[Path]:
    if paths := find_images(folder):
        return paths
    raise ReintegraError(f"{folder}: holds no image")


def rgb(path: Path) -> np.ndarray:
    picture = open_picture(path)
    return picture.to_srgb(picture.pixels.read(picture.box))


def _square(path: Path, size: int) -> np.ndarray:
    """The middle of the picture, scaled bilinearly as in the paper."""
    return np.asarray(ImageOps.fit(Image.fromarray(rgb(path)), (size, size), Image.Resampling.BILINEAR))


def paper_task(folder: Path, task: str, size: int, methods: Sequence[str], model: ModelLike, with_dino: bool) -> Rows:
    """RMSE is per image, on 0 to 255, then averaged. PSNR is that of the averaged RMSE, as in the paper."""
    if task not in TASKS:
        raise ReintegraError(f"{task}: no such task; choose from {', '.join(TASKS)}")
    if with_dino:
        from reintegra.evaluation import dino
    fills = {name: find_method(name, model) for name in methods}
    figures: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in methods}
    for index, path in enumerate(images_in(folder)):
        truth, lost = _square(path, size), TASKS[task](size, np.random.default_rng(index))
        reference = dino.tokens(truth) if with_dino else None
        for name, method in fills.items():
            start = time.perf_counter()
            filled = method(truth, lost)
            figures[name]["seconds"].append(time.perf_counter() - start)
            squared = np.square(filled - truth.astype(np.float64))
            figures[name]["hole"].append(np.sqrt(squared[lost].mean()))
            figures[name]["whole"].append(np.sqrt(squared.mean()))
            if reference is not None:
                figures[name]["dino"].append(dino.distance(dino.tokens(filled), reference, lost))
    rows = []
    for name, each in figures.items():
        row: dict[str, Any] = {"method": name}
        for extent in ("hole", "whole"):
            rmse = float(np.mean(each[extent]))
            row |= {f"{extent} RMSE": rmse, f"{extent} PSNR": float(20 * np.log10(255 / max(rmse, 1e-3)))}
        row |= {"DINO distance": float(np.mean(each["dino"]))} if with_dino else {}
        rows.append(row | {"seconds": float(np.median(each["seconds"]))})
    return rows


def ragged_loss(side: int, width: float, rng: np.random.Generator) -> np.ndarray:
    """A flake about `width` pixels across, in the middle of a square."""
    y, x = np.arange(side)[:, None] - side / 2, np.arange(side) - side / 2
    angle, stretch = rng.uniform(0, np.pi), rng.uniform(1, 1.4)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return (
        np.hypot(along / stretch, across) / (width / 2) + 0.15 * fractal_noise((side, side), max(9, width / 2), rng) < 1
    )


def fine_detail(image: np.ndarray, lost: np.ndarray) -> float:
    """The mean square of the finest band (the image less its 1 px Gaussian blur) over the loss."""
    grey = image.mean(2, np.float32)
    return float(np.square(grey - cv2.GaussianBlur(grey, (0, 0), 1))[lost].mean())


def full_size(folder: Path, methods: Sequence[str], model: ModelLike, per_class: int) -> Rows:
    """Each method fills the same full-resolution crops; DINO sees a square twice as wide as the loss.

    Detail is the fill's fine-detail energy over the truth's, as a geometric mean over the losses.
    """
    from reintegra.evaluation import dino

    fills = {name: find_method(name, model) for name in methods}
    figures: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
    for index, path in enumerate(images_in(folder)):
        painting, rng = rgb(path), np.random.default_rng(index)
        for label, (narrowest, widest) in SIZE_CLASSES.items():
            for width in np.geomspace(narrowest, widest, per_class):
                side = min(max(192, int(2.5 * width)), *painting.shape[:2])
                top, left = (int(rng.integers(extent - side + 1)) for extent in painting.shape[:2])
                truth, lost = painting[top : top + side, left : left + side], ragged_loss(side, width, rng)
                view = (Box.sized(side // 2, side // 2, 0, 0).grown(max(28, int(width))) & Box.of(lost.shape)).slices
                reference = dino.tokens(truth[view])
                for name, method in fills.items():
                    start = time.perf_counter()
                    filled = method(truth, lost)
                    seconds = time.perf_counter() - start
                    ratio = (fine_detail(filled, lost) + 1e-3) / (fine_detail(truth, lost) + 1e-3)
                    distance = dino.distance(dino.tokens(filled[view]), reference, lost[view])
                    figures[label, name].append((distance, np.log(ratio), seconds))
    means = {key: np.mean(values, 0).tolist() for key, values in figures.items()}
    return [
        {
            "loss": label,
            "method": name,
            "DINO distance": distance,
            "detail": float(np.exp(log_ratio)),
            "seconds": seconds,
        }
        for (label, name), (distance, log_ratio, seconds) in means.items()
    ]
