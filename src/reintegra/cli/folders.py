"""Running a command on one file, or on every image in a folder."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import typer

from reintegra.batch.tasks import Job, Outcome, Task
from reintegra.cli.console import complain, print_json, progress_bar
from reintegra.errors import ReintegraError

HOPELESS = 3  # files that fail in the very same words, with none done, before the fault is taken to be the command's
NOT_MASKS = {"lines": "*.xml", "corpus": "*.txt"}  # by role, the files that a folder pairs with images
NAMED = 10  # failures, in the summary


def for_each_image(
    job: Job,
    source: Path,
    output: Path,
    *,
    paired: dict[str, Path | None] | None = None,
    suffix: str | None = None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """`paired` gives the other inputs by role: each a file for all images, or a folder to pair by stem.

    A folder's outputs take `suffix`, or else a lossless one. With "", each is a folder of files.
    """
    others = {role: path for role, path in (paired or {}).items() if path is not None}
    finders = {role: _finder(role, path) for role, path in others.items()}

    def inputs_of(image: Path) -> dict[str, Path]:
        return {"image": image} | {role: find(image) for role, find in finders.items()}

    if not source.is_dir():
        if scheduler is not None:
            raise ReintegraError(f"{source}: --scheduler is for a folder, and this is not one")
        with progress_bar(source.name) as progress:
            text, result = job.run(inputs_of(source), output, force=force, progress=progress)
        print_json(result) if as_json else print(f"{output}: {text}")
        return

    from reintegra.batch.runner import run_all

    for folder in (source, *filter(Path.is_dir, others.values())):
        if output.exists() and (not output.is_dir() or output.samefile(folder)):
            raise ReintegraError(f"{output}: is a file or holds inputs; give another folder for the results")
    tasks, refused = _plan(source, suffix, inputs_of)
    with closing(run_all(job, tasks, output, force=force, jobs=jobs, scheduler=scheduler)) as outcomes:
        complete = _report(chain(refused, outcomes), len(tasks) + len(refused), output, as_json)
    if not complete:
        raise typer.Exit(1)


def _plan(
    source: Path, suffix: str | None, inputs_of: Callable[[Path], dict[str, Path]]
) -> tuple[list[Task], list[tuple[Task, Outcome]]]:
    """The tasks to run, and those that cannot be. Images that share a stem keep their own suffix in the name."""
    from reintegra.images import find_images

    images = find_images(source, "*")
    if not images:
        raise ReintegraError(f"{source}: holds no image")
    stems = Counter(image.stem.lower() for image in images)
    tasks: dict[str, Task] = {}
    refused = []
    for image in images:
        ending = suffix
        if ending is None:
            ending = ".tif" if image.suffix.lower() in (".jpg", ".jpeg") else image.suffix
        plain = stems[image.stem.lower()] == 1 or (suffix is None and ending == image.suffix)
        name = (image.stem if plain else image.name) + ending
        try:
            if name in tasks:
                raise ReintegraError(f"{image}: its output would be that of {tasks[name].inputs['image']}; rename one")
            tasks[name] = Task(inputs_of(image), name)
        except ReintegraError as error:
            refused.append((Task({"image": image}, name), Outcome.of_error(error)))
    return list(tasks.values()), refused


def _report(outcomes: Iterator[tuple[Task, Outcome]], total: int, output: Path, as_json: bool) -> bool:
    """Print each outcome as it comes, keeping none, and then a summary. Returns whether all is written."""
    counts: Counter[str] = Counter()
    said: Counter[str] = Counter()
    failed, began = [], time.monotonic()
    try:
        with progress_bar(f"{total:,} images") as progress:
            for task, outcome in outcomes:
                image, message = task.inputs["image"], outcome.message
                counts[outcome.status] += 1
                for notice in outcome.notices:
                    if notice not in said:
                        complain(notice)
                    said[notice] += 1
                if outcome.status == "failed":
                    complain(message if message.startswith(f"{image}:") else f"{image}: {message}")
                    failed.append(image.name)
                    said[message] += 1
                if as_json:
                    more = {"error": message} if outcome.status == "failed" else {"output": output / task.name}
                    row = {"image": image, "status": outcome.status} | more | outcome.result
                    print("," if counts.total() > 1 else "[", json.dumps(row, default=str), sep="", flush=True)
                elif outcome.status == "done":
                    print(f"{output / task.name}: {message}", flush=True)
                progress(counts.total() / total)
                if outcome.disk_full or (said[message] >= HOPELESS and len(failed) == counts.total()):
                    break
    finally:
        if counts:
            summary = _summary(counts, total, sorted(failed), time.monotonic() - began)
            print("]" if as_json else summary)
            if as_json:
                complain(summary)
    return counts["done"] + counts["skipped"] == total


def _summary(counts: Counter[str], total: int, failed: list[str], seconds: float) -> str:
    parts = [f"{counts['done'] + counts['skipped']:,} of {total:,} images done in {seconds:,.1f} s"]
    if counts["skipped"]:
        parts.append(f"{counts['skipped']:,} of them were done before")
    if failed:
        parts.append(f"{len(failed):,} failed ({', '.join(failed[:NAMED])}{', ...' * (len(failed) > NAMED)})")
    if counts.total() < total:
        parts.append(f"{total - counts.total():,} were not reached, and the same command goes on with them")
    return "; ".join(parts) + "."


def _finder(role: str, given: Path) -> Callable[[Path], Path]:
    """From an image to another of its inputs: the file given, or the one in a folder that has the image's stem."""
    if not given.is_dir():
        return lambda _: given
    from reintegra.images import find_images

    paths = given.glob(NOT_MASKS[role]) if role in NOT_MASKS else (*find_images(given, "*"), *given.glob("*.json"))
    by_stem: dict[str, list[Path]] = {}
    for path in paths:
        by_stem.setdefault(path.stem, []).append(path)

    def find(image: Path) -> Path:
        found = by_stem.get(image.name) or by_stem.get(image.stem, [])
        if len(found) != 1:
            wanted = NOT_MASKS[role].replace("*", image.stem) if role in NOT_MASKS else f"{image.stem}.*"
            kind = "files" if role in NOT_MASKS else "masks"
            raise ReintegraError(f"{image}: {given} has {len(found) or 'no'} {kind} named {wanted}")
        if image.exists() and found[0].exists() and found[0].samefile(image):
            raise ReintegraError(f"{image}: would be its own mask; keep the masks in another folder")
        return found[0]

    return find
