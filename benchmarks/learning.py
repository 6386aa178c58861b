"""Whether `reintegra learn` helps: hole RMSE of the smooth fill, before and after, on paint it did not learn from.

Usage: python benchmarks/learning.py ARTIST_FOLDER_OR_PAINTING...
An artist's even works are learnt and the odd ones measured, on the centre task. A painting gets a grid of 48 px holes.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import reintegra
from reintegra.evaluation.paintings import images_in, paper_task, rgb


def artist(folder: Path, scratch: Path) -> list[float]:
    for index, path in enumerate(images_in(folder)):
        part = scratch / ("measured" if index % 2 else "learnt")
        part.mkdir(exist_ok=True)
        shutil.copy(path, part)
    models = None, reintegra.learn(scratch / "learnt", scratch / "model")
    return [paper_task(scratch / "measured", "centre", 256, ["smooth"], each, False)[0]["hole RMSE"] for each in models]


def painting(path: Path, scratch: Path) -> list[float]:
    image = rgb(path)
    lost = np.logical_and.outer(*(np.arange(extent) % 144 // 48 == 1 for extent in image.shape[:2]))
    models = None, reintegra.learn(image, scratch / "model", mask=lost)
    fills = (reintegra.fill(image, lost, style="smooth", model=each).image for each in models)
    return [np.sqrt(np.square(filled - image.astype(float))[lost].mean()) for filled in fills]


if __name__ == "__main__":
    for source in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            before, after = (artist if source.is_dir() else painting)(source, Path(folder))
        print(f"{source.name}: {before:.2f} before, {after:.2f} after", flush=True)
