"""Projects of either kind, and their jobs."""

import re
from pathlib import Path as FilePath
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, File, HTTPException, Path, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Field

from reintegra.errors import ReintegraError
from reintegra.paintings.engine import Progress
from reintegra.web import sources
from reintegra.web.display import shown
from reintegra.web.jobs import Report
from reintegra.web.pyramid import COARSEST, overlay, tile_box
from reintegra.web.routes.common import Opened, Run, Served
from reintegra.web.shapes import Polygon, Strict, Stroke
from reintegra.web.shelf import THUMBNAIL
from reintegra.web.transfers import Scratch, zipped

router = APIRouter(tags=["Projects"])
Layer = Annotated[str | None, Field(description="A painting has `marked`; a manuscript has `ink` and `lost`.")]
Index = Annotated[int, Path(ge=-(2**20), le=2**20)]
RAW_BODY = {"requestBody": {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}}


class Mark(Strict):
    shape: Stroke | Polygon = Field(discriminator="type")
    layer: Layer = None
    erase: bool = False


class Imported(Strict):
    mask: UploadFile
    layer: Layer = None
    invert_mask: bool = False


@router.get("/setup")
async def setup(server: Served) -> dict[str, Any]:
    """The upload limit in bytes, and the name of the folder that was named at start."""
    folder = server.settings.folder
    return {"upload_limit": server.settings.upload_limit, "folder": folder and folder.name}


@router.get("/folder")
def list_folder(server: Served) -> list[str]:
    """The images in that folder and below it."""
    return sources.names_in(server.settings.folder) if server.settings.folder else []


@router.get("/projects")
def list_projects(server: Served) -> list[dict[str, Any]]:
    """The saved projects, the latest first."""
    return server.shelf.listing()


@router.post("/projects", openapi_extra=RAW_BODY)
async def begin_project(
    request: Request,
    run: Run,
    kind: Literal["painting", "manuscript"],
    name: Annotated[str | None, Query(description="The name of the image that is the request's body.")] = None,
    file: Annotated[str | None, Query(description="An image in the folder named at start.")] = None,
    sample: bool = False,
) -> Report:
    """Begin a project from an upload, a file or the bundled sample."""
    if [name is not None, file is not None, sample].count(True) != 1:
        raise ReintegraError("expected one of name (with the image as the body), file and sample")
    server = run.server
    source = None if file is None else sources.file_in(server.settings.folder, file)
    scratch = Scratch(server.settings.projects)
    if name is not None:
        try:
            async with await anyio.open_file(source := scratch.path("image", name), "wb") as upload:
                async for chunk in request.stream():
                    await upload.write(chunk)
        except BaseException:
            scratch.close()
            raise

    def begin(progress: Progress) -> dict[str, Any]:
        try:
            if source is None:
                return sources.begin_sample(kind, server.shelf, scratch, progress).summary()
            return server.shelf.begin(kind, source, progress, move=file is None).summary()
        finally:
            scratch.close()

    return await run.follow(server.jobs.start("Opening", begin))


@router.get("/projects/{project}")
async def get_project(opened: Opened, server: Served) -> dict[str, Any]:
    """A project as it stands, with the jobs that are running on it."""
    jobs = [job.report for job in server.jobs.running(opened.queue)]
    return await run_in_threadpool(opened.summary) | {"jobs": jobs}


@router.delete("/projects/{project}")
async def delete_project(project: str, run: Run) -> Report:
    """Delete a project, with its copy of the image and its last export."""
    shelf, jobs = run.server.shelf, run.server.jobs
    if opened := shelf.if_open(project):
        jobs.cancel(opened.queue)

    def delete(_: Progress) -> dict[str, Any]:
        shelf.delete(project)
        return {"deleted": project}

    return await run.follow(jobs.start("Deleting", delete, opened.queue if opened else None))


@router.get("/projects/{project}/thumbnail", response_class=FileResponse)
def thumbnail(project: str, server: Served) -> Response:
    """A small JPEG of the original."""
    path = server.shelf.folder(project) / THUMBNAIL
    return FileResponse(path) if path.is_file() else shown(None)


@router.get("/projects/{project}/tiles/{layer}/{level}/{column}/{row}", response_class=Response)
def tile(opened: Opened, layer: str, level: Annotated[int, Path(ge=0, le=COARSEST)], column: Index, row: Index) -> Any:
    """A square of the picture halved `level` times: `original` or `restored` as JPEG, or a layer as a PNG stencil."""
    state, box = opened.state, tile_box(level, column, row)
    if layer in ("original", "restored"):
        retouched = opened.retouched(state) if layer == "restored" else None
        inside = (box & (retouched or opened.picture).box).area
        return shown(opened.pyramid.tile(level, box, retouched) if inside else None)
    if layer not in opened.layers(state):
        raise HTTPException(404, f"layer: this project has no {layer!r}")
    return shown(overlay(opened.layers(state)[layer], level, box))


@router.post("/projects/{project}/mark")
async def mark(opened: Opened, run: Run, body: Mark) -> Report:
    """Draw on a mask, or erase. On a painting, erasing also brings the original back from under a fill."""
    label, box = "Erase" if body.erase else "Brush" if body.shape.type == "stroke" else "Polygon", opened.picture.box
    return await run(opened, label, lambda _: opened.mark(body.layer, body.shape.region(box), label, erase=body.erase))


@router.post("/projects/{project}/mask")
async def import_mask(opened: Opened, run: Run, form: Annotated[Imported, File()]) -> Report:
    """Take a mask from a file. It is added to a painting's marks, and replaces a manuscript's mask."""
    scratch = Scratch(run.server.settings.projects)
    path = await run_in_threadpool(scratch.keep, "mask", form.mask)

    def work(_: Progress) -> None:
        try:
            opened.import_mask(form.layer, path, invert=form.invert_mask)
        finally:
            scratch.close()

    return await run(opened, "Importing the mask", work)


@router.post("/projects/{project}/undo")
async def undo(opened: Opened, run: Run) -> Report:
    """Take back the last step."""
    return await run(opened, "Undoing", lambda _: opened.move(-1))


@router.post("/projects/{project}/redo")
async def redo(opened: Opened, run: Run) -> Report:
    """Bring back the step that was last undone."""
    return await run(opened, "Redoing", lambda _: opened.move(1))


@router.get("/projects/{project}/exports/{export}", response_class=FileResponse)
def download(project: str, export: str, server: Served, name: str | None = None) -> Response:
    """One file of the last export or, with no `name`, all of them as a ZIP."""
    folder = server.shelf.folder(project)
    files = {path.name: path for path in (folder / export).glob("*")} if re.fullmatch(r"export-\w+", export) else {}
    if not files or name not in (None, *files):
        raise HTTPException(404, f"{name or export}: not in the last export; export again")
    if name:
        return FileResponse(files[name], filename=name)
    source = next((folder / "source").glob("*"), FilePath("export"))
    return zipped(sorted(files.values()), f"{source.stem}.zip")


@router.get("/jobs/{job}", tags=["Jobs"])
async def follow_job(job: str, run: Run) -> Report:
    """A job's progress, and then its outcome."""
    return await run.follow(run.server.jobs.get(job))


@router.delete("/jobs/{job}", tags=["Jobs"])
async def cancel_job(job: str, run: Run) -> Report:
    """Stop a job where it next reports progress. A cancelled job changes nothing."""
    found = run.server.jobs.get(job)
    found.cancelled = True
    return await run.follow(found)
