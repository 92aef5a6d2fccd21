"""Input past a limit is refused by a process that has too little memory and time to load it."""

import json
import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps address space")
NEST = "[" * 10**6 + "]" * 10**6


def text(content):
    return lambda path: path.write_text(content())


def sparse(megabytes):
    def write(path):
        with path.open("wb") as file:
            file.truncate(megabytes * 10**6)

    return write


def archive(path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("sheet.xml", "")
        file.filelist[0].file_size = 501 * 10**6


def huge_png(path):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 12_300, 12_300, 8, 0, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"))


def huge_scene():
    image = dict(id=1, file_name="a.jpg", width=60_000, height=60_000)
    shape = dict(image_id=1, category_id=1, segmentation=[[0, 0, 50_000, 0, 0, 50_000]])
    return json.dumps(dict(images=[image], categories=[dict(id=1, name="a")], annotations=[shape]))


def sparse_long_form():
    return "image,class,size\n" + "".join(f"{n},c{n % 250},5%\n" for n in range(121_000))


CASES = {
    "cells.csv": (text(lambda: "image,a\n" + "a,0\n" * 15_000_001), "check {}", "million cells"),
    "long.csv": (text(sparse_long_form), "check {}", "million cells"),
    "wide.csv": (text(lambda: "image" + ",a" * 10**6), "check {}", "16,384 columns"),
    "big.csv": (sparse(501), "check {}", "500 MB"),
    "big.xlsx": (archive, "check {}", "500 MB"),
    "big.zip": (archive, "import cvat {} -o o.csv", "200 MB"),
    "deep.xml": (text(lambda: "<a>" * 10**6), "import voc {} -o o.csv", "256 levels"),
    "deep.json": (text(lambda: f'{{"info":{NEST}}}'), "import coco {} -o o.csv", "too deeply"),
    "huge.json": (text(huge_scene), "import coco {} -o o.csv", "150 million pixels"),
    "huge.png": (huge_png, "simulate . --classes a,b -o o.csv", "150 million pixels"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("name", CASES)
def test_the_refusal_names_the_limit(name, tmp_path, monkeypatch):
    write, command, limit = CASES[name]
    write(tmp_path / name)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Each thread reserves address space.
    command = [sys.executable, "-m", "mmseg_volumetric", *command.format(name).split()]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True)
    (tmp_path / name).unlink()
    assert done.returncode == 2 and limit in done.stderr
