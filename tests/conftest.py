import subprocess
import sys

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from reintegra.samples import HERE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def painting():
    return np.asarray(Image.open(HERE / "starry_night.jpg"))


@pytest.fixture
def detail(painting):
    return painting[200:296, 300:420].copy()


@pytest.fixture
def hole():
    lost = np.zeros((96, 120), bool)
    lost[20:44, 30:62] = True
    return lost


@pytest.fixture
def letter():
    """The bundled broken letter and its mask."""
    return np.array(Image.open(HERE / "letter.png")), np.array(Image.open(HERE / "letter-mask.png")) > 0


@pytest.fixture
def cli(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "reintegra", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run
