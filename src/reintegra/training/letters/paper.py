"""The letters paper's four variants (Uzan, Dershowitz and Wolf, 2017).

As in the authors' code, gates use concatenated ELU and a sigmoid, and the rate decays by 0.999995.
Unlike it, kernels are stored plainly, without weight normalisation.
"""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from reintegra.errors import ReintegraError
from reintegra.images import find_images, open_picture
from reintegra.letters.frame import SIZE
from reintegra.letters.mixture import quantised
from reintegra.letters.orientation import ORIENTATIONS, orient
from reintegra.letters.paper import VARIANTS, PaperModel
from reintegra.letters.wiring import Wiring
from reintegra.models import Model
from reintegra.scrolls.collection import Collection
from reintegra.scrolls.components import isolated_letters
from reintegra.training.course import Course, Recipe
from reintegra.training.export import load_weights
from reintegra.training.letters.pixelcnn import PixelCNN


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(Recipe):
    variant: str
    orientation: int = 0  # of the fixed variant
    filters: int
    depth: int
    dropout: float

    def course(self, data: Path) -> Course:
        if self.variant not in VARIANTS:
            raise ReintegraError(f"{self.variant}: no such variant; choose from {', '.join(VARIANTS)}")
        return PaperCourse(self, data)


def _split(data: Path) -> list[list[Path]]:
    """Pages to train on and to validate on: a collection's own split, or every eighth page of any folder."""
    if (data / "isaiah").is_dir():
        return [list(Collection(data).columns(split).values()) for split in ("train", "calibrate")]
    pages = find_images(data)
    return [[page for index, page in enumerate(pages) if index % 8], pages[::8]]


class PaperCourse(Course):
    job, architecture = "letters", "pixelcnn"

    def __init__(self, recipe: PaperRecipe, data: Path) -> None:
        super().__init__()
        self.recipe = recipe
        self.wiring = Wiring(
            filters=recipe.filters,
            depth=recipe.depth,
            dropout=recipe.dropout,
            condition=ORIENTATIONS if recipe.variant == "conditional" else 0,
        )
        self.config = {
            "variant": recipe.variant,
            "orientation": recipe.orientation,
            "wiring": asdict(self.wiring),
        }
        count = ORIENTATIONS if recipe.variant == "multi" else 1
        self.network: nn.ModuleList = nn.ModuleList(PixelCNN(self.wiring) for _ in range(count))
        self.letters, self.validation = (
            np.array([letter for page in pages for letter in isolated_letters(open_picture(page))])
            for pages in _split(data)
        )
        if not len(self.letters) or not len(self.validation):
            raise ReintegraError(f"{data}: needs at least two pages with separate letters on them")

    def start_from(self, model: Model) -> None:
        """A single model can start each of the multi-model's eight."""
        if model.card.config.get("variant") == "multi":
            load_weights(self.network, model)
        else:
            for each in self.network:
                load_weights(nn.ModuleList([each]), model)

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return self._turned(self.letters[rng.integers(len(self.letters), size=self.recipe.batch)], rng)

    def held_out(self) -> list[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng(0)
        chosen = rng.permutation(self.validation)[:147]  # as many as the paper has
        return [self._turned(part, rng) for part in np.array_split(chosen, min(len(chosen), ORIENTATIONS))]

    def _turned(self, letters: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """(networks, B, H, W) pixels, and the orientation that each network is shown."""
        orientations = {"fixed": [self.recipe.orientation], "multi": range(ORIENTATIONS)}.get(
            self.recipe.variant, [int(rng.integers(ORIENTATIONS))]
        )
        pixels = quantised(np, letters, self.wiring.levels)
        return np.stack([orient(pixels, each) for each in orientations]), np.array(orientations)

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        bits = []
        for network, pixels, orientation in zip(self.network, *batch, strict=True):
            condition = (
                torch.eye(ORIENTATIONS).to(pixels)[orientation, :, None, None].expand(len(pixels), -1, SIZE, SIZE)
            )
            bits.append(-network.log_likelihood(pixels, condition).mean() / math.log(2))
        return {"bits/dim": torch.stack(bits).mean(), "loss": torch.stack(bits).sum()}

    def sheet(self, *batch: Tensor) -> np.ndarray:
        """Held-out letters, and below each a completion of its lower half."""
        model = PaperModel(
            self.config, {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        )
        lost, rng = np.tile(np.arange(SIZE)[:, None] >= SIZE // 2, SIZE), np.random.default_rng(0)
        columns = [np.vstack([ink, model.complete(ink, lost, 1, rng)[0][0]]) for ink in self.validation[::7][:24]]
        return (255 - 255 * np.hstack(columns)).astype(np.uint8)
