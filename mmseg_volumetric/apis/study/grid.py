"""A study's definition, and the runs that it asks for."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from mmseg_volumetric.apis.configs import configs_root
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes import get_scale
from mmseg_volumetric.sizes.noise import Noise

NO_NOISE = "none"
# The part of the config's name that selects each loss, and the loss type to take out of it.
LOSSES = {
    "plain": ("", None),
    "qvl": ("_qvl", None),
    "oqvl": ("_oqvl", None),
    "qvl_alone": ("_qvl", "NegativeLoss"),
    "oqvl_alone": ("_oqvl", "NegativeLoss"),
    "negative_alone": ("_qvl", "QuadraticVolumeLoss"),
    "recipe": ("", None),
}
TAG_LOSSES = ("plain", "negative_alone")
# Sizes that are estimated, by the momentum of the estimates. Any others name a scale.
MOMENTA = {"fixed": 1.0, "reestimated": 0.0, "smoothed": 0.5, "semi": 0.5}


class Run(NamedTuple):
    host: str
    loss: str
    sizes: str
    noise: str
    seed: int

    @property
    def name(self) -> str:
        return "-".join(map(str, self)).replace(":", "_")


class Part(msgspec.Struct, forbid_unknown_fields=True):
    """Every combination of these. With no `hosts`, it is for all of them."""

    losses: tuple[str, ...]
    hosts: tuple[str, ...] = ()
    sizes: tuple[str, ...] = ("tenths",)
    noise: tuple[str, ...] = (NO_NOISE,)
    seeds: tuple[Annotated[int, msgspec.Meta(ge=0)], ...] = (0,)


class Definition(msgspec.Struct, forbid_unknown_fields=True):
    """The contents of a study's TOML file.

    Attributes:
        config: The name or path of a run's config, with {host} and {loss} to fill in.
        scores: For each host, its figure in results.json, as STAGE.FIGURE.
    """

    config: str
    scores: dict[str, Annotated[str, msgspec.Meta(pattern=r"^[^.]+\..+")]]
    parts: dict[str, Part]

    def runs(
        self,
        parts: Sequence[str] = (),
        hosts: Sequence[str] = (),
        losses: Sequence[str] = (),
        seeds: Sequence[int] = (),
    ) -> list[Run]:
        """The runs, each once, within any `parts`, `hosts` and `losses`; `seeds` replace theirs."""
        _require_among(parts, self.parts, "part")
        _require_among(hosts, self.scores, "host")
        _require_among(losses, LOSSES, "loss")
        if min(seeds, default=0) < 0:
            raise InputError(f"A seed must be 0 or more, not {min(seeds)}.")
        runs = []
        for part in (self.parts[name] for name in parts or self.parts):
            axes = part.hosts or self.scores, part.losses, part.sizes, part.noise
            for host, loss, sizes, noise, seed in product(*axes, seeds or part.seeds):
                labels = ("tags", NO_NOISE) if loss in TAG_LOSSES else (sizes, noise)
                if host in (hosts or self.scores) and loss in (losses or LOSSES):
                    runs.append(Run(host, loss, *labels, seed))
        if not runs:
            raise InputError("No run of the study is in all the chosen parts, hosts and losses.")
        return list(dict.fromkeys(runs))

    def config_of(self, run: Run) -> str:
        return self.config.replace("{host}", run.host).replace("{loss}", LOSSES[run.loss][0])


def read_definition(source: StrPath) -> Definition:
    """Read a TOML file, or a shipped study by its name."""
    shipped = {path.stem: path for path in sorted(configs_root().glob("studies/*.toml"))}
    path = shipped.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"{source} is neither a file nor one of the studies {', '.join(shipped)}.")
    try:
        definition = msgspec.toml.decode(path.read_bytes(), type=Definition)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    for name, part in definition.parts.items():
        try:
            _check_part(part, definition.scores)
        except InputError as error:
            raise InputError(f"{path}, part {name}: {error}") from None
    return definition


def _check_part(part: Part, hosts: Collection[str]) -> None:
    _require_among(part.hosts, hosts, "host")
    _require_among(part.losses, LOSSES, "loss")
    for sizes, noise in product(part.sizes, part.noise):
        scale = get_scale("tags" if sizes in MOMENTA else sizes)
        if noise != NO_NOISE:
            Noise.parse(noise, scale)


def _require_among(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"'{name}' is not a {kind} here. Choose from {', '.join(known)}.")
