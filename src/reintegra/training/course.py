"""What the training loop needs to know of a model: its recipe, its data and its loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reintegra.errors import check_number
from reintegra.models import Model
from reintegra.training.export import Entry, load_weights


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """Settings common to all models. Training ends at `minutes`, at `steps` or when `patience` runs out."""

    batch: int
    optimizer: str = "muon"
    rate: float = 4e-3
    decay: float | None = None  # per step; None holds the rate, then lowers it to zero as the budget ends
    polyak: float = 0.99
    minutes: float = 60
    steps: int | None = None
    check_every: int = 250  # steps
    patience: int = 20  # checks without a better loss
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("batch", "check_every", "patience", *(["steps"] if self.steps is not None else [])):
            check_number(name, getattr(self, name), 1, 10**9)
        check_number("minutes", self.minutes, 0.001, 10**7, whole=False)

    @abstractmethod
    def course(self, data: Path) -> "Course": ...


class Course(nn.Module, ABC):
    """A network together with its data and its loss."""

    job: str
    architecture: str
    alphabet = ""
    config: dict[str, Any]  # the network's constructor arguments
    network: nn.Module

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Draw one batch, using no randomness but `rng`, so that a resumed run sees the same data."""

    @abstractmethod
    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        """Named losses. The one called "loss" is minimised; the first is watched for early stopping."""

    @abstractmethod
    def sheet(self, *batch: Tensor) -> np.ndarray:
        """An 8-bit RGB picture of what the network makes of a batch."""

    def entries(self) -> dict[str, Entry]:
        """The graphs that inference runs, by name."""
        return {}

    def held_out(self) -> list[tuple[np.ndarray, ...]]:
        """Batches to watch for early stopping. With none, the training loss is watched."""
        return []

    def start_from(self, model: Model) -> None:
        load_weights(self.network, model)

    def finish(self) -> None:
        """Last touches to the trained network, such as calibration."""


def contact_sheet(*rows: Tensor) -> np.ndarray:
    """Each row is (B, H, W) or (B, 3, H, W), 0 to 1."""
    framed = [nn.functional.pad(row[:, None] if row.ndim == 3 else row, (1,) * 4, value=0.5) for row in rows]
    grid = torch.cat([torch.cat(list(row.expand(-1, 3, -1, -1)), 2) for row in framed], 1)
    return (grid.clamp(0, 1) * 255).round().byte().permute(1, 2, 0).cpu().numpy()
