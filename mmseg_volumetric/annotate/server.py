"""Serving the page on the loopback interface."""

import os
import socket
import threading
import webbrowser
from collections.abc import Sequence

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from mmseg_volumetric.annotate.app import create_app
from mmseg_volumetric.annotate.job import Job
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes import Scale

_LOOPBACK = "127.0.0.1"


def annotate_images(
    images: StrPath,
    classes: Sequence[str] | StrPath,
    output: StrPath,
    *,
    names: Sequence[str] | StrPath | None = None,
    audit: StrPath | None = None,
    scale: str | Sequence[float] | Scale = "graded",
    background: str | None = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Serve the labelling page until Ctrl+C. Each answer goes into `output` as it is given.

    Args:
        output: The table to start, or to go on with.
        names: The images to show, or the file that lists them. By default, all.
        audit: The output of `audit`, whose images come first.
        background: The class that takes what the others leave, or "none". By default it is the
            class named background, if there is one.
        port: 0 takes any free one.
        browser: Whether to open the page.
    """
    job = Job(images, classes, output, names, audit, scale, background)
    job.describe()  # A folder that cannot be written should stop the command, not the page.
    server = listen(job, port)
    address = f"http://{_LOOPBACK}:{server.port}/"
    print(f"Labelling {len(job.images)} images at {address}")
    print(f"Each answer is saved to {output} at once. Stop with Ctrl+C.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()


def listen(job: Job, port: int = 0) -> BaseWSGIServer:
    if not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    try:
        # Werkzeug would exit the process if it could not bind the port itself.
        with socket.create_server((_LOOPBACK, port)) as bound:
            app, fd = create_app(job), bound.fileno()
            return make_server(_LOOPBACK, port, app, True, request_handler=_QuietHandler, fd=fd)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {reason}. Choose another.") from None


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keep the address on the screen."""
