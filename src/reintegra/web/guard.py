"""Who may ask, and how much they may send."""

import re
import secrets
from ipaddress import ip_address

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reintegra.web.settings import Settings

UPLOADS = re.compile(r"/api/(\w+|projects/\w+/mask)")  # these bodies go to disk
JSON_LIMIT = 8_000_000  # bytes; every other body is held in memory
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request, received = Request(scope), 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(request, received)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check_origin(request)
            answer = self._check_token(request) or self.app
            self._check_size(request, int(request.headers.get("content-length", 0)))
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await answer(scope, counted, with_headers)

    def _check_origin(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if not self.settings.token and not is_loopback(name):  # a page can point its own name at this machine
            raise HTTPException(403, "Host: this server answers only to localhost and 127.0.0.1")
        foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (origin is not None and origin.partition("://")[2] != host) or (foreign and request.scope["path"] != "/"):
            raise HTTPException(403, "Origin: other web pages may not use this server")

    def _check_token(self, request: Request) -> Response | None:
        """A browser brings the token once, in the address. It is then sent on, with the token as a cookie."""
        token = self.settings.token
        if not token:
            return None
        cookie = f"reintegra-{(request.scope.get('server') or (0, 0))[1]}"  # cookies are shared between ports
        in_address = request.query_params.get("token") if request.scope["path"] == "/" else None
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = in_address or bearer or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(), token.encode()):
            message = "token: missing or wrong; open the address that `reintegra serve` printed"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if not in_address:
            return None
        onward = RedirectResponse("/", 303)
        onward.set_cookie(cookie, token, httponly=True, samesite="lax")
        return onward

    def _check_size(self, request: Request, size: int) -> None:
        upload = UPLOADS.fullmatch(request.scope["path"])
        limit = self.settings.upload_limit if upload else JSON_LIMIT
        if size > limit:
            advice = "; start the server with a larger --upload-limit" if upload else ""
            raise HTTPException(413, f"the request is past the limit of {limit / 1e6:,g} MB{advice}")
