"""Writing files so that nothing is lost and nothing is left half-written."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reintegra.errors import ReintegraError, reading


def check_writable(path: Path, *, inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """Refuse to replace an input ever, and any other file unless `force` is given."""
    if not path.exists():
        return
    if any(source is not None and source.exists() and path.samefile(source) for source in inputs):
        raise ReintegraError(f"{path}: this is an input, and inputs are never overwritten")
    if path.is_dir():
        raise ReintegraError(f"{path}: this is a folder; give a file name")
    if not force:
        raise ReintegraError(f"{path}: already exists; use --force (force=True) to replace it")


def described(path: Path) -> dict[str, str]:
    """A file as a record names it."""
    with reading(path), path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to; it becomes `path` only once the block has finished."""
    partial = path.with_name(f".reintegra-{secrets.token_hex(6)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ReintegraError(f"{path}: cannot be written ({error.strerror or error})") from error
