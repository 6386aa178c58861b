"""What a worker does with one file. It writes only to a scratch folder; `OutputFolder` takes it from there."""

import errno
import hashlib
import json
import logging
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import reintegra
from reintegra.batch.receipts import OutputFolder, Receipt
from reintegra.errors import ReintegraError
from reintegra.outputs import described
from reintegra.threads import at_most

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Job:
    """A command and its settings.

    `work` is a module's own function, so that another process can import it. It is called as
    `work(image, output, force=, progress=, **paired files, **models, **settings)`. It returns a text for people,
    of which a folder's run shows the first line, and a result for scripts.
    """

    work: Callable[..., tuple[str, dict[str, Any]]]
    settings: dict[str, Any]  # plain data
    models: dict[str, tuple[str | None, str]]  # by option: the model asked for, and its job

    def run(
        self, inputs: dict[str, Path], output: Path, *, force: bool = False, progress: Progress | None = None
    ) -> tuple[str, dict[str, Any]]:
        models = {option: model for option, (model, _) in self.models.items()}
        return self.work(output=output, force=force, progress=progress, **models, **inputs, **self.settings)

    def fingerprint(self) -> str:
        """Of all that decides a result, but for the input files."""
        from reintegra.models import load_model

        models = [load_model(model, job).sha256 for model, job in self.models.values()]
        return _digest([reintegra.__version__, self.work.__name__, self.settings, models])


@dataclass(frozen=True)
class Task:
    inputs: dict[str, Path]  # by role; "image" is always there
    name: str  # of its file or folder among the outputs


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "skipped", "failed"]
    message: str = ""
    result: dict[str, Any] = field(default_factory=dict)
    receipt: Receipt | None = None
    scratch: Path | None = None  # holds the files of a task that is done
    notices: list[str] = field(default_factory=list)
    disk_full: bool = False

    @classmethod
    def of_error(cls, error: BaseException) -> "Outcome":
        cause = error.__cause__ or error
        full = isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
        kind = "" if isinstance(error, ReintegraError) else f"{type(error).__name__}: "
        return cls("failed", kind + " ".join(str(error).splitlines()), disk_full=full)


def attempt(job: Job, fingerprint: str, folder: OutputFolder, task: Task, threads: int) -> Outcome:
    """Never raises. It may be repeated, or run twice at once, as when a cluster takes a worker for dead."""
    scratch = folder.scratch / secrets.token_hex(6)
    with _notices(of_all_threads=threads > 1) as notices, at_most(threads):
        try:
            if not folder.scratch.is_dir():
                raise ReintegraError(f"{folder.path}: a worker cannot see it; all must share it, at the same path")
            if job.fingerprint() != fingerprint:
                raise ReintegraError("a worker has another version of Reintegra or of a model; install the same on all")
            outcome = _make(job, fingerprint, folder, task, scratch)
        except Exception as error:  # whatever one file does, the rest go on
            shutil.rmtree(scratch, ignore_errors=True)
            outcome = Outcome.of_error(error)
    return replace(outcome, message=outcome.message.replace(str(scratch), str(folder.path)), notices=notices)


def _make(job: Job, fingerprint: str, folder: OutputFolder, task: Task, scratch: Path) -> Outcome:
    made_from = _digest([fingerprint, {role: described(path) for role, path in task.inputs.items()}])
    if receipt := folder.finished(task.name, made_from):
        return Outcome("skipped", receipt=receipt)
    scratch.mkdir()
    text, result = job.run(task.inputs, scratch / task.name)
    written = (path for path in scratch.rglob("*") if path.is_file())
    files = {path.relative_to(scratch).as_posix(): described(path)["sha256"] for path in written}
    return Outcome(
        "done", text.splitlines()[0], _moved(result, scratch, folder.path), Receipt(made_from, files), scratch
    )


def _moved(value: Any, old: Path, new: Path) -> Any:
    if isinstance(value, dict):
        return {key: _moved(each, old, new) for key, each in value.items()}
    return new / value.relative_to(old) if isinstance(value, Path) and value.is_relative_to(old) else value


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


@contextmanager
def _notices(*, of_all_threads: bool) -> Iterator[list[str]]:
    """Collect what the library logs, to show it where the user is. Other threads may be running other tasks."""
    notices: list[str] = []
    logger, own = logging.getLogger("reintegra"), threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if of_all_threads or record.thread == own:
                notices.append(record.getMessage())

    collector = Collector()
    logger.setLevel(logging.INFO)
    logger.addHandler(collector)
    try:
        yield notices
    finally:
        logger.removeHandler(collector)
