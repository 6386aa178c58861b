"""Work that goes on behind a request, reports its progress and can be cancelled."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from reintegra.paintings.engine import Progress
from reintegra.web.messages import explained, noticing, plain

REMEMBERED = 100  # finished jobs
Work = Callable[[Progress], dict[str, Any]]


class Cancelled(BaseException):
    """Not an Exception, so that no decoder or writer takes it for a fault in its file."""


class Report(BaseModel):
    id: str
    label: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: float = Field(default=0, description="The share done, from 0 to 1.")
    result: dict[str, Any] | None = Field(default=None, description="The project afterwards; for an export, its files.")
    notices: list[str] = []
    detail: str | None = Field(default=None, description="Why it failed.")


class Job:
    def __init__(self, label: str, work: Work, queue: Executor, projects: Path) -> None:
        self.report, self.queue = Report(id=secrets.token_hex(8), label=label), queue
        self.status, self.cancelled = 202, False
        self.future = queue.submit(self._run, work, projects)

    async def wait(self, seconds: float | None) -> None:
        if not self.future.done():
            await asyncio.wait([asyncio.wrap_future(self.future)], timeout=seconds)

    def _advance(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.report.progress = share

    def _run(self, work: Work, projects: Path) -> None:
        outcome: dict[str, Any]
        with noticing() as notices:
            try:
                self._advance(0)
                status, outcome = 200, {"state": "done", "progress": 1, "result": work(self._advance)}
            except Cancelled:
                status, outcome = 200, {"state": "cancelled"}
            except Exception as error:
                status, detail = explained(error, projects)
                outcome = {"state": "failed", "detail": detail}
        outcome["notices"] = [plain(notice, projects) for notice in notices]
        self.report, self.status = self.report.model_copy(update=outcome), status


class Jobs:
    """Used only from the event loop, so it needs no lock."""

    def __init__(self, projects: Path) -> None:
        self.projects, self.all = projects, dict[str, Job]()

    def start(self, label: str, work: Work, queue: Executor | None = None) -> Job:
        """Jobs that share a queue run one after another."""
        for old in [job for job in self.all.values() if job.future.done()][:-REMEMBERED]:
            del self.all[old.report.id]
        job = Job(label, work, queue or ThreadPoolExecutor(1), self.projects)
        self.all[job.report.id] = job
        return job

    def get(self, job: str) -> Job:
        if job not in self.all:
            raise HTTPException(404, "job: there is none with this id; the server may have been restarted")
        return self.all[job]

    def running(self, queue: Executor | None = None) -> list[Job]:
        return [job for job in self.all.values() if not job.future.done() and queue in (None, job.queue)]

    def cancel(self, queue: Executor | None = None) -> None:
        for job in self.running(queue):
            job.cancelled = True
