import http.client
import json
import re
import socket
import subprocess
import sys

import pytest

from mmseg_volumetric import InputError, read_table
from mmseg_volumetric.annotate.app import create_app
from mmseg_volumetric.annotate.server import listen

ANSWER = {"seen": ["", "", ""], "cells": ["rest", "4-8%", "0"]}


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": ANSWER, "headers": {"Origin": "http://localhost"}}, 200),
        ({"json": ANSWER, "headers": {"Origin": "http://localhost:9"}}, 403),
        ({"json": ANSWER, "headers": {"Origin": "null"}}, 403),
        ({"json": ANSWER, "headers": {"Host": "other.test", "Origin": "http://other.test"}}, 400),
        ({"data": json.dumps(ANSWER), "content_type": "text/plain"}, 403),
        ({"json": ANSWER | {"cells": ["rest", "=1+1", "0"]}}, 400),
        ({"json": ANSWER | {"cells": ["rest", "rest", "0"]}}, 400),
        ({"json": {"cells": 3}}, 400),
    ],
)
def test_only_the_page_writes_and_only_sizes(make_job, table, request_, status):
    job = make_job()
    reply = create_app(job).test_client().post(f"/job/{job.key}/save/0", **request_)
    assert (reply.status_code, table.exists()) == (status, status == 200)


def test_only_listed_images_are_served(make_job):
    job = make_job(names=["b"])
    get = create_app(job).test_client().get
    reply = get(f"/job/{job.key}/image/0")
    assert reply.mimetype == "image/jpeg"
    assert reply.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    for path in (f"/job/{job.key}/image/1", f"/job/{job.key}/image/a.png", "/static/../app.py"):
        assert get(path).status_code == 404
    assert "another run" in get(f"/job/{make_job().key}/image/0").json["error"]


def test_it_listens_on_loopback_and_explains_a_taken_port(make_job):
    with listen(make_job()) as server:
        assert server.socket.getsockname() == ("127.0.0.1", server.port)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        listen(make_job(), taken.getsockname()[1])


def test_an_acknowledged_answer_survives_a_kill(make_job, photos, table):
    command = [sys.executable, "-m", "mmseg_volumetric", "annotate", photos, "-o", table]
    command += ["--classes", "background,cat,dog", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/job/{make_job().key}/save/0", json.dumps(ANSWER), headers)
            assert connection.getresponse().status == 200
        finally:
            process.kill()
    assert read_table(table).upper.tolist() == [[0.96, 0.08, 0]]
    assert make_job().describe()["start"] == 1
