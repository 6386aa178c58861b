"""Warm times, side by side in one run."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from reintegra.errors import ReintegraError
from reintegra.evaluation.paintings import Rows, rgb
from reintegra.evaluation.peers import find_method
from reintegra.images import Box
from reintegra.letters.complete import complete
from reintegra.letters.frame import SIZE
from reintegra.letters.sampler import Sampler
from reintegra.letters.wiring import Wiring
from reintegra.paintings.tasks import centre
from reintegra.samples import HERE
from reintegra.training.letters.pixelcnn import PixelCNN

SAMPLES = 20


def _seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def fills(path: Path) -> Rows:
    """A centre hole half as wide as the crop."""
    painting, rows = rgb(path), []
    if min(painting.shape[:2]) < 1024:
        raise ReintegraError(f"{path}: is under 1,024 pixels a side")
    for size in (256, 512, 1024):
        crop = Box.sized(painting.shape[1] // 2, painting.shape[0] // 2, 0, 0).grown(size // 2)
        inputs = painting[crop.slices], centre(size, np.random.default_rng())
        peer = _seconds(partial(find_method("patchmatch"), *inputs), 3 if size < 1024 else 1)
        for style in ("smooth", "imitative"):
            ours = _seconds(partial(find_method(style), *inputs), 9)
            rows.append(
                {
                    "size": size,
                    "style": style,
                    "seconds": ours,
                    "PyPatchMatch": peer,
                    "times faster": peer / ours,
                }
            )
    return rows


def letters() -> Rows:
    """The paper's loop is one full pass for each of 1,024 pixels. Five are timed, and their median multiplied."""
    rng, network = np.random.default_rng(0), PixelCNN(Wiring()).eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    sampler = Sampler(network.wiring, {name: value.numpy() for name, value in network.state_dict().items()})
    lost = np.tile(np.arange(SIZE)[:, None] >= SIZE // 2, SIZE)

    def cached() -> np.ndarray:
        drawn = sampler.sample(-np.ones(lost.shape), lost, np.zeros((SAMPLES, SIZE, SIZE, 0)), rng)
        return drawn.log_likelihood(np.ones_like(lost))

    default = _seconds(lambda: complete(HERE / "letter.png", HERE / "letter-mask.png").samples, 15)
    ours = _seconds(cached, 5)
    with torch.inference_mode():
        loop = SIZE * SIZE * _seconds(partial(network, torch.zeros(SAMPLES, SIZE, SIZE)), 5)
    return [
        {
            "work": "20 completions at the paper's size",
            "seconds": ours,
            "the paper's loop": loop,
            "times faster": loop / ours,
        },
        {"work": "the default model's readings and 20 completions", "seconds": default},
    ]
