"""`reintegra serve`."""

import os
import re
import secrets
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reintegra.errors import ReintegraError

PROJECTS = Path("~/reintegra-projects")


def serve(
    folder: Annotated[Path | None, Argument(help="A folder whose images the workbench may open.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8470,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs the token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="REINTEGRA_TOKEN", help="Asked of every client. One is made up if it is needed.")
    ] = None,
    projects: Annotated[Path, Option(help="Where work is saved.")] = PROJECTS,
    upload_limit: Annotated[int, Option(min=1, help="The most that one request may carry, in MB.")] = 4000,
    model: Annotated[list[str] | None, Option(help="Use this model in place of its job's default.")] = None,
    corpus: Annotated[Path | None, Option(help="UTF-8 text to take the language from, in place of the Bible.")] = None,
    browser: Annotated[bool, Option(help="Open the workbench in a browser.")] = True,
) -> None:
    """Open the workbench: both jobs in a browser, and the same verbs over HTTP."""
    import threading
    import webbrowser

    from reintegra.models import load_model
    from reintegra.web.guard import is_loopback
    from reintegra.web.server import run
    from reintegra.web.settings import Settings

    if folder is not None and not folder.is_dir():
        raise ReintegraError(f"{folder}: no such folder")
    if corpus is not None and not corpus.is_file():
        raise ReintegraError(f"{corpus}: no such file")
    if token and not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
        raise ReintegraError("token: expected at least 16 letters, digits, hyphens or underscores")
    settings = Settings(
        projects=projects.expanduser().resolve(),
        folder=folder and folder.resolve(),
        token=token or (None if is_loopback(host) else secrets.token_urlsafe(24)),
        upload_limit=upload_limit * 10**6,
        models={each.card.job: each for each in map(load_model, model or ())},
        corpus=corpus,
    )

    def ready(address: str) -> None:
        print(f"The workbench is at {address}\nWork is saved in {settings.projects}. Ctrl-C stops it.", flush=True)
        has_screen = sys.platform in ("win32", "darwin") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if browser and has_screen:  # without a screen, a text browser would take over the terminal
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    run(settings, host, port, ready)
