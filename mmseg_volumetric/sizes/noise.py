"""Models of an annotator's errors. None of them changes which classes are present."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.sizes.scales import Scale

SMALLEST_SHARE = 1e-6


@dataclass(frozen=True)
class Noise:
    """`amount` is the part of the labels that are wrong, or for "relative" a deviation."""

    kind: str
    amount: float

    @classmethod
    def parse(cls, text: str, scale: Scale) -> "Noise":
        kind, _, number = text.lower().replace("neighbor", "neighbour").partition(":")
        limits = {"neighbour": 1, "random": 1, "relative": inf}
        try:
            amount = float(number)
        except ValueError:
            amount = nan
        if not 0 <= amount <= limits.get(kind, -1) or amount == inf:
            raise InputError(
                f"'{text}' is not a noise model. Write neighbour:P or random:P, with P from 0 "
                "to 1, or relative:DEVIATION, as in neighbour:0.2."
            )
        if kind != "relative" and len(scale.edges) < 3:
            raise InputError(f"{kind} noise needs buckets, which the scale {scale.name} lacks.")
        return cls(kind, amount)

    def apply(
        self, shares: NDArray[np.float64], scale: Scale, rng: np.random.Generator
    ) -> NDArray[np.float64]:
        """Return what an annotator reports for a flat array of positive shares."""
        if self.kind == "relative":
            return (shares * rng.normal(1, self.amount, len(shares))).clip(SMALLEST_SHARE, 1)
        count = len(scale.edges) - 1
        buckets = scale.bucket(shares)
        wrong = rng.permutation(len(shares))[: round(self.amount * len(shares))]
        true = buckets[wrong]
        if self.kind == "neighbour":
            step = rng.choice((-1, 1), len(true))
            buckets[wrong] = true + np.select([true == 1, true == count], [1, -1], step)
        else:
            buckets[wrong] = (true - 1 + rng.integers(1, count, len(true))) % count + 1
        return np.array(scale.edges)[buckets]
