"""The spotter: finds and names the letters of a page, touching ones too, so that a transcription can be aligned."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from reintegra.letters.spotting import OFFSET_UNIT, STRIDE
from reintegra.scrolls.collection import Collection
from reintegra.scrolls.page import ALPHABET, BODY, Page
from reintegra.scrolls.wear import wear
from reintegra.training.blocks import Residual, Up, conv_norm
from reintegra.training.course import Course, Recipe, contact_sheet
from reintegra.training.export import Entry

PATCH = 144


class Spotter(nn.Module):
    def __init__(self, letters: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(1, 32, 5, STRIDE, padding=1), nn.ReLU(), Residual(32))
        self.coarse = nn.Sequential(conv_norm(32, 72, stride=2), *(Residual(72, rate) for rate in (1, 1, 2)))
        self.up = Up(72, 32)
        self.head = nn.Conv2d(32, 3 + letters, 1)

    def forward(self, ink: Tensor) -> Tensor:
        """For each cell of (B, 1, H, W) ink: whether a letter's centre is here, the way there, and which letter."""
        fine = self.fine(ink)
        return self.head(self.up(self.coarse(fine), fine))


@dataclass(frozen=True, kw_only=True)
class SpotterRecipe(Recipe):
    teacher: str | None = None  # the spotter that labels the real columns; with none, fonts alone are used
    synthetic_pages: int = 200

    def course(self, data: Path) -> Course:
        return SpotterCourse(self, Collection(data, self.teacher))


class SpotterCourse(Course):
    job, architecture, alphabet = "spotting", "spotter", ALPHABET

    def __init__(self, recipe: SpotterRecipe, collection: Collection) -> None:
        super().__init__()
        self.size, self.config = recipe.batch, {"letters": len(ALPHABET)}
        self.network = Spotter(**self.config)
        self.synthetic = collection.synthetic("train", recipe.synthetic_pages)
        self.real = collection.aligned("train") if recipe.teacher else self.synthetic

    def entries(self) -> dict[str, Entry]:
        return {"spot": Entry("forward", (torch.zeros(1, 1, 48, 60),), ((2, 3),))}

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        sources = [self.real if rng.random() < 0.6 else self.synthetic for _ in range(self.size)]
        examples = [_example(pages[rng.integers(len(pages))], rng) for pages in sources]
        return tuple(np.stack(part) for part in zip(*examples, strict=True))

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        ink, heat, trusted, offsets, labels = batch
        output = self.network(ink).float()
        named = (labels >= 0).unsqueeze(1)
        naming = functional.cross_entropy(output[:, 3:], labels, ignore_index=-1)
        pointing = ((output[:, 1:3] - offsets).abs() * named).sum() / named.sum()
        centring = 12 * functional.binary_cross_entropy_with_logits(output[:, 0], heat, trusted)
        return {"loss": naming + pointing + centring, "naming": naming, "pointing": pointing}

    def sheet(self, *batch: Tensor) -> np.ndarray:
        ink = batch[0][:6]
        heat = functional.interpolate(self.network(ink)[:, :1].sigmoid(), scale_factor=STRIDE)
        return contact_sheet(1 - ink, 1 - heat)


def _example(page: Page, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    centres = (page.boxes[:, :2] + page.boxes[:, 2:]) / 2
    middle = centres[rng.choice(np.flatnonzero(page.labels >= 0))] + rng.normal(0, BODY, 2)
    affine = cv2.getRotationMatrix2D(tuple(middle), rng.normal(0, 3), np.exp(rng.normal(0, 0.12)))
    affine[:, 2] += PATCH / 2 - middle
    ink = cv2.warpAffine(page.ink, affine, (PATCH, PATCH)).astype(np.float32) / 255
    owner: np.ndarray = cv2.warpAffine(page.owner, affine, (PATCH, PATCH), flags=cv2.INTER_NEAREST, borderValue=-1)
    owner = owner[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE].astype(int)
    centres = centres @ affine[:, :2].T + affine[:, 2]
    cells = np.stack(np.meshgrid(*[np.arange(STRIDE / 2, PATCH, STRIDE)] * 2))  # (2, h, w): x and y
    present = np.unique(owner[owner >= 0])
    distance = np.square(cells - centres[present, :, None, None]).sum(1).min(0, initial=1e4)
    labels = np.where(owner >= 0, page.labels[owner], -1)
    unknown = ((owner >= 0) & (labels < 0)).astype(np.uint8)
    trusted = 1 - cv2.dilate(unknown, np.ones((5, 5), np.uint8))
    offsets = (centres[owner].transpose(2, 0, 1) - cells) / OFFSET_UNIT
    floats = (wear(ink, rng, BODY)[None], np.exp(-distance / 14), trusted, offsets)
    return *(part.astype(np.float32) for part in floats), labels.astype(np.int64)
