"""The page's requests, and the guards that keep other sites' pages out."""

import io
from functools import cache
from typing import Any

import msgspec
from flask import Flask, Response, abort, request
from PIL import Image

from mmseg_volumetric.annotate.job import Job
from mmseg_volumetric.annotate.sheet import Cells, Conflict
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.images import intensity_range, read_image

_LONGEST_SIDE = 1600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Answer(msgspec.Struct):
    seen: Cells
    cells: Cells


def create_app(job: Job) -> Flask:
    app = Flask(__name__)
    # Any other host name that leads here belongs to a site that has rebound its DNS.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=100_000)

    @app.before_request
    def guard() -> None:
        if request.method == "POST":
            # Browsers name the origin of every POST, and ask before sending JSON to another.
            own = request.host_url.rstrip("/")
            if request.headers.get("Origin", own) != own or not request.is_json:
                abort(403)
        arguments = request.view_args or {}
        if arguments.pop("key", job.key) != job.key:
            raise InputError("This tab is from another run of annotate. Reload it.")
        if arguments.get("index", 0) >= len(job.images):
            abort(404)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(msgspec.DecodeError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409 if isinstance(error, Conflict) else 400

    @app.errorhandler(OSError)
    def cannot_write(error: OSError) -> tuple[dict[str, str], int]:
        hint = " If a spreadsheet has it open, close that." * isinstance(error, PermissionError)
        return {"error": f"{job.table} cannot be written: {error.strerror}.{hint}"}, 500

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/job")
    def describe() -> dict[str, Any]:
        return job.describe()

    @app.post("/job/<key>/visit/<int:index>")
    def visit(index: int) -> dict[str, Any]:
        return job.visit(index)

    @app.post("/job/<key>/save/<int:index>")
    def save(index: int) -> dict[str, Any]:
        answer = msgspec.json.decode(request.data, type=_Answer)
        return job.save(index, answer.seen, answer.cells)

    @app.post("/job/<key>/lost/<any(restore, forget):action>")
    def settle_lost(action: str) -> dict[str, Any]:
        job.settle_lost(restore=action == "restore")
        return {}

    @cache
    def value_range() -> tuple[float, float] | None:
        try:
            return intensity_range(job.folder / n for n in job.images[:: len(job.images) // 20 + 1])
        except InputError:  # A damaged image is reported when its own turn comes.
            return None

    @app.get("/job/<key>/image/<int:index>")
    def image(index: int) -> Response:
        # Decoding here shows what training will see, also for TIFFs and 16-bit files.
        path, buffer = job.folder / job.images[index], io.BytesIO()
        shown = Image.fromarray(read_image(path, value_range=value_range(), min_size=1000))
        shown.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        shown.save(buffer, "JPEG", quality=95, subsampling=0)
        headers = {"Cache-Control": "private, max-age=60"}
        return Response(buffer.getvalue(), mimetype="image/jpeg", headers=headers)

    return app
