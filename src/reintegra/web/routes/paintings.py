"""The steps of a painting's project."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from reintegra.web.jobs import Report
from reintegra.web.painting import Painting
from reintegra.web.routes.common import Manner, ModelName, Run, of_kind
from reintegra.web.shapes import Coordinate, Point, Strict

router = APIRouter(prefix="/projects/{project}/painting", tags=["Painting projects"])
At = Annotated[Point | None, Field(description="A point in one connected area. Without it, the whole layer.")]
Easel = Annotated[Painting, of_kind("painting")]


class Colour(Strict):
    at: Point
    threshold: float = Field(0.5, description="Between 0 and 1; lower takes in more.")


class Widening(Strict):
    radius: int = Field(1, ge=1, le=1000)


class Search(Strict):
    kinds: list[str] = ["losses", "scratches"]  # noqa: RUF012
    like: list[tuple[int, int]] = Field([], max_length=100)
    threshold: float = 0.5
    model: ModelName = None


class Acceptance(Strict):
    at: At = None


class Clearing(Acceptance):
    layer: Literal["marked", "proposed", "filled"]


class Filling(Manner):
    layer: Literal["marked", "filled"] = Field("marked", description="`filled` fills again what is filled already.")
    at: At = None


class Extension(Manner):
    by: int | str | list[int | str] | None = Field(description="As in `extend`. Null removes the border.")


class PaintingExport(Strict):
    output: str | None = Field(None, description="The picture's file name; its ending gives the format.")
    report: bool = False


@router.get("/area")
def find_area(
    painting: Easel, x: Coordinate, y: Coordinate, reach: Annotated[int, Query(ge=0, le=1000)] = 0
) -> dict[str, Any] | None:
    """The marked, proposed or filled area closest to a point, or null if none is within `reach`."""
    return painting.find((x, y), reach)


@router.post("/colour")
async def mark_colour(painting: Easel, run: Run, body: Colour) -> Report:
    """Mark the patch of one colour that lies round a point."""
    return await run(painting, "Selecting", lambda progress: painting.mark_colour(body.at, body.threshold, progress))


@router.post("/grow")
async def grow_marks(painting: Easel, run: Run, body: Widening) -> Report:
    """Widen the marks that are not yet filled."""
    return await run(painting, "Widening", lambda _: painting.grow(body.radius))


@router.post("/detect")
async def propose(painting: Easel, run: Run, body: Search) -> Report:
    """Propose damage, in place of any earlier proposal. Nothing is marked until it is accepted."""
    options = body.model_dump() | {"model": run.server.settings.model("detection", body.model)}
    return await run(painting, "Detecting damage", lambda progress: painting.detect(progress, **options))


@router.post("/accept")
async def accept(painting: Easel, run: Run, body: Acceptance) -> Report:
    """Turn proposed damage into marks."""
    return await run(painting, "Accepting", lambda _: painting.accept(body.at))


@router.post("/clear")
async def clear(painting: Easel, run: Run, body: Clearing) -> Report:
    """Unmark, reject proposed damage, or remove a fill."""
    return await run(painting, "Clearing", lambda _: painting.clear(body.layer, body.at))


@router.post("/fill")
async def fill_marks(painting: Easel, run: Run, body: Filling) -> Report:
    """Fill one loss or all. No other pixel changes."""
    options = body.manner(run.server.settings)
    return await run(painting, "Filling", lambda progress: painting.fill(body.layer, body.at, progress, **options))


@router.post("/extend")
async def set_border(painting: Easel, run: Run, body: Extension) -> Report:
    """Continue the picture past its original edges, in place of any earlier border."""
    options = body.manner(run.server.settings)
    return await run(painting, "Extending", lambda progress: painting.extend(body.by, progress, **options))


@router.post("/export")
async def export_painting(painting: Easel, run: Run, body: PaintingExport) -> Report:
    """Write the picture and its record, as `reintegra fill` does."""
    return await run(painting, "Exporting", lambda progress: painting.export(body.output, body.report, progress))
