"""Files on their way in and out."""

import io
import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from fastapi import UploadFile
from starlette.responses import StreamingResponse

from reintegra.errors import reading
from reintegra.paintings.engine import Progress

CHUNK = 2**20
LONGEST_STEM = 180  # bytes, which leaves room for the endings of a record's files
SCRATCH = ".reintegra-scratch-"


def safe_name(name: str | None) -> str:
    """A client's file name, as one that the file system takes and that names no other folder."""
    name = re.split(r"[/\\]", name or "")[-1]
    name = re.sub(r"[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "_", name).strip(". ")
    if os.name == "nt":  # characters that Windows forbids, and the names of its devices
        name = re.sub(r'[<>:"|?*]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', "_", name, flags=re.IGNORECASE)
    path = Path(name or "untitled")
    stem, suffix = (path.stem, path.suffix) if len(path.suffix) < 8 else (path.name, "")
    return stem.encode()[:LONGEST_STEM].decode(errors="ignore") + suffix


def restored_name(name: str) -> str:
    """In the source's own format, if that is lossless."""
    path = Path(name)
    keeps = path.suffix.lower() in (".png", ".tif", ".tiff", ".jp2", ".webp")
    return f"{path.stem}-restored{path.suffix if keeps else '.tif'}"


def copy(source: Path, target: Path, progress: Progress) -> None:
    with target.open("wb") as output:
        with reading(source.name):
            file, size = source.open("rb"), source.stat().st_size
        with file:
            while chunk := file.read(CHUNK):
                output.write(chunk)
                progress(file.tell() / max(size, file.tell()))


class Scratch:
    """A folder for one request's files. It goes when it is closed, or else when nothing refers to it."""

    def __init__(self, projects: Path) -> None:
        self._folder = TemporaryDirectory(prefix=SCRATCH, dir=projects, ignore_cleanup_errors=True)
        self.close = self._folder.cleanup

    def path(self, role: str, name: str | None) -> Path:
        path = Path(self._folder.name, role, safe_name(name))
        path.parent.mkdir(exist_ok=True)
        return path

    def keep(self, role: str, upload: UploadFile) -> Path:
        path = self.path(role, upload.filename or role)
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file, CHUNK)
        return path


def zipped(paths: Iterable[Path], name: str) -> StreamingResponse:
    """An archive that is made as it is sent. Pictures are compressed already, so it only stores."""

    def chunks() -> Iterator[bytes]:
        pipe = _Pipe()
        with zipfile.ZipFile(pipe, "w") as archive:
            for path in paths:
                with path.open("rb") as file, archive.open(zipfile.ZipInfo.from_file(path, path.name), "w") as entry:
                    while chunk := file.read(CHUNK):
                        entry.write(chunk)
                        if pipe.size >= CHUNK:
                            yield pipe.drain()
        yield pipe.drain()

    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
    return StreamingResponse(chunks(), headers=headers, media_type="application/zip")


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.parts, self.size = list[bytes](), 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.parts.append(bytes(data))
        self.size += len(data)
        return len(data)

    def drain(self) -> bytes:
        parts, self.parts, self.size = self.parts, [], 0
        return b"".join(parts)
