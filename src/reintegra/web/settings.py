"""What is decided when the server starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reintegra.errors import ReintegraError
from reintegra.models import Model, ModelLike, shipped_models


@dataclass(frozen=True, kw_only=True)
class Settings:
    projects: Path  # where work is saved
    folder: Path | None = None  # the one folder whose images may be opened
    token: str | None = None  # without one, only requests addressed to this machine's loopback are answered
    upload_limit: int  # bytes in one request
    models: Mapping[str, Model] = field(default_factory=dict)  # by job, in place of the shipped defaults
    corpus: Path | None = None

    def model(self, job: str, name: str | None = None) -> ModelLike:
        """A client can name a shipped model, but never a path."""
        if name is not None and name not in shipped_models():
            raise ReintegraError(f"model: expected one of {', '.join(shipped_models())}, not {name!r}")
        return name or self.models.get(job)
