"""The segmenter: support, ink, flaked surface and the size of the writing, at each pixel of a photograph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from reintegra.scrolls.collection import Collection
from reintegra.scrolls.hands import write_pages
from reintegra.scrolls.scenes import Labelled, Scenes
from reintegra.training.blocks import Residual, Up, conv_norm
from reintegra.training.course import Course, Recipe, contact_sheet
from reintegra.training.export import Entry


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(4, 16, 4, 2, padding=1), nn.BatchNorm2d(16), nn.ReLU(), Residual(16)),
                nn.Sequential(conv_norm(16, 32, stride=2), Residual(32)),
                nn.Sequential(conv_norm(32, 64, stride=2), Residual(64)),
                nn.Sequential(conv_norm(64, 96, stride=2), Residual(96), Residual(96, 2)),
            ]
        )
        self.ups = nn.ModuleList([Up(96, 64), Up(64, 32), Up(32, 16)])
        self.head = nn.Conv2d(16, 4 * 4, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        """(B, 3, H, W) in 0..1 gives three logits and the log of the letters' size. H and W are multiples of 16."""
        # In logarithms, contrast does not depend on the exposure.
        tones = (image + 0.04).log()
        detail = tones[:, :1] - functional.avg_pool2d(tones[:, :1], 5, 1, 2, count_include_pad=False)
        features = [torch.cat([tones + 0.8, 8 * detail], 1)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        x = features.pop()
        for up in self.ups:
            x = up(x, features.pop())
        return functional.pixel_shuffle(self.head(x), 2)


@dataclass(frozen=True, kw_only=True)
class SegmenterRecipe(Recipe):
    teacher: str | None = None  # the letters model that labels the real columns; with none, they are left out
    fragments: bool = True  # whether to learn from the labelled fragments
    without: tuple[str, ...] = ()  # fragments to leave out, for cross-validation
    synthetic_pages: int = 100

    def course(self, data: Path) -> Course:
        return SegmenterCourse(self, Collection(data, self.teacher))


class SegmenterCourse(Course):
    job, architecture = "segmentation", "segmenter"

    def __init__(self, recipe: SegmenterRecipe, collection: Collection) -> None:
        super().__init__()
        self.size, self.config, self.network = recipe.batch, {}, Segmenter()
        fragments = collection.fragments() if recipe.fragments else {}
        real = [
            [Labelled.from_files(*files) for name, files in fragments.items() if name not in recipe.without],
            [Labelled.of(page) for page in collection.aligned("train")] if recipe.teacher else [],
        ]
        pages = write_pages(collection.fonts("train"), recipe.synthetic_pages)
        self.scenes = Scenes(pages, real, recipe.synthetic_pages)

    def entries(self) -> dict[str, Entry]:
        return {"segment": Entry("forward", (torch.zeros(1, 3, 48, 64),), ((2, 3),))}

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        images, truth, weights = map(np.stack, zip(*(self.scenes.draw(rng) for _ in range(self.size)), strict=True))
        return images.transpose(0, 3, 1, 2), truth, weights

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        images, truth, weights = batch
        output = self.network(images).float()
        errors = functional.binary_cross_entropy_with_logits(output[:, :3], truth[:, :3], reduction="none")
        near_ink = 0.7 + functional.interpolate(functional.max_pool2d(truth[:, 1:2], 8), scale_factor=8)
        support, ink, flakes = (errors * weights[:, :3] * near_ink).mean((0, 2, 3))
        # Each photograph's size counts alike, however much ink it has.
        misses = ((output[:, 3] - truth[:, 3]).abs() * weights[:, 3]).sum((1, 2))
        size = (misses / (weights[:, 3].sum((1, 2)) + 100)).mean()
        return {"loss": support + 3 * ink + flakes + 0.3 * size, "support": support, "ink": ink, "size": size}

    def sheet(self, *batch: Tensor) -> np.ndarray:
        images, truth = batch[0][:8], batch[1][:8, :3]
        return contact_sheet(images, self.network(images)[:, :3].sigmoid(), truth)
