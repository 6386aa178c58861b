"""The steps of a manuscript's project, and the evidence for each letter."""

import json
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from reintegra.manuscripts.edits import Edit
from reintegra.web.display import shown
from reintegra.web.jobs import Report
from reintegra.web.manuscript import Manuscript
from reintegra.web.project import sized
from reintegra.web.pyramid import stencil
from reintegra.web.routes.common import Marks, Rotate, Run, Seed, of_kind
from reintegra.web.shapes import Strict

router = APIRouter(prefix="/projects/{project}/manuscript", tags=["Manuscript projects"])
Desk = Annotated[Manuscript, of_kind("manuscript")]
Reading = Annotated[str | None, Query(description="A letter of the alphabet. Without it, the one that is chosen.")]
Pixels = Annotated[int, Field(ge=-(2**21), le=2**21)]


class Options(Strict):
    seed: Seed = 0
    rotate: Rotate = None


class Correction(Strict):
    box: tuple[Pixels, Pixels, Pixels, Pixels] = Field(description="x, y, width and height: a letter, or a missed one.")
    text: str | None = Field(None, description='The letter. Null leaves it to the model, and "" says it is no letter.')


class ManuscriptExport(Strict):
    marks: Marks = None


@router.post("/read")
async def read_page(manuscript: Desk, run: Run, body: Options) -> Report:
    """Read the photograph, with any masks that have been corrected. Earlier edits are kept."""
    return await run(manuscript, "Reading", lambda progress: manuscript.read(progress, **body.model_dump()))


@router.post("/edit")
async def edit_letter(manuscript: Desk, run: Run, body: Correction) -> Report:
    """Accept or override a letter, add one that was missed, or strike one out."""
    return await run(manuscript, "Revising", lambda progress: manuscript.edit(Edit(body.box, body.text), progress))


@router.get("/letters/{number}")
def study_letter(manuscript: Desk, number: int, reading: Reading = None) -> dict[str, Any]:
    """A letter's ranked readings; and for one reading, its count of completions and its parallels' numbers."""
    return manuscript.study(number, reading)


@router.get("/letters/{number}/close-up", response_class=Response)
def close_up(
    manuscript: Desk, number: int, reading: Reading = None, completion: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """The letter, upright, as JPEG. With a `completion`, the ink that it adds is red."""
    return shown(manuscript.close_up(number, reading, completion))


@router.get("/letters/{number}/added", response_class=Response)
def added_ink(
    manuscript: Desk, number: int, reading: Reading = None, completion: Annotated[int, Query(ge=0)] = 0
) -> Response:
    """The ink that a completion adds, as a PNG stencil. The `Reintegra-Box` header places it on the photograph."""
    box, ink = manuscript.added(number, reading, completion)
    response = shown(stencil((ink.clip(0, 1) * 255).round().astype(np.uint8)) if box.area else None)
    response.headers["Reintegra-Box"] = json.dumps(sized(box))
    return response


@router.post("/export")
async def export_manuscript(manuscript: Desk, run: Run, body: ManuscriptExport) -> Report:
    """Write every format, as `reintegra read` does."""
    return await run(manuscript, "Exporting", lambda progress: manuscript.export(body.marks, progress))
