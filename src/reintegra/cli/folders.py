"""Running a command on one file, or on every image in a folder."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from reintegra.cli.console import complain, print_json
from reintegra.errors import ReintegraError

Work = Callable[[Path, Path], tuple[str, dict[str, Any]]]  # from an image and its output to a line and a result


def for_each_image(source: Path, output: Path, work: Work, *, as_json: bool, suffix: str | None = None) -> None:
    """In a folder, a bad file is reported and the rest go on. Outputs there take `suffix`, or a lossless one."""
    if not source.is_dir():
        line, result = work(source, output)
        print_json(result) if as_json else print(line)
        return
    from reintegra.images import find_images

    images = find_images(source, "*")
    if not images:
        raise ReintegraError(f"{source}: holds no image")
    if output.exists() and (not output.is_dir() or output.samefile(source)):
        raise ReintegraError(f"{output}: give another folder for the results")
    stems, results = Counter(image.stem.lower() for image in images), []
    for image in images:
        ending = suffix or (".tif" if image.suffix.lower() in (".jpg", ".jpeg") else image.suffix)
        name = image.stem if stems[image.stem.lower()] == 1 or (ending == image.suffix and not suffix) else image.name
        try:
            line, result = work(image, output / f"{name}{ending}")
        except ReintegraError as error:
            complain(str(error))
            line, result = "", {"image": image, "error": str(error)}
        results.append(result)
        if line and not as_json:
            print(line)
    failed = sum("error" in result for result in results)
    print_json(results) if as_json else print(f"{len(images) - failed} of {len(images)} images done.")
    if failed:
        raise typer.Exit(1)


def mask_finder(masks: Path) -> Callable[[Path], Path]:
    """From an image to its mask: the file given, or the one in a folder that has the image's stem."""
    if not masks.is_dir():
        return lambda _: masks
    from reintegra.images import find_images

    by_stem: dict[str, list[Path]] = {}
    for path in (*find_images(masks, "*"), *masks.glob("*.json")):
        by_stem.setdefault(path.stem, []).append(path)

    def find(image: Path) -> Path:
        found = by_stem.get(image.name) or by_stem.get(image.stem, [])
        if len(found) != 1:
            raise ReintegraError(f"{image}: {masks} has {len(found) or 'no'} masks named {image.stem}.*")
        if found[0].samefile(image):
            raise ReintegraError(f"{image}: would be its own mask; keep the masks in another folder")
        return found[0]

    return find
