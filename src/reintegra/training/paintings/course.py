"""Data and losses for the paintings networks."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from reintegra.errors import ReintegraError
from reintegra.images import find_images, open_picture
from reintegra.paintings.membrane import membrane
from reintegra.paintings.tasks import TASKS, centre, centre_with_overlap
from reintegra.training.course import Course, Recipe
from reintegra.training.export import Entry
from reintegra.training.paintings.context import ContextNetwork
from reintegra.training.paintings.damage import damage
from reintegra.training.paintings.pce import PatchGAN, PixelContextEncoder

SHORT_SIDE = 256
NETWORKS = {"context": ContextNetwork, "pce": PixelContextEncoder}


def _centre_or_damage(size: int, rng: np.random.Generator) -> np.ndarray:
    return centre_with_overlap(size, rng) if rng.random() < 0.5 else damage(size, rng)


MASKS = TASKS | {"damage": damage, "centre-or-damage": _centre_or_damage}


@dataclass(frozen=True, kw_only=True)
class PaintingsRecipe(Recipe):
    architecture: str
    task: str
    sizes: tuple[int, ...] = (128,)  # each batch takes one of these
    adversarial: float = 0.0  # the GAN loss's share
    augment: bool = True  # zoom, turn and recolour; the paper only flips

    def course(self, data: Path) -> Course:
        return PaintingsCourse(self, data)


@lru_cache(maxsize=4096)
def _load(path: Path) -> np.ndarray | None:
    try:
        image = open_picture(path).preview(short_side=SHORT_SIDE)
    except ReintegraError as error:
        logging.getLogger(__name__).warning("Skipping %s", error)
        return None
    return image


class PaintingsCourse(Course):
    job = "paintings"

    def __init__(self, recipe: PaintingsRecipe, data: Path) -> None:
        super().__init__()
        self.recipe, self.paths = recipe, find_images(data)
        if all(_load(path) is None for path in self.paths):
            raise ReintegraError(f"{data}: holds no readable image")
        self.architecture, self.config = recipe.architecture, {}
        self.network = NETWORKS[recipe.architecture]()
        self.discriminator = PatchGAN() if recipe.adversarial else None

    def entries(self) -> dict[str, Entry]:
        example = torch.zeros(2, 3, 64, 96), torch.zeros(2, 1, 64, 96)
        return {"fill": Entry("forward", example, ((0, 2, 3), (0, 2, 3)))}

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The truth, the damaged and pre-filled image, and the mask, each (B, C, H, W)."""
        size = int(rng.choice(self.recipe.sizes))
        examples = []
        for _ in range(self.recipe.batch):
            truth, lost = self._crop(size, rng), MASKS[self.recipe.task](size, rng)
            examples.append((truth, membrane(truth, ~lost), lost[..., None].astype(np.float32)))
        return tuple(np.stack(part).transpose(0, 3, 1, 2) for part in zip(*examples, strict=True))

    def _crop(self, size: int, rng: np.random.Generator) -> np.ndarray:
        image = None
        while image is None:
            image = _load(self.paths[rng.integers(len(self.paths))])
        side = SHORT_SIDE
        if self.recipe.augment:
            side = int(np.clip(size * rng.uniform(0.8, 2.6), size, SHORT_SIDE))
        top, left = (rng.integers(extent - side + 1) for extent in image.shape[:2])
        crop = cv2.resize(image[top : top + side, left : left + side], (size, size), interpolation=cv2.INTER_AREA)
        if rng.random() < 0.5:
            crop = crop[:, ::-1]
        if self.recipe.augment:
            if rng.random() < 0.2:
                crop = np.rot90(crop, int(rng.integers(1, 4)))
            if rng.random() < 0.15:  # grey, or another colour space
                crop = crop[..., rng.integers(0, 3, 3)]
        return np.ascontiguousarray(crop, np.float32) / 255

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        truth, damaged, lost = batch
        filled = self.network(damaged, lost).float()
        scored = lost
        if self.recipe.task == "centre-overlap":  # the overlap is seen by the network and scored as well
            scored = torch.as_tensor(centre(lost.shape[-1], np.random.default_rng())).to(lost).expand_as(lost)
        error, area = (filled - truth) * scored, 3 * scored.sum((1, 2, 3))
        l1 = (error.abs().sum((1, 2, 3)) / area).mean()
        rmse = (error.square().sum((1, 2, 3)) / area + 1e-6).sqrt().mean()
        if self.discriminator is None:
            return {"l1": l1, "rmse": rmse, "loss": rmse + 0.3 * l1}
        real, fake = 2 * truth - 1, 2 * torch.lerp(truth, filled, lost) - 1
        # One backward pass trains both players: each sees the other as a constant.
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooling = functional.softplus(-torch.func.functional_call(self.discriminator, frozen, fake)).mean()
        telling = (
            functional.softplus(-self.discriminator(real)).mean()
            + functional.softplus(self.discriminator(fake.detach())).mean()
        )
        share = self.recipe.adversarial
        loss = (1 - share) * 2 * l1 + share * fooling + telling  # L1 is on the -1..1 scale that the GAN sees
        return {"l1": l1, "rmse": rmse, "generator": fooling, "discriminator": telling, "loss": loss}

    def sheet(self, *batch: Tensor) -> np.ndarray:
        truth, damaged, lost = (part[:8] for part in batch)
        rows = (truth * (1 - lost) + lost, torch.lerp(truth, self.network(damaged, lost), lost), truth)
        grid = torch.cat([torch.cat(list(row), 2) for row in rows], 1)
        return (grid.clamp(0, 1) * 255).round().byte().permute(1, 2, 0).cpu().numpy()
