"""What is added up for each sample while a whole array goes by."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from falconage_core.arrays import Floats
from falconage_core.source import Block, Fold, Moments


class Sums:
    """Each sample's count, sum and sum of squares, and its sums of each fold."""

    def __init__(self, samples: int, folds: Mapping[str, Fold]) -> None:
        self.totals = np.zeros((3, samples))
        # What the empty cells would add, each as its CpG's mean.
        self.of_gaps = np.zeros((3, samples))
        self.probes: list[str] = []
        self._folds = folds
        self.folded = {id: np.zeros((1 + f.masses.shape[1], samples)) for id, f in folds.items()}

    def add(self, block: Block, sign: int = 1) -> None:
        self.probes += block.features
        values, size = block.values.copy(), block.values.shape[1]
        row, sample = np.divmod(np.flatnonzero(np.isnan(values)), size)
        values[row, sample] = 0

        def over_gaps(by_row: Floats) -> Floats:
            return np.bincount(sample, by_row[row], size).astype(float)

        count = len(values) - np.bincount(sample, minlength=size)
        squares = np.einsum("ij,ij->j", values, values)
        self.totals += sign * np.array([count, values.sum(axis=0), squares])
        if len(row):
            observed = size - np.bincount(row, minlength=len(values))
            means = values.sum(axis=1) / np.maximum(observed, 1)
            self.of_gaps += [sign * over_gaps(t) for t in (np.sign(observed), means, means**2)]
        for id, fold in self._folds.items():
            weights, masses = fold.of(block.features)
            held = [mass.sum() - over_gaps(mass) for mass in masses.T]
            self.folded[id] += sign * np.array([np.einsum("i,ij->j", weights, values), *held])

    def repeated(self) -> set[str]:
        """The CpGs that were added more than once."""
        # Sorting the hashes settles the usual case, no repeats, in a fraction of the memory.
        hashes = np.sort(np.fromiter(map(hash, self.probes), np.int64, len(self.probes)))
        if (hashes[1:] != hashes[:-1]).all():
            return set()
        return {cpg for cpg, count in Counter(self.probes).items() if count > 1}

    def moments(self) -> Moments:
        return Moments.of(self.totals, self.of_gaps)
