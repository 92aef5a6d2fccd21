"""Label Studio's JSON export: which tasks and annotations count, and their images' names."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.images import IMAGE_SUFFIXES
from mmseg_volumetric.sizes.importers.answers import Answer, Export
from mmseg_volumetric.sizes.importers.documents import read_json
from mmseg_volumetric.sizes.importers.label_studio_results import Result, add_results
from mmseg_volumetric.sizes.text import fold

_UPLOAD = re.compile(r"(?:^|/)upload/(?:\d+/)?((?:[0-9a-f]{8}-)?([^/]+))$")


class _User(Struct, gc=False):
    id: int | None = None


class _Annotation(Struct, gc=False):
    result: list[Result] | None = None
    completed_by: int | str | _User | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    updated_at: str | None = None


class _Task(Struct, gc=False):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[_Annotation] = []


def read_label_studio(path: Path, classes: Sequence[str]) -> Export:
    found = read_json(
        path, list[_Task] | _Task, "a Label Studio export of type JSON (not JSON-MIN)"
    )
    tasks: list[_Task] = found if isinstance(found, list) else [found]
    places = [f"{path}, task {n if t.id is None else t.id}" for n, t in enumerate(tasks, 1)]
    names = [_names(task, place) for task, place in zip(tasks, places, strict=True)]
    uses = Counter(original for _, original in set(names))
    export, known = Export(), frozenset(map(fold, classes))
    for task, place, (stored, original) in zip(tasks, places, names, strict=True):
        # Two uploads of one name may be different images, so they must not be merged.
        name = original if uses[original] == 1 else stored
        counted = _counted(task.annotations)
        if not counted:
            export.answers.append(Answer(name, place, aliases=(stored,), done=False))
        for annotation in counted:
            export.answers.append(Answer(name, place, aliases=(stored,)))
            add_results(export.answers[-1], annotation.result or [], known)
    repeated = [name for name, count in uses.items() if count > 1]
    export.caution("Uploaded more than once, so Label Studio's own names are kept", repeated)
    if cancelled := sum(bool(a.was_cancelled) for task in tasks for a in task.annotations):
        export.notes.append(f"Cancelled annotations dropped: {cancelled}")
    return export


def _counted(annotations: list[_Annotation]) -> list[_Annotation]:
    """Keep the ground truth if there is one, and each person's latest annotation."""
    finished = [annotation for annotation in annotations if not annotation.was_cancelled]
    if len(finished) < 2:
        return finished
    finished = [annotation for annotation in finished if annotation.ground_truth] or finished
    latest: dict[object, _Annotation] = {}
    for annotation in sorted(finished, key=lambda annotation: annotation.updated_at or ""):
        user = annotation.completed_by
        person = user.id if isinstance(user, _User) else user
        latest[object() if person is None else person] = annotation
    return list(latest.values())


def _names(task: _Task, place: str) -> tuple[str, str]:
    """Return the name under which the image is stored, and its name before any upload."""
    paths = {key: _path(url) for key, url in task.data.items() if isinstance(url, str)}
    images = [path for path in paths.values() if path.lower().endswith(IMAGE_SUFFIXES)]
    if "image" not in paths and len(set(images)) != 1:
        raise InputError(f"{place}: its data names {len(images)} images. Name the field 'image'.")
    path = paths["image"] if "image" in paths else images[0]
    upload = _UPLOAD.search(path)
    return (upload[1], upload[2]) if upload else (path, path)


def _path(url: str) -> str:
    if local := re.search(r"/data/local-files/?\?d=(.*)", url):
        return unquote(local[1])
    if web := re.match(r"(?:https?://[^/]*/|(?=/data/upload/))([^?#]*)", url):
        return unquote(web[1])
    return re.sub(r"^[\w-]+://[^/]*/", "", url)  # Cloud storage keys are not URL-encoded.
