"""Scoring a clock of most of the array from sums, so that its matrix is never held.

Zhang's BLUP would take 2.4 MiB for each sample. It is linear in the betas, and its pass visits
every row anyway.
"""

from collections.abc import Mapping

import numpy as np

from falconage_core.arrays import Bools, Floats, Remarks
from falconage_core.missing import Coverage, Gaps, reference_values
from falconage_core.models import Inputs, Model
from falconage_core.shapes import SampleZScores
from falconage_core.source import Fold
from falconage_core.transforms import apply_transform

WIDE = 100_000
JUDGED = 1000  # rows that are still kept, since they show whether a sample holds betas at all


class Folded(Model):
    """Stands in for a `SampleZScores` whose gaps take reference values.

    Its one input is a sample's sum of weight x beta, after filling.
    """

    def __init__(self, model: SampleZScores, reference: Floats) -> None:
        self.clock, self._model = model.clock, model
        self.features = model.features[:: len(model.features) // JUDGED]
        masses = [model.weights * reference, model.importance, np.ones(len(reference))]
        self.fold = Fold(model.table.row_of, model.weights, np.column_stack(masses))

    @classmethod
    def of(cls, model: Model, fill_values: Mapping[str, float]) -> "Folded | None":
        """None for a model that needs its matrix."""
        if type(model) is not SampleZScores or len(model.features) < WIDE:
            return None
        reference = reference_values(model.clock, model.table, model.features, fill_values)
        usual = "whole_array" in model.clock.requires and not model.covariate_weights
        fills = model.clock.missing.gaps == "fill" and np.isfinite(reference).all()
        return cls(model, reference) if usual and fills else None

    def take_sums(self, sums: Floats) -> Floats:
        """Note the coverage that the fold's sums show, and return the samples' inputs."""
        weighted, references, weight, count = sums
        all_references, all_weight, all_count = self.fold.masses.sum(axis=0)
        share = np.clip(weight / all_weight, 0, 1) * (count > 0)
        self._coverage = Coverage(count / all_count, share, all_count - count)
        return np.column_stack([weighted + (all_references - references)])

    def coverage(self, observed: Bools) -> Coverage:
        return self._coverage

    def shortfalls(self, observed: Bools, coverage: Coverage, gaps: Gaps) -> Remarks:
        return self._model.shortfalls(observed, coverage, gaps)

    def predict(self, inputs: Inputs) -> Floats:
        centred = inputs.values[:, 0] - inputs["array_mean"] * self._model.weights.sum()
        total = self._model.intercept + centred / inputs["array_sd"]
        return apply_transform(self.clock.transform, total)
