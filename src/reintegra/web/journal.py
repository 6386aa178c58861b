"""A project on disk: a list of steps, each a file that is written once and never changed.

A step holds its outcome, not a recipe for it, so it opens the same whatever the weights are by then. It counts
only once `project.json` names it, and that file is replaced whole, so a kill or a full disk loses nothing earlier.
"""

import json
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from reintegra.errors import ReintegraError, reading
from reintegra.images import Box, Region
from reintegra.outputs import atomic

PROJECT_VERSION = 1
INDEX = "project.json"


@dataclass(frozen=True, eq=False)
class Step:
    action: str
    label: str  # what the user would call it
    box: Box  # where the display changes
    details: dict[str, Any] = field(default_factory=dict)
    regions: dict[str, Region] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with reading(folder / INDEX):
            self.index: dict[str, Any] = json.loads((folder / INDEX).read_bytes())
            if self.index["version"] > PROJECT_VERSION:
                raise ReintegraError(f"{self.index['name']}: this project needs a newer release of Reintegra")
            self.name, self.kind = str(self.index["name"]), str(self.index["kind"])
            self.source = folder / "source" / Path(self.name).name
            self.listing = {"id": folder.name} | {key: self.index[key] for key in ("name", "kind", "width", "height")}

    @classmethod
    def begin(cls, folder: Path, kind: str, name: str, box: Box) -> "Journal":
        index = {"format": "reintegra-project", "version": PROJECT_VERSION, "kind": kind, "name": name}
        _write_index(folder, index | {"width": box.width, "height": box.height, "steps": [], "position": 0})
        return cls(folder)

    @property
    def position(self) -> int:
        """How many steps are in force. Those after them have been undone."""
        return self.index["position"]

    def steps(self) -> list[Step]:
        return [_read_step(self._path(name)) for name in self.index["steps"]]

    def move(self, position: int) -> None:
        self.index = _write_index(self.folder, self.index | {"position": position})

    def append(self, step: Step) -> None:
        name, names = secrets.token_hex(8), self.index["steps"]
        kept, undone = names[: self.position], names[self.position :]
        _write_step(self._path(name), step)
        self.index = _write_index(self.folder, self.index | {"steps": [*kept, name], "position": len(kept) + 1})
        for old in undone:
            self._path(old).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.folder / "steps" / f"{Path(name).name}.npz"


def _write_index(folder: Path, index: dict[str, Any]) -> dict[str, Any]:
    index = index | {"saved": datetime.now(UTC).isoformat(timespec="milliseconds")}
    with atomic(folder / INDEX) as partial:
        partial.write_text(json.dumps(index, indent=1))
    return index


def _write_step(path: Path, step: Step) -> None:
    header = {"action": step.action, "label": step.label, "box": step.box, "details": step.details}
    arrays: dict[str, Any] = {"step": np.frombuffer(json.dumps(header).encode(), np.uint8), **step.arrays}
    for name, region in step.regions.items():
        arrays[f"{name}.places"], arrays[f"{name}.bits"] = region.packed()
    with atomic(path) as partial, partial.open("wb") as file:
        (np.savez if step.arrays else np.savez_compressed)(file, **arrays)  # paint is slow to compress, for little


def _read_step(path: Path) -> Step:
    with reading(path), np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
        header = json.loads(arrays.pop("step").tobytes())
        names = [name.removesuffix(".places") for name in arrays if name.endswith(".places")]
        regions = {name: Region.unpacked(arrays.pop(f"{name}.places"), arrays.pop(f"{name}.bits")) for name in names}
        return Step(header["action"], header["label"], Box(*header["box"]), header["details"], regions, arrays)
