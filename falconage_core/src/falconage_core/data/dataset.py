"""The lazy data set: samples as rows, under AnnData's names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from attrs import define, evolve

from falconage_core.data.formats import frame_source
from falconage_core.errors import FalconError, Notes, counted
from falconage_core.io.matrices.anndata import to_anndata
from falconage_core.io.sheets import join_sheet
from falconage_core.samples import SampleTable
from falconage_core.source import Block, Declared, Fold, Matrix, Source, Survey

if TYPE_CHECKING:
    import pandas as pd


@define(init=False, repr=False, eq=False)
class Dataset:
    """Measurements `X` and a sample sheet `obs`. Values are read only when they are asked for.

    `Dataset(X, obs)` takes frames with samples as rows and NaN for missing values, and joins
    them by their index. `modality` is "methylation" or "table"; by default the ids decide.
    """

    source: Source
    sheet: SampleTable
    declared: Declared
    # Free-form facts about the data, such as {"simulated": True}. They go into the provenance.
    uns: dict[str, Any]
    _X: "pd.DataFrame | None"
    # The surveys that the next pass will serve, and the results of those that one has, by name.
    _expected: dict[str, Survey]
    surveyed: dict[str, Any]

    def __init__(
        self,
        X: "pd.DataFrame",
        obs: "pd.DataFrame | None" = None,
        *,
        modality: str | None = None,
        uns: dict[str, Any] | None = None,
    ) -> None:
        if not hasattr(X, "columns"):
            raise FalconError(f"X is a DataFrame with named columns, not a {type(X).__name__}.")
        source = frame_source(X, modality, samples_in_rows=True)
        sheet = source.sheet.copy() if obs is None else join_sheet(source.sheet, obs, source.notes)
        self._start(source, sheet, Declared(), uns)
        self._X = X

    @classmethod
    def of(
        cls,
        source: Source,
        sheet: SampleTable,
        declared: Declared,
        uns: dict[str, Any] | None = None,
    ) -> Self:
        """A data set over any source, with a sheet that is already joined to it."""
        data = cls.__new__(cls)
        data._start(source, sheet, declared, uns)
        return data

    def _start(
        self, source: Source, sheet: SampleTable, declared: Declared, uns: dict[str, Any] | None
    ) -> None:
        self.source, self.sheet, self.declared, self.uns = source, sheet, declared, dict(uns or {})
        self._X, self._expected, self.surveyed = None, {}, {}

    def __repr__(self) -> str:
        return f"<Dataset: {counted(len(self), 'sample')}, {self.modality}, {self.source.name}>"

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def samples(self) -> Sequence[str]:
        return self.sheet.ids

    @property
    def modality(self) -> str:
        return self.source.modality

    @property
    def notes(self) -> Notes:
        """What was assumed in reading."""
        return self.source.notes

    @property
    def obs(self) -> "pd.DataFrame":
        return self.sheet.frame

    @obs.setter
    def obs(self, frame: "pd.DataFrame") -> None:
        self.sheet.frame = frame

    @property
    def X(self) -> "pd.DataFrame":
        """Every value, as samples x features. From here on the data set lives in this frame."""
        if self._X is None:
            import pandas as pd

            matrix = self.load(self.source.features())
            values = matrix.values.T
            self._X = pd.DataFrame(values, self.sheet.index, list(matrix.features), copy=False)
            self.source = frame_source(self._X, self.modality, converted=(self.source, matrix))
            self.declared = evolve(self.declared, values="beta", units=None)
        return self._X

    def to_anndata(self) -> Any:
        """Every value and the sheet, as an AnnData."""
        return to_anndata(self.X, self.obs, self.uns)

    def expect(self, *surveys: Survey) -> None:
        """Have the next pass make these surveys too, so that they need none of their own."""
        self._expected |= {survey.name: survey for survey in surveys}

    def awaited_surveys(self) -> list[Survey]:
        """None where the user may change the values, since a result could go stale."""
        expected = () if self.source.editable else self._expected.values()
        return [survey for survey in expected if survey.name not in self.surveyed]

    def survey(self, survey: Survey) -> dict[str, Any]:
        """Its result, from an earlier pass if it was expected."""
        if self.source.editable or survey.name not in self._expected:
            return dict(self.source.survey([survey], self.declared)[survey.name])
        if survey.name not in self.surveyed:
            self.surveyed |= self.source.survey(self.awaited_surveys(), self.declared)
        return dict(self.surveyed[survey.name])

    def load(
        self,
        wanted: Collection[str],
        *,
        moments: bool = False,
        folds: Mapping[str, Fold] | None = None,
    ) -> Matrix:
        """At least the `wanted` features that the data have, from one pass over the input."""
        if surveys := self.awaited_surveys():
            wanted = set(wanted).union(*(survey.features for survey in surveys))
        if moments:
            matrix = self.source.load_with_sums(wanted, self.declared, folds or {})
        else:
            matrix = self.source.load(wanted, self.declared)
        self.surveyed |= {survey.name: survey.function(matrix) for survey in surveys}
        return matrix

    def blocks(self, features: Collection[str] | None = None) -> Iterator[Block]:
        """The whole array, or these features, a few megabytes at a time."""
        return self.source.blocks(features, self.declared)
