"""Who may talk to the server: only its own page, at the address that it printed."""

import re
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
OWN_HOST = re.compile(rf"({re.escape(LOOPBACK)}|localhost)(:\d+)?")
"""Any port, as an SSH tunnel may change it."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # no image stays on the browser's disk
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "Open the whole address that `sureness view` printed. It changes with each start."


class Guard:
    """Mounts the app under the token. A cookie would also go to every other port's server.

    Other users can read a browser's command line, so the browser is started with the ticket,
    which leads to the token once.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        mounted = {**scope, "root_path": f"/{self._token}"}
        await self._handler(scope)(mounted, receive, send_with_headers)

    def _handler(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if OWN_HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            given = scope["path"].removeprefix("/").partition("/")[0].encode()
            if compare_digest(given, self._token.encode()):
                return self._app
            if self._ticket and compare_digest(given, self._ticket.encode()):
                self._ticket = None
                return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse(REFUSAL, 403)
