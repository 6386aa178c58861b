"""Handing out a folder's tasks, and putting what comes back in its place."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from reintegra.batch.local import Outcomes, on_this_machine
from reintegra.batch.receipts import OutputFolder, Spared
from reintegra.batch.tasks import Job, Outcome, Task, attempt
from reintegra.errors import ReintegraError
from reintegra.models import shipped_models


def run_all(
    job: Job, tasks: Sequence[Task], output: Path, *, force: bool, jobs: int | None, scheduler: str | None
) -> Outcomes:
    """Each task's outcome, once its files are in `output`. Closing the generator stops the work."""
    fingerprint, spared = job.fingerprint(), Spared()
    for path in {path for task in tasks for path in task.inputs.values()}:
        spared.add(path, "this is an input, and inputs are never overwritten")
    with ExitStack() as stack:
        if scheduler is None:
            run = partial(on_this_machine, jobs=jobs)
        else:
            from reintegra.batch.cluster import connected, on_cluster

            run = partial(on_cluster, client=stack.enter_context(connected(scheduler)))
            job, tasks, output = _from_anywhere(job, tasks, output)
        folder = OutputFolder(output, force)
        stack.enter_context(folder.opened())
        for task, outcome in stack.enter_context(closing(run(partial(attempt, job, fingerprint, folder), tasks))):
            yield task, _placed(folder, task, outcome, spared)


def _from_anywhere(job: Job, tasks: Sequence[Task], output: Path) -> tuple[Job, Sequence[Task], Path]:
    """With absolute paths, since a cluster's workers were started in other folders."""
    models = {
        option: (model if model is None or model in shipped_models() else str(Path(model).absolute()), kind)
        for option, (model, kind) in job.models.items()
    }
    tasks = [replace(task, inputs={role: path.absolute() for role, path in task.inputs.items()}) for task in tasks]
    return replace(job, models=models), tasks, output.absolute()


def _placed(folder: OutputFolder, task: Task, outcome: Outcome, spared: Spared) -> Outcome:
    if outcome.receipt is None:
        return outcome
    if outcome.scratch is not None:
        try:
            folder.place(task.name, outcome.receipt, outcome.scratch, spared)
        except ReintegraError as error:
            return Outcome.of_error(error)
        finally:
            shutil.rmtree(outcome.scratch, ignore_errors=True)
    reason = f"is an output of {task.inputs['image'].name} too; rename one of the two"
    for file in outcome.receipt.files:
        spared.add(folder.path / file, reason)
    return outcome
