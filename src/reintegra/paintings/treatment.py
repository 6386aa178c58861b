"""A restoration made a step at a time: mark some losses, fill one, try it again, extend."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import Box, Mask, Picture, Region
from reintegra.models import ModelLike
from reintegra.paintings.canvas import Blank, Patch, Patched, Placed
from reintegra.paintings.engine import Progress
from reintegra.paintings.losses import derive_seed, plan
from reintegra.paintings.restoration import Restoration, restore
from reintegra.paintings.verbs import Amount, bordered, make_filler


@dataclass(frozen=True, eq=False)
class Coat:
    """What one run of `fill` or `extend` invented, as pixels. A border lies outside the picture's box."""

    patches: Sequence[Patch] = field(repr=False)
    settings: dict[str, Any]  # as in the record: verb, style, seed, model and the like

    @cached_property
    def box(self) -> Box:
        return Box.around(patch.box for patch in self.patches)

    @cached_property
    def region(self) -> Region:
        return Region.drawn(self.box, Patched(Blank(self.box, 1, np.dtype(bool)), self.patches).covered)

    def without(self, region: Region) -> "Coat":
        if not self.region & region:
            return self
        box = region.box
        kept = (patch.without(region.read(patch.box)) if (patch.box & box).area else patch for patch in self.patches)
        return Coat([patch for patch in kept if len(patch.samples)], self.settings)


@dataclass(frozen=True, eq=False)
class Treatment:
    """Immutable, so that an earlier one is an undo. Coordinates are always those of the original picture."""

    picture: Picture
    marked: Region = field(default_factory=Region)  # waiting to be filled, perhaps again
    filled: Region = field(default_factory=Region)
    coats: tuple[Coat, ...] = ()  # they do not overlap, and together they cover `filled`
    border: Coat | None = None

    @property
    def box(self) -> Box:
        """The picture with its border."""
        return Box.around([self.picture.box, *([self.border.box] if self.border else [])])

    @cached_property
    def canvas(self) -> Patched:
        """The picture as it now looks. It can be read anywhere in `box`."""
        whole = self.picture.box
        return Patched(Placed(self.picture.pixels, whole, whole), [p for coat in self._all for p in coat.patches])

    def marking(self, region: Region) -> "Treatment":
        return replace(self, marked=self.marked | region)

    def clearing(self, region: Region) -> "Treatment":
        """With the original back in `region`, unmarked."""
        coats = tuple(rest for coat in self.coats if (rest := coat.without(region)).patches)
        return replace(self, marked=self.marked - region, filled=self.filled - region, coats=coats)

    def coated(self, coat: Coat) -> "Treatment":
        if coat.settings["verb"] == "extend":
            return replace(self, border=coat)
        bare = self.clearing(coat.region)
        return replace(bare, filled=bare.filled | coat.region, coats=(*bare.coats, coat))

    def fill(
        self,
        part: Region,
        *,
        style: str = "imitative",
        model: ModelLike = None,
        seed: int = 0,
        stroke: float | None = None,
        progress: Progress | None = None,
    ) -> Coat:
        """A fill of `part` alone. It continues the fills beside it, and copies nothing marked or invented."""
        whole, lost = self.picture.box, self.marked | self.filled | part
        if lost.area == whole.area:
            raise ReintegraError(f"{self.picture.name}: is all marked, so there is nothing to fill from")
        filler = make_filler(self.picture, lost.mask(whole), style, model, stroke)
        earlier = [patch for coat in self.clearing(part | self.marked).coats for patch in coat.patches]
        settings = {"verb": "fill", "invert_mask": False, "grow": 0}
        result = restore(filler, seed, settings, progress, part.mask(whole), earlier)
        return Coat(result.filled.patches[len(earlier) :], filler.record | result.settings)

    def extend(
        self,
        by: Amount | Sequence[Amount],
        *,
        style: str = "imitative",
        model: ModelLike = None,
        seed: int = 0,
        stroke: float | None = None,
        progress: Progress | None = None,
    ) -> Coat:
        """A border round the picture as it is now filled, to take the place of any earlier border."""
        picture, border, sides = bordered(replace(self.picture, pixels=self.canvas), by)
        x, y = -sides[0], -sides[1]
        lost = Mask(picture.box, lambda band: border.read(band) | self.marked.read(band.moved(x, y)))
        filler = make_filler(picture, lost, style, model, stroke)
        result = restore(filler, seed, {"verb": "extend", "by": sides}, progress, border)
        return Coat([patch.moved(x, y) for patch in result.filled.patches], filler.record | result.settings)

    def restoration(self) -> Restoration:
        """The result, to be saved. When several runs made it, its record says which losses each one filled."""
        if not self._all:
            raise ReintegraError(f"{self.picture.name}: nothing has been filled yet")
        x, y = -self.box.left, -self.box.top
        whole, last = self.box.moved(x, y), self._all[-1].settings
        source = Placed(self.picture.pixels, self.picture.box.moved(x, y), whole)
        filled = Patched(source, [patch.moved(x, y) for patch in self.canvas.patches])
        mask = Mask(whole, filled.covered)
        losses = plan(mask, last["seed"])[0]
        runs: list[dict[str, Any]] = [coat.settings | {"losses": []} for coat in self._all]
        if len(runs) > 1:
            boxes = np.array([loss.box.moved(-x, -y) for loss in losses])
            for coat, run in zip(self._all, runs, strict=True):
                for index in np.flatnonzero(((boxes[:, :2] < coat.box[2:]) & (boxes[:, 2:] > coat.box[:2])).all(1)):
                    loss = losses[index]
                    if coat.region.read(loss.box.moved(-x, -y))[loss.region(mask)].any():
                        run["losses"].append(loss.id)
                        losses[index] = replace(loss, seed=derive_seed(run["seed"], loss.x, loss.y))
            last = last | {"runs": runs} | ({"style": "mixed"} if len({run["style"] for run in runs}) > 1 else {})
        filler = make_filler(replace(self.picture, pixels=source), mask, runs[-1]["style"], None, None)
        return Restoration(filler, filled, losses, last)

    @property
    def _all(self) -> tuple[Coat, ...]:
        return (*self.coats, self.border) if self.border else self.coats
