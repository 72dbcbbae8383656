"""The routes. Each reads its request, calls the session, and returns the answer as JSON."""

from collections.abc import Callable
from importlib.resources import files
from inspect import signature
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sureness.cohort.marks import ChangedElsewhere
from sureness.errors import InputError
from sureness.viewer.session import Session

# Not from `mimetypes`, which takes them from the Windows registry, where .js may be plain text.
MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


def create_app(session: Session) -> Starlette:
    def refuse(request: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, ChangedElsewhere) else 400
        return JSONResponse({"problem": session.shorten(str(error))}, status)

    def apologise(request: Request, error: Exception) -> Response:
        problem = f"Unexpected fault in sureness ({type(error).__name__}). See the terminal."
        return JSONResponse({"problem": problem}, 500)

    calls: tuple[Callable[..., Any], ...] = (
        *(session.start, session.cases, session.study, session.frame, session.lesions),
        *(session.measures, session.place, session.decide, session.restore),
    )
    return Starlette(
        routes=[*map(_call_route, calls), *_file_routes()],
        exception_handlers={InputError: refuse, Exception: apologise},
    )


def _call_route(call: Callable[..., Any]) -> Route:
    """POST /api/<name>, with the call's arguments as a JSON object."""

    async def answer(request: Request) -> Response:
        try:
            arguments = signature(call).bind(**await request.json()).arguments
        except (ValueError, TypeError) as error:
            raise InputError(f"The request is not understood: {error}.") from error
        result = await run_in_threadpool(call, **arguments)
        if isinstance(result, memoryview):
            return Response(result, media_type="application/octet-stream")
        return JSONResponse(result)

    return Route(f"/api/{call.__name__}", answer, methods=["POST"])


def _file_routes() -> list[Route]:
    """A route for each of the page's files, so that no request ever names a path."""
    return [
        Route(
            f"/{file.name.removesuffix('index.html')}", Response(file.read_bytes(), media_type=kind)
        )
        for file in (files("sureness.viewer") / "page").iterdir()
        if (kind := MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    ]
