"""A folder of outputs that knows what each was made from.

An output's receipt is written before its files get their names. So whenever a run is killed, each file there is
either vouched for by a receipt or someone else's, and an output is finished if all of its receipt's files are there.
"""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from reintegra.errors import ReintegraError
from reintegra.outputs import atomic, described

RECEIPT_VERSION = 1
HIDDEN = ".reintegra"


@dataclass(frozen=True)
class Receipt:
    made_from: str  # a digest of the inputs, settings, models and software
    files: dict[str, str]  # each file's SHA-256, by its path within the folder
    version: int = RECEIPT_VERSION


@dataclass(frozen=True)
class OutputFolder:
    """Any process may ask what is `finished`. Only the one that has it `opened` may `place` files."""

    path: Path
    force: bool
    run: str = field(default_factory=lambda: secrets.token_hex(6))

    @property
    def scratch(self) -> Path:
        return self.path / HIDDEN / "scratch" / self.run

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Keep other runs out, and clear away what a killed one left."""
        from filelock import FileLock, Timeout

        with ExitStack() as stack:
            try:
                (self.path / HIDDEN).mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / HIDDEN / "lock", timeout=0))
                shutil.rmtree(self.scratch.parent, ignore_errors=True)
                for partial in (self.path / HIDDEN).glob(".reintegra-*.part"):  # a receipt that a kill cut short
                    partial.unlink()
                stack.callback(shutil.rmtree, self.scratch.parent, ignore_errors=True)
                self.scratch.mkdir(parents=True)
            except Timeout:
                raise ReintegraError(f"{self.path}: another run is writing to it") from None
            except OSError as error:
                raise ReintegraError(f"{self.path}: cannot be written ({error.strerror})") from error
            yield

    def finished(self, name: str, made_from: str) -> Receipt | None:
        """The receipt of an output that needs no more work. Raises if the work would have nowhere to go."""
        receipt = self._receipt(name)
        intact = self._intact(receipt)
        if receipt and receipt.made_from == made_from and len(intact) == len(receipt.files):
            return receipt
        self._check_free(list(receipt.files) if receipt else [name], made_from, receipt, intact)
        return None

    def place(self, name: str, new: Receipt, scratch: Path, spared: "Spared") -> None:
        """Give the files in `scratch` their names, and remove what is left of an output that they replace."""
        old = self._receipt(name)
        intact = self._intact(old)
        for file in (*new.files, *intact):
            spared.check(self.path / file)
        self._check_free(list(new.files), new.made_from, old, intact)
        try:
            for file in intact - new.files.keys():
                (self.path / file).unlink()
            with atomic(self._receipt_path(name)) as partial:
                partial.write_text(json.dumps(asdict(new), indent=1, sort_keys=True))
            for file in sorted(new.files, reverse=True):  # a picture comes after the files named for it
                (self.path / file).parent.mkdir(parents=True, exist_ok=True)
                (scratch / file).replace(self.path / file)
        except OSError as error:
            raise ReintegraError(f"{self.path / name}: cannot be written ({error.strerror})") from error

    def _check_free(self, files: list[str], made_from: str, old: Receipt | None, intact: set[str]) -> None:
        for file in () if self.force else sorted(intact.union(files)):
            if not (self.path / file).exists():
                continue
            if old is None or file not in old.files:
                cause = "already exists"
            elif old.made_from != made_from:
                cause = "was made from other inputs or settings"
            elif file not in intact:
                cause = "has been changed since it was made"
            else:
                continue
            raise ReintegraError(f"{self.path / file}: {cause}; use --force to replace it")

    def _intact(self, receipt: Receipt | None) -> set[str]:
        present = [file for file in (receipt.files if receipt else ()) if (self.path / file).is_file()]
        return {file for file in present if receipt and described(self.path / file)["sha256"] == receipt.files[file]}

    def _receipt_path(self, name: str) -> Path:
        return self.path / HIDDEN / f"{name}.json"

    def _receipt(self, name: str) -> Receipt | None:
        """One that is damaged, newer, or names files outside the folder vouches for nothing."""
        try:
            receipt = Receipt(**json.loads(self._receipt_path(name).read_bytes()))
            within = all(not Path(file).anchor and ".." not in Path(file).parts for file in receipt.files.keys())  # noqa: SIM118
        except (OSError, ValueError, TypeError, AttributeError):
            return None
        return receipt if receipt.version == RECEIPT_VERSION and receipt.files and within else None


class Spared:
    """Files that not even --force replaces, known by identity so that links and letter case do not hide them."""

    def __init__(self) -> None:
        self._reasons: dict[tuple[int, int], str] = {}

    def add(self, path: Path, reason: str) -> None:
        if path.exists():
            self._reasons[self._identity(path)] = reason

    def check(self, path: Path) -> None:
        if path.exists() and (reason := self._reasons.get(self._identity(path))):
            raise ReintegraError(f"{path}: {reason}")

    @staticmethod
    def _identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino
