"""Serving the page on this machine's loopback address."""

import secrets
import socket
import threading
import webbrowser
from contextlib import closing

import uvicorn

from sureness.errors import InputError
from sureness.progress import console
from sureness.viewer.app import create_app
from sureness.viewer.guard import LOOPBACK, Guard
from sureness.viewer.session import Session


def serve(session: Session, port: int, *, open_browser: bool) -> None:
    """Print the page's address once a click would be quick, and serve until interrupted."""
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    with _listen(port) as listener, closing(session):
        session.warm_up()
        root = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        print(f"{root}/{token}/", flush=True)
        console.print("The workstation is at this address. Ctrl-C stops it.")
        if open_browser:
            # A text browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[f"{root}/{ticket}"], daemon=True).start()
        config = uvicorn.Config(
            Guard(create_app(session), token, ticket),
            log_level="warning",  # the access log would repeat the token
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if port not in range(65536):
        raise InputError(f"The port is {port}. Give one from 1 to 65535, or leave --port out.")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Give another, or leave --port out."
        ) from error
    # Otherwise each answer's body waits 40 ms for the browser to acknowledge its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
