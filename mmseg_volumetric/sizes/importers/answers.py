"""What every format is read into."""

from dataclasses import dataclass, field
from typing import Self

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.importers.shapes import Shape

TAG = "yes"


@dataclass(slots=True)
class Answer:
    """One annotator's labels for one image.

    Attributes:
        image: The image's name.
        place: The file, and where in it, for messages.
        width: In pixels; 0 where the file does not say.
        true_size: False if the size only stands in for coordinates in percent.
        aliases: Other names to try in an image folder, before `image`.
        stated: Pairs of a class and its size, spelled as in a table's cell.
        shapes: Each shape with its place, from the bottom one to the top one.
        done: False if nobody has labelled the image yet.
        faults: What is wrong with it. They are gathered so that one run reports every file.
    """

    image: str
    place: str
    width: int = 0
    height: int = 0
    true_size: bool = True
    aliases: tuple[str, ...] = ()
    stated: list[tuple[str, str]] = field(default_factory=list)
    shapes: list[tuple[Shape, str]] = field(default_factory=list)
    done: bool = True
    faults: list[str] = field(default_factory=list)

    def noting_faults(self) -> Self:
        """A context in which an `InputError` ends the block and joins the faults."""
        return self

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, InputError):
            self.faults.append(str(error))
        return isinstance(error, InputError)


@dataclass
class Export:
    """The answers of some files, the classes that they declare, and what to tell the user."""

    answers: list[Answer] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def caution(self, what: str, cases: list[str]) -> None:
        if cases:
            more = f"; and {len(cases) - 5} more" * (len(cases) > 5)
            self.cautions.append(f"{what}: {'; '.join(cases[:5])}{more}.")
