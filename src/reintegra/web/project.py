"""What the two kinds of project share: a picture, and a history of states that can be undone."""

import secrets
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from starlette.exceptions import HTTPException

from reintegra.errors import ReintegraError, reading
from reintegra.images import Box, Picture, Region, open_mask
from reintegra.web.journal import Journal, Step
from reintegra.web.pyramid import COARSEST, TILE, Pyramid, Retouched
from reintegra.web.settings import Settings

State = TypeVar("State")


class Project(ABC, Generic[State]):
    """Every change is made on `queue`, one at a time. States are immutable, so any thread can draw from one."""

    editable: ClassVar[tuple[str, ...]]  # the layers that can be drawn on; the first is the default

    def __init__(self, journal: Journal, picture: Picture, pyramid: Pyramid, settings: Settings) -> None:
        self.journal, self.picture, self.pyramid, self.settings = journal, picture, pyramid, settings
        self.queue, self._lock, self.deleted = ThreadPoolExecutor(1), threading.RLock(), False
        self._steps = journal.steps()
        with reading(f"the project of {journal.name}"):
            self._states = list(accumulate(self._steps, self._after, initial=self._start()))
            self.state = self._states[journal.position]
        self._change: dict[str, Any] = {"revision": secrets.token_hex(6), "previous": None, "changed": None}

    @abstractmethod
    def layers(self, state: State) -> Mapping[str, Region]:
        """What is drawn over the picture."""

    def retouched(self, state: State) -> Retouched:
        return Retouched((), self.picture.box)

    @abstractmethod
    def _start(self) -> State: ...

    @abstractmethod
    def _after(self, state: State, step: Step) -> State:
        """Gives a stored step its meaning, so it must go on understanding every action that was ever stored."""

    @abstractmethod
    def _describe(self, state: State) -> dict[str, Any]: ...

    def summary(self) -> dict[str, Any]:
        with self._lock:
            state, position, steps, change = self.state, self.journal.position, self._steps, self._change
        metadata, layers = self.picture.metadata, self.layers(state)
        return {
            **self.journal.listing,
            "space": metadata.space,
            "bits": metadata.bits or 8 * self.picture.pixels.dtype.itemsize,
            "dpi": metadata.dpi and metadata.dpi[0],
            "box": sized(self.retouched(state).box),
            "tile": TILE,
            "coarsest": COARSEST,
            "layers": {name: {"area": each.area, "box": sized(each.box)} for name, each in layers.items()},
            "undo": steps[position - 1].label if position else None,
            "redo": steps[position].label if position < len(steps) else None,
            **change,
            **self._describe(state),
        }

    def mark(self, layer: str | None, region: Region, label: str, *, erase: bool = False) -> None:
        if region:
            details = {"layer": self._layer(layer), "erase": erase}
            self._commit(Step("mark", label, region.box, details, {"region": region}))

    def import_mask(self, layer: str | None, path: Path, *, invert: bool) -> None:
        region = Region.drawn(self.picture.box, open_mask(path, self.picture, invert=invert).read)
        if not region:
            raise ReintegraError(f"{path}: is empty; white marks what it names")
        self._import(self._layer(layer), region)

    def _import(self, layer: str, region: Region) -> None:
        self.mark(layer, region, "Import a mask")

    def move(self, by: int) -> None:
        """Undo with -1, and redo with 1."""
        position = self.journal.position + by
        if 0 <= position <= len(self._steps):
            self._check_kept()
            with self._lock:
                self.journal.move(position)
                self._show(self._steps[position - (by > 0)].box)

    def exported(self, save: Callable[[Path], Mapping[str, Path]]) -> dict[str, Any]:
        """Have `save` write into a new folder. The last export is dropped only once this one is whole."""
        self._check_kept()
        folder = self.journal.folder / f"export-{secrets.token_hex(4)}"
        try:
            files = save(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        for old in set(folder.parent.glob("export-*")) - {folder}:
            shutil.rmtree(old, ignore_errors=True)
        listed = [{"role": role, "name": path.name, "bytes": path.stat().st_size} for role, path in files.items()]
        return {"address": f"/api/projects/{folder.parent.name}/exports/{folder.name}", "files": listed}

    def _layer(self, name: str | None) -> str:
        if name not in (None, *self.editable):
            raise ReintegraError(f"layer: expected {' or '.join(self.editable)}, not {name!r}")
        return name or self.editable[0]

    def _commit(self, step: Step) -> None:
        self._check_kept()
        state, position = self._after(self.state, step), self.journal.position
        with self._lock:
            self.journal.append(step)
            self._steps, self._states = [*self._steps[:position], step], [*self._states[: position + 1], state]
            self._show(step.box)

    def _show(self, changed: Box) -> None:
        self.state, previous = self._states[self.journal.position], self._change["revision"]
        self._change = {"revision": secrets.token_hex(6), "previous": previous, "changed": sized(changed)}

    def _check_kept(self) -> None:
        if self.deleted:
            raise HTTPException(404, f"{self.journal.name}: this project has been deleted")


def sized(box: Box) -> list[int]:
    """As x, y, width and height, like the boxes in a record."""
    return [int(side) for side in (box.left, box.top, box.width, box.height)]
