"""A painting on the workbench: its treatment so far, and any detected damage that awaits a decision."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import Box, Raster, Region
from reintegra.paintings.canvas import Patch
from reintegra.paintings.detection import detect, similar_area
from reintegra.paintings.engine import Progress
from reintegra.paintings.treatment import Coat, Treatment
from reintegra.paintings.verbs import Amount
from reintegra.web.journal import Step
from reintegra.web.project import Project, sized
from reintegra.web.pyramid import Retouched
from reintegra.web.shapes import Point, area_at, nearest, pixel
from reintegra.web.transfers import restored_name, safe_name

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Easel:
    treatment: Treatment
    proposed: Region = field(default_factory=Region)

    @cached_property
    def retouched(self) -> Retouched:
        return Retouched(self.treatment.canvas.patches, self.treatment.box)


class Painting(Project[Easel]):
    editable = ("marked",)

    def layers(self, state: Easel) -> Mapping[str, Region]:
        return {"marked": state.treatment.marked, "proposed": state.proposed, "filled": state.treatment.filled}

    def retouched(self, state: Easel) -> Retouched:
        return state.retouched

    def find(self, point: Point, reach: int) -> dict[str, Any] | None:
        """The marked, proposed or filled area that is closest to a point."""
        state = self.state
        layers = self.layers(state)
        hits = {name: hit for name, region in layers.items() if (hit := nearest(region, point, reach))}
        if not hits:
            return None
        layer = min(hits, key=lambda name: hits[name][0])
        at = hits[layer][1]
        area = area_at(layers[layer], at)
        settings = next((coat.settings for coat in state.treatment.coats[::-1] if coat.region & area), {})
        made = {name: settings[name] for name in ("style", "seed")} if layer == "filled" else {}
        return {"layer": layer, "at": at, "box": sized(area.box), "area": area.area, **made}

    def mark_colour(self, point: Point, threshold: float, progress: Progress) -> None:
        region = similar_area(self.picture, pixel(point), threshold=threshold, progress=progress)
        if not region:
            log.warning("There is no even patch of colour there. Raise the tolerance, or use the brush.")
        self.mark(None, region, "Select by colour")

    def grow(self, radius: int) -> None:
        self.mark(None, self.state.treatment.marked.grown(radius, self.picture.box), "Widen the marks")

    def clear(self, layer: str, at: Point | None) -> None:
        """Take away one area of a layer, or all of it."""
        region = self._part(layer, at)
        label = {"marked": "Unmark", "proposed": "Reject", "filled": "Remove a fill"}[layer]
        self._commit(Step("clear", label, region.box, {"layer": layer}, {"region": region}))

    def accept(self, at: Point | None) -> None:
        self.mark(None, self._part("proposed", at), "Accept")

    def detect(self, progress: Progress, **options: Any) -> None:
        treatment = self.state.treatment
        found = Region.of(detect(self.picture, progress=progress, **options)) - treatment.marked - treatment.filled
        if not found:
            log.warning("No more damage was found. Try a higher sensitivity, or select by colour.")
        if found or self.state.proposed:
            self._commit(Step("propose", "Detect damage", self.picture.box, {}, {"region": found}))

    def fill(self, layer: str, at: Point | None, progress: Progress, **options: Any) -> None:
        coat = self.state.treatment.fill(self._part(layer, at), progress=progress, **options)
        self._commit(_stored(coat, "Fill" if layer == "marked" else "Fill again", coat.box))
        if 2 * sum(len(patch.samples) for patch in coat.patches if patch.rim) > coat.region.area:
            log.warning("The marks seem to leave a rim of damage. Undo, widen them and fill again to cover it.")

    def extend(self, by: Amount | Sequence[Amount] | None, progress: Progress, **options: Any) -> None:
        treatment = self.state.treatment
        if by is not None:
            coat = treatment.extend(by, progress=progress, **options)
            self._commit(_stored(coat, "Extend", Box.around([treatment.box, coat.box])))
        elif treatment.border:
            self._commit(Step("trim", "Remove the border", treatment.box))

    def export(self, output: str | None, report: bool, progress: Progress) -> dict[str, Any]:
        treatment, name = self.state.treatment, output or restored_name(self.journal.name)
        watched = replace(self.picture, pixels=_Watched(self.picture.pixels, 3 if report else 1, progress))
        result = replace(treatment, picture=watched).restoration()
        if treatment.marked:
            log.warning("Some marks are not filled yet. They are left out of the export.")
        return self.exported(lambda folder: result.save(folder / safe_name(name), report=report))

    def _part(self, layer: str, at: Point | None) -> Region:
        region = self.layers(self.state)[layer]
        if not (part := area_at(region, at) if at else region):
            raise ReintegraError(f"Nothing is {layer}{f' at {at[0]:g}, {at[1]:g}' if at else ''}.")
        return part

    def _start(self) -> Easel:
        return Easel(Treatment(self.picture))

    def _after(self, state: Easel, step: Step) -> Easel:
        treatment, region = state.treatment, step.regions.get("region", Region())
        match step.action, step.details:
            case ("mark", {"erase": False}):
                return Easel(treatment.marking(region), state.proposed - region)
            case ("mark", _) | ("clear", {"layer": "filled"}):
                return Easel(treatment.clearing(region), state.proposed - region)
            case ("clear", {"layer": "marked"}):
                return Easel(replace(treatment, marked=treatment.marked - region), state.proposed)
            case ("clear", _):
                return Easel(treatment, state.proposed - region)
            case ("propose", _):
                return Easel(treatment, region)
            case ("coat", _):
                return Easel(treatment.coated(_coat(step)), state.proposed)
            case ("trim", _):
                return Easel(replace(treatment, border=None), state.proposed)
        raise ReintegraError(f"{self.journal.name}: this project needs a newer release of Reintegra")

    def _describe(self, state: Easel) -> dict[str, Any]:
        border = state.treatment.border
        shown = border and {name: border.settings[name] for name in ("by", "style", "seed")}
        return {"border": shown, "output": restored_name(self.journal.name)}


def _stored(coat: Coat, label: str, changed: Box) -> Step:
    arrays = {
        "boxes": np.array([patch.box for patch in coat.patches], np.int64),
        "pixels": np.concatenate([np.packbits(patch.region) for patch in coat.patches]),
        "samples": np.concatenate([patch.samples for patch in coat.patches]),
    }
    return Step("coat", label, changed, coat.settings, {}, arrays)


def _coat(step: Step) -> Coat:
    patches, pixels, samples = [], step.arrays["pixels"], step.arrays["samples"]
    for box in map(Box._make, step.arrays["boxes"].tolist()):
        region = np.unpackbits(pixels, count=box.area).reshape(box.shape).view(bool)
        count = np.count_nonzero(region)
        patches.append(Patch(box, region, samples[:count]))
        pixels, samples = pixels[-(-box.area // 8) :], samples[count:]
    return Coat(patches, step.details)


class _Watched:
    """A raster that reports how much of it has been read, so that saving shows progress and can be cancelled."""

    def __init__(self, pixels: Raster, readings: int, progress: Progress) -> None:
        self.pixels, self.shape, self.dtype, self.progress = pixels, pixels.shape, pixels.dtype, progress
        self.done, self.total = 0, readings * Box.of(pixels.shape).area

    def read(self, box: Box) -> np.ndarray:
        self.done += box.area
        self.progress(0.85 * min(1, self.done / self.total))  # the mask and the layer are still to come
        return self.pixels.read(box)
