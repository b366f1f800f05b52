"""The page's server, which only this machine can reach and only its own page can use.

- It listens on loopback, and refuses any other `Host`, which defeats DNS rebinding.
- Every address begins with a token that is made for this run.
- A change must come as JSON from the page's own origin.
- Sound is asked for by a window's number, and never by a path.
"""

import mimetypes
import secrets
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import msgspec
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from soundscene.audio.clips import Excerpt
from soundscene.audio.clock_time.timestamps import read_timestamps
from soundscene.audio.clock_time.zones import Zones, clock_text
from soundscene.base.errors import InputError, SoundsceneError, held_notes
from soundscene.base.wording import printable
from soundscene.data.groups import shared_depth
from soundscene.labelling import media
from soundscene.labelling.session import Session
from soundscene.learning.suggest import Labelling
from soundscene.report.mistakes import clip_name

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
_MOST_PROBLEMS = 5


class _Request(msgspec.Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    """What the page asks for: the method of `Session` that has its name, and the arguments."""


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


def listen(session: Session, zones: Zones, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that is ready to run, and its page's address. Port 0 is any that is free."""
    token = secrets.token_urlsafe(24)
    app = create_app(session, zones, token)
    server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Unlogged)
    return server, f"http://{_LOOPBACK}:{server.server_port}/{token}/"


def create_app(session: Session, zones: Zones, token: str) -> Flask:
    """The page and all that it asks for, under `/token/`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text.
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    _guard(app, token)
    shown = _PageState(session, zones)

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("page.html")

    @app.get(f"/{token}/state")
    def state() -> Response:
        with session.lock:
            session.refresh()
            return _json(shown.current())

    @app.post(f"/{token}/state")
    def act() -> Response:
        action = msgspec.json.decode(request.get_data(), type=_Action)
        method: Callable[..., None] = getattr(session, type(action).__name__.lower())
        with session.lock:
            session.refresh()
            method(*msgspec.structs.astuple(action))
            return _json(shown.current())

    @app.get(f"/{token}/picture/<int:number>")
    def picture(number: int) -> Response:
        return Response(
            media.picture(session.clip(number), session.pool.analysis), mimetype="image/png"
        )

    @app.get(f"/{token}/sound/<int:number>")
    def sound(number: int) -> Response:
        mp3 = media.sound(session.clip(number), session.pool.analysis)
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


class _PageState:
    """All that the page shows, as plain data."""

    def __init__(self, session: Session, zones: Zones) -> None:
        self._session, self._zones = session, zones
        self._marks = list(media.frequency_marks(session.pool.analysis).items())
        folders = {Path(window.path).parent.parts for window in session.pool.offered}
        self._depth = shared_depth(list(folders))  # Folders that hold every file are not shown.
        self._places: dict[Excerpt, dict[str, object]] = {}
        self._guessed_for: object = None
        self._guesses: Labelling = []

    def current(self) -> dict[str, object]:
        """The screen, the classes and the accuracy."""
        session, table = self._session, self._session.table
        counts = Counter(name for own in table.labels.values() for name in own)
        recordings = Counter(
            name for name, _ in {(n, w.path) for w, own in table.labels.items() for n in own}
        )
        return {
            "table": printable(table.path.name),
            "windows": self._windows(),
            "like": session.screen.like,
            "slowing": media.slowing(session.pool.analysis),
            "marks": self._marks,
            "classes": [
                {"name": name, "windows": counts[name], "recordings": recordings[name]}
                for name in session.classes
            ],
            "labelled": len(table.labels),
            "skipped": len(session.skips.labels),
            "sampled": len(session.pool.offered),
            "isWhole": session.pool.is_whole,
            "isGrowing": session.pool.can_grow,
            "canUndo": bool(session.steps),
            "undone": session.undone,
            "isMeasuring": session.is_measuring,
            "accuracy": (accuracy := session.accuracy) and accuracy._asdict(),
            "problems": list(map(printable, table.problems[:_MOST_PROBLEMS])),
        }

    def _windows(self) -> list[dict[str, object]]:
        session, sample, numbers = self._session, self._session.sample, self._session.screen.numbers
        if self._guessed_for != (numbers, session.table.labels):
            self._guesses = sample.candidates.guesses(session.labels(sample), numbers)
            self._guessed_for = numbers, session.table.labels
        windows = [sample.windows[number] for number in numbers]
        self._locate([window for window in windows if window not in self._places])
        return [
            {
                "number": number,
                "classes": sorted(session.table.labels.get(window, ())),
                "isSkipped": window in session.skips.labels and window not in session.table.labels,
                "guess": sorted(guess or ()),
                **self._places[window],
            }
            for number, window, guess in zip(numbers, windows, self._guesses, strict=True)
        ]

    def _locate(self, windows: list[Excerpt]) -> None:
        """Find where and when some windows were recorded."""
        with held_notes():  # The page shows a missing time, and `summary` reports other problems.
            stamps = read_timestamps([Path(window.path) for window in windows], self._zones)
        for window, stamp in zip(windows, stamps, strict=True):
            depth = self._depth - len(Path(window.path).parts)
            self._places[window] = {
                "file": printable(clip_name(window.path, min(depth, -1))),
                "start": window.start,
                "end": window.end,
                "clock": clock_text(stamp.start, window.start, "seconds"),
            }
