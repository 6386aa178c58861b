"""All the projects in one folder: listing, beginning, opening and deleting them."""

import re
import secrets
import shutil
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout
from starlette.exceptions import HTTPException

from reintegra.errors import ReintegraError, reading
from reintegra.images import open_picture
from reintegra.outputs import atomic
from reintegra.paintings.engine import Progress
from reintegra.web.display import write_thumbnail
from reintegra.web.journal import INDEX, Journal
from reintegra.web.manuscript import Manuscript
from reintegra.web.messages import plain
from reintegra.web.painting import Painting
from reintegra.web.project import Project
from reintegra.web.pyramid import Pyramid
from reintegra.web.settings import Settings
from reintegra.web.transfers import SCRATCH, copy, safe_name

KINDS: dict[str, Callable[..., Project[Any]]] = {"painting": Painting, "manuscript": Manuscript}
ID = re.compile(r"[0-9a-f]{16}")
KEPT_OPEN = 8
OVERVIEW, THUMBNAIL, UNFINISHED = "overview.npz", "thumbnail.jpg", ".unfinished"


class Shelf:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.root = settings, settings.projects
        self._claim = FileLock(self.root / ".lock", timeout=0, thread_local=False)
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._claim.acquire()
        except Timeout:
            raise ReintegraError(
                f"{self.root}: another server is using it; stop it, or give other --projects"
            ) from None
        except OSError as error:
            raise ReintegraError(f"{self.root}: projects cannot be kept here ({error.strerror})") from error
        self._sweep()
        # A project is open only once: it stays in `_open` for as long as any request or job holds it.
        self._open: WeakValueDictionary[str, Project[Any]] = WeakValueDictionary()
        self._recent: deque[Project[Any]] = deque(maxlen=KEPT_OPEN)
        self._opening: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def close(self) -> None:
        self._claim.release()

    def listing(self) -> list[dict[str, Any]]:
        """The latest first. One that cannot be opened is listed with the reason, and left as it is."""
        found = []
        for folder in (index.parent for index in self.root.glob(f"*/{INDEX}") if ID.fullmatch(index.parent.name)):
            try:
                journal = Journal(folder)
                found.append(journal.listing | {"saved": journal.index.get("saved", "")})
            except ReintegraError as error:
                found.append(
                    {"id": folder.name, "name": folder.name, "saved": "", "error": plain(str(error), self.root)}
                )
        return sorted(found, key=lambda each: each["saved"], reverse=True)

    def begin(self, kind: str, source: Path, progress: Progress, *, move: bool) -> Project[Any]:
        """The project keeps its own copy of `source`, so that it opens whatever becomes of the original."""
        folder, name, copying = self.root / secrets.token_hex(8), safe_name(source.name), 0 if move else 0.4
        try:
            folder.mkdir()
            (folder / UNFINISHED).touch()
            with atomic(folder / "source" / name) as partial:
                source.replace(partial) if move else copy(source, partial, lambda share: progress(share * copying))
            picture = open_picture(folder / "source" / name)
            pyramid = Pyramid(picture, folder / OVERVIEW, lambda share: progress(copying + share * (1 - copying)))
            write_thumbnail(folder / THUMBNAIL, pyramid)
            project = KINDS[kind](Journal.begin(folder, kind, name, picture.box), picture, pyramid, self.settings)
            (folder / UNFINISHED).unlink()
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return self._keep(project)

    def folder(self, project: str) -> Path:
        if not ID.fullmatch(project) or not (self.root / project / INDEX).is_file():
            raise HTTPException(404, "project: there is none with this id; it may have been deleted")
        return self.root / project

    def open(self, project: str) -> Project[Any]:
        folder = self.folder(project)
        with self._lock:
            opening = self._opening[project]
        with opening:
            if (known := self._open.get(project)) is not None:
                return self._keep(known)
            journal = Journal(folder)
            with reading(folder / INDEX):
                kind = KINDS[journal.kind]
            picture = open_picture(journal.source)
            return self._keep(kind(journal, picture, Pyramid(picture, folder / OVERVIEW), self.settings))

    def if_open(self, project: str) -> Project[Any] | None:
        return self._open.get(project)

    def delete(self, project: str) -> None:
        folder = self.folder(project)
        with self._lock:
            if (known := self._open.pop(project, None)) is not None:
                known.deleted = True
                with suppress(ValueError):
                    self._recent.remove(known)
        (folder / INDEX).replace(folder / UNFINISHED)  # whatever cannot go now goes at the next start
        shutil.rmtree(folder, ignore_errors=True)

    def _keep(self, project: Project[Any]) -> Project[Any]:
        with self._lock:
            with suppress(ValueError):
                self._recent.remove(project)
            self._recent.append(project)
            return self._open.setdefault(project.journal.folder.name, project)

    def _sweep(self) -> None:
        """Remove what a killed server left half made."""
        unfinished = [mark.parent for mark in self.root.glob(f"*/{UNFINISHED}") if ID.fullmatch(mark.parent.name)]
        for folder in (*self.root.glob(f"{SCRATCH}*"), *unfinished):
            if not (folder / INDEX).exists():
                shutil.rmtree(folder, ignore_errors=True)
        for partial in self.root.glob(f"{'[0-9a-f]' * 16}/**/.reintegra-*.part"):
            partial.unlink()
