"""The page's server, which only this machine can reach and only its own page can use.

- It listens on loopback, and refuses any other `Host`, which defeats DNS rebinding.
- Every address begins with a token that is made for this run.
- A change must come as JSON from the page's own origin.
- Sound is asked for by a window's number, and never by a path.
"""

import mimetypes
import secrets
from collections.abc import Callable
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import msgspec
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from soundscene.base.errors import InputError, SoundsceneError
from soundscene.base.wording import printable
from soundscene.labelling import media
from soundscene.labelling.desk import Desk
from soundscene.labelling.view import View

_LOOPBACK = "127.0.0.1"
_MOST_BYTES = 2**16
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Request(msgspec.Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    """What the page asks for. Its name is that of a method of the desk, and its fields the rest."""


class Answer(_Request):
    """Give a window some classes."""

    number: int
    classes: list[str]


class Skip(_Request):
    """Leave a window out for good."""

    number: int


class Like(_Request):
    """Show the windows that are most like one."""

    number: int


class Rename(_Request):
    """Rename a class."""

    old: str
    new: str


class Undo(_Request):
    """Take back the last change."""


class Suggest(_Request):
    """Show the next screen."""


_Action: TypeAlias = Answer | Skip | Like | Rename | Undo | Suggest


def listen(desk: Desk, view: View, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that is ready to run, and its page's address. Port 0 is any that is free."""
    token = secrets.token_urlsafe(24)
    app = create_app(desk, view, token)
    server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Unlogged)
    return server, f"http://{_LOOPBACK}:{server.server_port}/{token}/"


def create_app(desk: Desk, view: View, token: str) -> Flask:
    """The page and all that it asks for, under `/token/`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text.
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    _guard(app, token)

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("page.html")

    @app.get(f"/{token}/state")
    def state() -> Response:
        with desk.lock:
            desk.refresh()
            return _json(view.state())

    @app.post(f"/{token}/state")
    def act() -> Response:
        action = msgspec.json.decode(request.get_data(), type=_Action)
        method: Callable[..., None] = getattr(desk, type(action).__name__.lower())
        with desk.lock:
            desk.refresh()
            method(*msgspec.structs.astuple(action))
            return _json(view.state())

    @app.get(f"/{token}/picture/<int:number>")
    def picture(number: int) -> Response:
        return Response(media.picture(desk.clip(number), desk.pool.analysis), mimetype="image/png")

    @app.get(f"/{token}/sound/<int:number>")
    def sound(number: int) -> Response:
        mp3 = media.sound(desk.clip(number), desk.pool.analysis)
        response = Response(mp3, mimetype="audio/mpeg")
        response.make_conditional(request, True, len(mp3))  # Safari asks for ranges.
        return response

    return app


def _guard(app: Flask, token: str) -> None:
    @app.before_request
    def admit() -> None:
        is_local = urlsplit(f"//{request.host}").hostname in (_LOOPBACK, "localhost")
        given = request.path.split("/")[1].encode(errors="replace")
        if not (is_local and secrets.compare_digest(given, token.encode())):
            abort(403, "open the address that `soundscene label` printed: each run has its own")
        is_change = request.method not in ("GET", "HEAD")
        if (is_change or request.origin) and request.origin != f"http://{request.host}":
            abort(403, "only the labelling page may ask this")
        if is_change and not request.is_json:
            abort(415, "a change must come as JSON")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return _json({"error": error.description}, error.code or 400)

    @app.errorhandler(msgspec.DecodeError)
    @app.errorhandler(UnicodeDecodeError)
    @app.errorhandler(SoundsceneError)
    def explain(error: Exception) -> Response:
        return _json({"error": printable(error)}, 409 if isinstance(error, InputError) else 400)


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")


class _Unlogged(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """A line for each request would bury the messages, and repeat the token."""
