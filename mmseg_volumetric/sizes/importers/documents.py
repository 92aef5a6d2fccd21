"""Reading XML and JSON files, within limits."""

from math import isfinite
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import msgspec
from lxml import etree

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.text import read_bytes, read_text

MAX_XML_BYTES = 200_000_000  # The tree takes about ten times as much memory.
MAX_XML_DEPTH = 256  # libxml2's own limit.

Element: TypeAlias = etree._Element
_PARSER = etree.XMLParser(
    resolve_entities="internal", remove_comments=True, remove_pis=True, remove_blank_text=True
)


def read_xml(path: str) -> Element:
    """Return the root of an XML file, or of the one XML file in a zip archive."""
    data = _unzip(path) if path.lower().endswith(".zip") else read_bytes(path, MAX_XML_BYTES)
    try:
        return etree.fromstring(data.lstrip(), _PARSER)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise InputError(f"{path} is nested more than {MAX_XML_DEPTH} levels deep.") from None
        raise InputError(f"{path} is not valid XML: {' '.join(error.msg.split())}.") from None


def decoder(schema: Any) -> msgspec.json.Decoder:
    return msgspec.json.Decoder(schema, strict=False)  # It takes numbers in quotes too.


def read_json(path: Path, schema: Any, kind: str) -> Any:
    return decode_json(read_text(path), decoder(schema), f"{path} is not {kind}")


def decode_json(text: str | msgspec.Raw, decoder: msgspec.json.Decoder, fault: str) -> Any:
    """`fault` starts the error message."""
    try:
        return decoder.decode(text)
    except msgspec.DecodeError as error:
        raise InputError(f"{fault}: {error}.") from None
    except RecursionError:
        raise InputError(f"{fault}: it is nested too deeply.") from None


def number(text: str | None, name: str, place: str) -> float:
    try:
        if isfinite(value := float(text or "")):
            return value
    except ValueError:
        pass
    if not (text := (text or "").strip()):
        raise InputError(f"{place}: {name} is missing.")
    raise InputError(f"{place}: {name} is '{text[:40]}', which is not a number.")


def _unzip(path: str) -> bytes:
    try:
        with ZipFile(path) as archive:
            found = [
                entry
                for entry in archive.infolist()
                if entry.filename.endswith(".xml") and not Path(entry.filename).name.startswith(".")
            ]
            if len(found) != 1:
                raise InputError(f"{path} holds {len(found)} XML files, not one. Unpack it.")
            if found[0].file_size > MAX_XML_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_XML_BYTES // 10**6} MB, the limit.")
            with archive.open(found[0]) as file:
                return file.read(found[0].file_size)
    except (OSError, BadZipFile, ZlibError, RuntimeError) as error:
        raise InputError(f"{path} cannot be unpacked: {error}.") from None
