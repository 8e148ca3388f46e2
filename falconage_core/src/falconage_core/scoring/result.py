"""Scores, with everything needed to judge and to trace them."""

import hashlib
import json
import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from attrs import asdict

from falconage_core import __version__, registry
from falconage_core.arrays import Column, Floats
from falconage_core.data.dataset import Dataset
from falconage_core.data.plates import Plates
from falconage_core.errors import counted
from falconage_core.io.matrices.anndata import to_anndata
from falconage_core.scoring.options import Options
from falconage_core.scoring.outcome import Outcome
from falconage_core.specs import Clock, Record

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """What `fa.score` returns. `skipped` maps each clock that was left out to the reason."""

    def __init__(
        self,
        data: Dataset,
        clocks: Sequence[Clock],
        outcomes: Mapping[str, Outcome],
        skipped: dict[str, str],
        options: Options,
        notes: list[str],
    ) -> None:
        self.data, self.outcomes, self.options = data, outcomes, options
        self.skipped, self.notes = skipped, notes
        self.clocks = {clock.id: clock for clock in clocks}
        self.sheet = data.sheet.copy()
        self.table = self.sheet.like({id: outcomes[id].score for id in self.clocks})
        self._created = datetime.now(UTC)

    def __repr__(self) -> str:
        size = f"{counted(len(self.sheet.ids), 'sample')}, {counted(len(self.clocks), 'clock')}"
        return f"<Result: {size}, {len(self.skipped)} skipped>"

    @property
    def scores(self) -> "pd.DataFrame":
        """Samples x clock ids."""
        return self.table.frame

    @property
    def obs(self) -> "pd.DataFrame":
        return self.sheet.frame

    @obs.setter
    def obs(self, frame: "pd.DataFrame") -> None:
        self.sheet.frame = frame

    @cached_property
    def details(self) -> "pd.DataFrame":
        """A row for each sample and clock: score, unit, coverage, fills and notes."""
        import pandas as pd

        return pd.DataFrame(self.detail_columns())

    @cached_property
    def components(self) -> "pd.DataFrame":
        """Parts of scores, under their clock: `components["grimage2"]["DNAmPACKYRS"]`."""
        import pandas as pd

        columns = self.component_columns()
        frame = pd.DataFrame(dict(enumerate(columns.values())), index=self.sheet.index)
        names = pd.MultiIndex.from_tuples(list(columns), names=["clock", "component"])
        return frame.set_axis(names, axis=1)

    def to_anndata(self) -> Any:
        """The scores as X, the sheet as obs, and the provenance as JSON text in uns."""
        provenance = json.dumps(self.provenance, default=str)
        return to_anndata(self.scores, self.obs, {"provenance": provenance})

    def component_columns(self) -> dict[tuple[str, str], Floats]:
        return {
            (id, name): values
            for id, outcome in self.outcomes.items()
            for name, values in outcome.components.items()
        }

    def detail_columns(self) -> dict[str, Column]:
        clocks, size = self.clocks.values(), len(self.sheet.ids)
        outcomes = [self.outcomes[id] for id in self.clocks]
        columns = {
            "sample_id": np.repeat(np.array(self.sheet.ids, dtype=object), len(clocks)),
            "clock": np.tile(np.array([clock.id for clock in clocks], dtype=object), size),
            "score": _by_sample([o.score for o in outcomes]),
            "unit": np.tile(np.array([clock.unit for clock in clocks], dtype=object), size),
            "coverage": _by_sample([o.coverage for o in outcomes]),
            "weight_coverage": _by_sample([o.weight_coverage for o in outcomes]),
            "n_imputed": _by_sample([o.n_imputed for o in outcomes]).astype(int),
            "note": _by_sample([np.array(o.note_texts(), dtype=object) for o in outcomes]),
        }
        for end in dict.fromkeys(end for outcome in outcomes for end in outcome.interval):
            columns[end] = _by_sample(
                [o.interval.get(end, np.full(size, np.nan)) for o in outcomes]
            )
        return columns

    @property
    def provenance(self) -> dict[str, Any]:
        """Versions, options and the checksum of every table, ready for JSON."""
        options = asdict(self.options, recurse=False) | asdict(self.data.declared, recurse=False)
        if fill_values := self.options.fill_values:
            digest = hashlib.sha256(repr(sorted(fill_values.items())).encode()).hexdigest()
            options["fill_values"] = {"count": len(fill_values), "sha256": digest}
        if (fractions := self.options.fractions) is not None:
            options["fractions"] = (
                str(fractions) if isinstance(fractions, str | PathLike) else "frame"
            )
        used = [*self.data.uns.get("references", ()), *filter(None, [self.options.normalise])]
        source, read = self.data.source, dict[str, Any]()
        if isinstance(source, Plates):
            read["files"] = {plate.name: len(plate.samples) for plate in source.plates}
        return {
            "created": self._created.isoformat(timespec="seconds"),
            "versions": {
                "falconage": __version__,
                "python": platform.python_version(),
                "numpy": np.__version__,
                "pyarrow": pa.__version__,
            },
            "input": {"name": source.name, "samples": len(self.data), **read, **self.data.uns},
            "options": options,
            "clocks": {id: _traced(clock) for id, clock in self.clocks.items()},
            "references": {id: _traced(registry.load().get(id)) for id in used},
            "skipped": self.skipped,
            "notes": self.notes,
        }


def _by_sample(per_clock: Sequence[Column]) -> Column:
    return np.column_stack(per_clock).ravel()


def _traced(record: Record) -> dict[str, Any]:
    plugin = registry.load().plugin_of(record)
    traced: dict[str, Any] = {
        "plugin": plugin and f"{plugin.name} ({plugin.package} {plugin.version})",
        "citation": record.citation,
        "terms": record.terms,
        "tables": [{"file": t.file, "sha256": t.sha256, "origin": t.origin} for t in record.files],
    }
    if isinstance(record, Clock):
        traced |= {"scale_type": record.scale_type, "unit": record.unit, "model": record.model}
        traced |= {"intercept": record.intercept, "transform": asdict(record.transform)}
    return traced
