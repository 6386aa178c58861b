"""What the routes share: the server's parts, and the way in which a job is answered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Request, Response
from pydantic import BaseModel, Field

from reintegra.errors import ReintegraError
from reintegra.paintings.engine import Progress
from reintegra.web.jobs import Job, Jobs, Report
from reintegra.web.project import Project
from reintegra.web.settings import Settings
from reintegra.web.shapes import Strict
from reintegra.web.shelf import Shelf

Seed = Annotated[int, Field(description="The same seed gives the same result.")]
ModelName = Annotated[str | None, Field(description="A shipped model's name.")]
Rotate = Annotated[float | None, Field(description="Degrees clockwise to upright, if that is not to be found.")]
Marks = Annotated[Literal["djd", "leiden"] | None, Field(description="By default, DJD's for a right-to-left script.")]


class Problem(BaseModel):
    detail: str = Field(description="One line that names the file or the option, and the cause.")


class Manner(Strict):
    style: str = Field("imitative", description="imitative, smooth, tratteggio or neutral.")
    model: ModelName = None
    seed: Seed = 0
    stroke: float | None = Field(None, description="Tratteggio's stroke width: millimetres, or else pixels.")

    def manner(self, settings: Settings) -> dict[str, Any]:
        return self.model_dump(include={"style", "seed", "stroke"}) | {"model": settings.model("paintings", self.model)}


@dataclass(frozen=True)
class Server:
    settings: Settings
    shelf: Shelf
    jobs: Jobs


async def _server(request: Request) -> Server:
    return request.app.state.server


Served = Annotated[Server, Depends(_server)]


def _opened(project: str, server: Served) -> Project[Any]:
    return server.shelf.open(project)


Opened = Annotated[Project[Any], Depends(_opened)]


def of_kind(kind: str) -> Any:
    async def checked(opened: Opened) -> Project[Any]:
        if opened.journal.kind != kind:
            raise ReintegraError(f"{opened.journal.name}: this project is a {opened.journal.kind}, not a {kind}")
        return opened

    return Depends(checked)


@dataclass
class _Runner:
    server: Served
    response: Response
    wait: Annotated[
        float | None,
        Query(ge=0, le=3600, description="Seconds to wait before answering 202. Without it, until the job ends."),
    ] = None

    async def follow(self, job: Job) -> Report:
        await job.wait(self.wait)
        self.response.status_code = job.status  # read first: a job that ends meanwhile is merely asked for again
        return job.report

    async def __call__(self, project: Project[Any], label: str, work: Callable[[Progress], Any]) -> Report:
        """Queue a change to a project. The job's result is what `work` returns, or else the project afterwards."""
        job = self.server.jobs.start(label, lambda progress: work(progress) or project.summary(), project.queue)
        return await self.follow(job)


Run = Annotated[_Runner, Depends(_Runner)]
