"""Listening, and getting the networks ready meanwhile."""

import os
import socket
import threading
from collections.abc import Callable

import numpy as np
import uvicorn

import reintegra
from reintegra.errors import ReintegraError
from reintegra.samples import HERE
from reintegra.web.app import create_app
from reintegra.web.settings import Settings


def run(settings: Settings, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` is given the address to open, once connections are taken."""
    app, six = create_app(settings), ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if six else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ReintegraError(f"{host} port {port}: {cause}; give another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms for an ACK
    name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if six else host
    threading.Thread(target=_warm_up, args=[settings]).start()
    ready(f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={settings.token}" if settings.token else ""))
    config = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def _warm_up(settings: Settings) -> None:
    """Load, or compile, what the first fill and the first completion would otherwise wait for."""
    lost = np.zeros((96, 96), bool)
    lost[36:60, 36:60] = True
    reintegra.fill(
        np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8), lost, model=settings.model("paintings")
    )
    reintegra.complete(HERE / "letter.png", HERE / "letter-mask.png", samples=1).samples  # noqa: B018
