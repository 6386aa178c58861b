"""The application: the routes and the page, behind the guard."""

import logging
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import reintegra
from reintegra.errors import ReintegraError
from reintegra.web.guard import Guard
from reintegra.web.jobs import Jobs
from reintegra.web.messages import NOTICER, explained
from reintegra.web.routes import manuscripts, paintings, projects, verbs
from reintegra.web.routes.common import Problem, Server
from reintegra.web.settings import Settings
from reintegra.web.shelf import Shelf

STATIC = Path(__file__).parent / "static"


def create_app(settings: Settings) -> FastAPI:
    server = Server(settings, Shelf(settings), Jobs(settings.projects))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        server.jobs.cancel()
        for job in server.jobs.running():
            await job.wait(None)
        server.shelf.close()

    async def refuse(_: Request, error: Exception) -> JSONResponse:
        status, detail = explained(error, settings.projects)
        return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)

    app = FastAPI(
        title="Reintegra",
        version=reintegra.__version__,
        summary="Virtual restoration of paintings and manuscripts. In every mask, white means lost.",
        lifespan=lifespan,
        docs_url=None,  # these two pages would load their scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server = server
    for kind in (ReintegraError, RequestValidationError, HTTPException, ClientDisconnect, OSError, Exception):
        app.add_exception_handler(kind, refuse)
    for routes in (verbs, projects, paintings, manuscripts):
        app.include_router(routes.router, prefix="/api")
    app.get("/", include_in_schema=False, name="page")(lambda: FileResponse(STATIC / "index.html"))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guard, settings)
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, and browsers then refuse it
    logging.getLogger("reintegra").addHandler(NOTICER)
    return app
