"""Time and peak memory of `reintegra fill` on a huge 16-bit RGB TIFF with 5,000 losses over 2 megapixels.

Usage: python benchmarks/big_file.py PAINTING MEGAPIXELS SCRATCH_FOLDER
The painting is mirrored to size. Losses are ragged, 5 to 600 pixels wide, and the same at every size.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from reintegra.evaluation.paintings import ragged_loss, rgb
from reintegra.images import Box

LOSSES, TILE = 5000, 512


def write_inputs(painting: Path, side: int, folder: Path) -> None:
    image, rng = rgb(painting), np.random.default_rng(0)
    rows, columns = (np.pad(np.arange(extent), (0, side), "symmetric") for extent in image.shape[:2])

    def tiles() -> Iterator[np.ndarray]:
        for tile in Box(0, 0, side, side).tiles(TILE, TILE):
            part = image[rows[tile.slices[0]]][:, columns[tile.slices[1]]]
            yield part * np.uint16(256) + rng.integers(0, 256, part.shape, np.uint16)

    tifffile.imwrite(
        folder / "big.tif", tiles(), shape=(side, side, 3), dtype="uint16", tile=(TILE, TILE), bigtiff=True
    )
    lost, rng = np.zeros((side, side), bool), np.random.default_rng(1)
    for width in 5 + 595 * (np.arange(LOSSES) + 1.0) ** -0.62:
        flake = ragged_loss(int(2.2 * width), width, rng)
        top, left = (rng.random(2) * (side - len(flake))).astype(int)
        lost[top : top + len(flake), left : left + len(flake)] |= flake
    tifffile.imwrite(folder / "big-mask.tif", lost, photometric="minisblack", tile=(TILE, TILE), compression="zlib")


if __name__ == "__main__":
    scratch = Path(sys.argv[3])
    scratch.mkdir(parents=True, exist_ok=True)
    # In a process of its own, so that its memory is not counted in the command's.
    writer = multiprocessing.Process(
        target=write_inputs, args=(Path(sys.argv[1]), int(1000 * float(sys.argv[2]) ** 0.5), scratch)
    )
    writer.start()
    writer.join()
    start = time.perf_counter()
    command = [sys.executable, "-m", "reintegra", "fill", "big.tif", "big-mask.tif", "-o", "filled.tif", "--force"]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=scratch).pid, 0)
    seconds, busy = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{seconds:.0f} s, {busy:.0f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")
    sys.exit(os.waitstatus_to_exitcode(status))
