"""The source over text with a line for each probe."""

from collections.abc import Collection, Iterator

import numpy as np

from falconage_core.io.matrices.lines import Lines
from falconage_core.io.matrices.methylation import MethylationSource
from falconage_core.io.matrices.roles import Roles
from falconage_core.io.sheets import carried_sheet
from falconage_core.probes import cpg_of
from falconage_core.source import Block


class ProbeLines(MethylationSource):
    def __init__(self, lines: Lines, roles: Roles) -> None:
        sheet = carried_sheet(roles.samples, lines.layout.about, lines.text.decimal)
        super().__init__(lines.text.name, sheet, lines.notes)
        self._lines, self._roles = lines, roles
        self.notes.add(*roles.notes)

    def probe_ids(self) -> list[str]:
        return self._lines.probes()

    def replicates(self) -> dict[str, int]:
        return super().replicates() if self._lines.may_repeat() else {}

    def probe_rows(self, wanted: Collection[str] | None) -> Iterator[Block]:
        for rows in self._lines.rows(wanted, [], self._roles.columns):
            probes, values = rows.probes, rows.values
            if wanted is not None and len(kept := _kept(wanted, probes)) < len(probes):
                probes, values = [probes[n] for n in kept], np.take(values, kept, axis=0)
            yield self._roles.block(probes, values)


def _kept(wanted: Collection[str], probes: list[str]) -> list[int]:
    return [n for n, probe in enumerate(probes) if probe in wanted or cpg_of(probe) in wanted]
