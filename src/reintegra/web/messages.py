"""Errors and notices in plain words, without the server's own paths."""

import errno
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from reintegra.errors import ReintegraError

_notices: ContextVar[list[str]] = ContextVar("notices")


def plain(message: str, projects: Path) -> str:
    """Files that the server keeps are called by their names alone."""
    return re.sub(rf"{re.escape(f'{projects}{os.sep}')}([\w.-]+{re.escape(os.sep)}){{0,2}}", "", message)


def explained(error: Exception, projects: Path) -> tuple[int, str]:
    """The HTTP status of an error, and one line about it."""
    causes = [each for each in (error, error.__cause__) if isinstance(each, OSError)]
    if any(cause.errno in (errno.ENOSPC, errno.EDQUOT) for cause in causes):
        return 507, "The disk is full, so this step was not done. Your earlier work is saved."
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, ReintegraError):
        return 422, plain(str(error), projects)
    if isinstance(error, RequestValidationError):
        faults = [f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}" for each in error.errors()]
        return 422, "; ".join(faults[:5])
    if isinstance(error, ClientDisconnect):
        return 400, "The upload was cut short."
    if isinstance(error, PermissionError):
        return 422, plain(f"{error.filename}: {error.strerror}", projects)
    if isinstance(error, MemoryError):
        return 507, "There is not enough memory for this step. Your earlier work is saved."
    logging.getLogger("uvicorn.error").error("A request failed", exc_info=error)
    return 500, "Reintegra met a fault of its own; its terminal has the details. Your earlier work is saved."


@contextmanager
def noticing() -> Iterator[list[str]]:
    """Collects the warnings that the library logs on this thread."""
    notices: list[str] = []
    token = _notices.set(notices)
    try:
        yield notices
    finally:
        _notices.reset(token)


class Noticer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _notices.get([]).append(record.getMessage())


NOTICER = Noticer(logging.WARNING)
