"""The demo: Van Gogh's Starry Night (1889, public domain), damaged here, and writing from our own generator."""

import shutil
from pathlib import Path

import cv2
import numpy as np

from reintegra.images import open_picture, save_picture
from reintegra.letters.complete import complete
from reintegra.letters.completion import Completion
from reintegra.manuscripts.read import read
from reintegra.noise import fractal_noise
from reintegra.paintings.verbs import fill
from reintegra.sheets import lay_out

HERE = Path(__file__).parent
GESSO = (232, 224, 205)


def damaged_painting() -> tuple[np.ndarray, np.ndarray]:
    """The painting with flakes and a tear, and their mask."""
    image, rng = open_picture(HERE / "starry_night.jpg").array().copy(), np.random.default_rng(4)
    lost = (fractal_noise(image.shape, 60, rng) > 1.55) | (fractal_noise(image.shape, 16, rng) > 2.4)
    y, x = np.ogrid[: len(image), : image.shape[1]]
    lost |= np.abs(x - 620 + 0.55 * y + 7 * fractal_noise(image.shape, 50, rng)) < 4
    image[lost] = GESSO
    return image, lost


def run_demo(folder: Path) -> tuple[dict[str, Path], Completion]:
    """Write the samples, their results and a sheet for each. Returns the sheets and the letter's readings."""
    image, lost = damaged_painting()
    mask = lost.view(np.uint8) * np.uint8(255)
    save_picture(folder / "damaged.png", image)
    save_picture(folder / "mask.png", mask)
    result = fill(folder / "damaged.png", folder / "mask.png")
    result.save(folder / "restored.png", report=True)
    panels = [(image, "Before"), (cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB), "Mask"), (result.image, "After")]
    save_picture(folder / "painting.png", lay_out([panels]))

    for name in ("letter.png", "letter-mask.png", "fragment.jpg"):
        shutil.copyfile(HERE / name, folder / name)
    completion = complete(folder / "letter.png", folder / "letter-mask.png")
    return {
        "painting": folder / "painting.png",
        "letter": completion.save(folder / "letter")["sheet"],
        "fragment": read(folder / "fragment.jpg").save(folder / "fragment")["report"],
    }, completion
