"""How the shipped models are made: one row for each run, in order."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Stage:
    name: str  # the shipped model's, unless a later stage only starts from it
    recipe: str
    data: str  # which of the folders it trains on
    weight: float  # its part of the time budget
    start: str | None = None  # an earlier stage; with none, it starts from random weights
    settings: dict[str, Any] = field(default_factory=dict)
    ships: bool = True


# The longest comes last, because it can best spare the time that the others take to load their data.
STAGES = (
    Stage("segmenter", "segmenter", "scrolls", 9, settings={"teacher": "hebrew", "without": ("124_004",)}),
    Stage("hebrew", "letters", "scrolls", 26),
    Stage("greek", "alphabet", "greek", 6, start="hebrew"),
    Stage("pixelcnn-single", "pixelcnn-single-small", "scrolls", 2, ships=False),
    Stage("pixelcnn", "pixelcnn-multi-small", "scrolls", 5, start="pixelcnn-single", settings={"rate": 2e-3}),
    Stage("detector", "detector", "paintings", 4),
    Stage("pce-warm-up", "pce-warm-up", "paintings", 6, ships=False),
    Stage("pce", "pce-centre-128", "paintings", 2, start="pce-warm-up", settings={"batch": 8, "rate": 2e-5}),
    Stage("context", "context", "paintings", 45, settings={"batch": 32, "rate": 2e-3}),
)
