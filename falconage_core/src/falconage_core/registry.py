"""The merged view of all plugins."""

import difflib
import pkgutil
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, overload

from falconage_core.discovery import Plugin, discover
from falconage_core.errors import FalconError, plugin_code
from falconage_core.specs import Annotation, Clock, Deconvolver, Metric, Record
from falconage_core.tissues import suits, tissue_of

if TYPE_CHECKING:
    import pandas as pd

R = TypeVar("R", bound=Record)


class Registry:
    """Every record of every plugin that loaded. Iterating gives the clocks."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self.plugins = tuple(plugins)
        self._entries = {r.id: (r, plugin) for plugin in self.plugins for r in plugin.records}

    def __iter__(self) -> Iterator[Clock]:
        return iter(self.clocks)

    def __len__(self) -> int:
        return len(self.clocks)

    def __contains__(self, id: str) -> bool:
        return id.lower() in self._entries

    def __repr__(self) -> str:
        return f"<Registry: {len(self)} clocks from {len(self.plugins)} plugins>"

    def all(self, kind: type[R]) -> list[R]:
        """The records of one kind, by id."""
        records = (record for record, _ in self._entries.values() if isinstance(record, kind))
        return sorted(records, key=lambda record: record.id)

    @property
    def clocks(self) -> list[Clock]:
        return self.all(Clock)

    @property
    def deconvolvers(self) -> list[Deconvolver]:
        return self.all(Deconvolver)

    @property
    def metrics(self) -> list[Metric]:
        return self.all(Metric)

    @property
    def annotations(self) -> list[Annotation]:
        return self.all(Annotation)

    @property
    def failures(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.error]

    @overload
    def get(self, id: str) -> Any: ...
    @overload
    def get(self, id: str, kind: type[R]) -> R: ...
    def get(self, id: str, kind: type[Record] = Record) -> Record:
        """The record with this id, in any letter case. A wrong id gets suggestions."""
        record, _ = self._entries.get(id.strip().lower(), (None, None))
        if isinstance(record, kind):
            return record
        noun = "id" if kind is Record else kind.__name__.lower()
        message = f"Unknown {noun} {id!r}."
        if close := similar(id, self.all(kind)):
            message += f" Did you mean {' or '.join(close)}?"
        message += f" `falconage list{'' if kind in (Record, Clock) else f' {noun}s'}` shows all."
        for plugin in self.failures:
            message += f" The plugin {plugin.name} did not load: {plugin.error}"
        raise FalconError(message)

    def plugin_of(self, record: Record) -> Plugin | None:
        """None for a record that is not installed, such as a clock given by its manifest."""
        installed, plugin = self._entries.get(record.id, (None, None))
        return plugin if installed == record else None

    def filter(self, *, tissue: str | None = None, **fields: object) -> list[Clock]:
        """The clocks that suit `tissue` and whose `fields` have these values."""
        if unknown := [name for name in fields if not hasattr(Clock, name)]:
            raise FalconError(f"Clocks have no field named {unknown[0]!r}.")
        return [
            clock
            for clock in self.clocks
            if (tissue is None or suits(clock.tissues, tissue_of(tissue)))
            and all(value in (None, getattr(clock, name)) for name, value in fields.items())
        ]

    def deconvolution_table(self, id: str, platform: str | None = None) -> "pd.DataFrame":
        """A reference as CpGs x cell types. `platform` completes an id such as "blood12"."""
        from falconage_core.tables import read_columns

        if platform and f"{id}_{platform}" in self:
            id = f"{id}_{platform}"
        record = self.get(id, Deconvolver)
        if platform and platform.lower() not in [name.lower() for name in record.platforms]:
            raise FalconError(f"{record.id} is for {', '.join(record.platforms)}, not {platform}.")
        return read_columns(record, record.reference).to_frame()


def similar(id: str, records: Iterable[Record]) -> list[str]:
    """The ids that someone who typed `id` may have meant."""
    typed, ids = id.strip().lower(), [record.id for record in records]
    containing = [known for known in ids if typed and typed in known]
    containing.sort(key=lambda known: (not known.startswith(typed), len(known)))
    return list(dict.fromkeys(containing + difflib.get_close_matches(typed, ids, cutoff=0.72)))[:4]


@cache
def load() -> Registry:
    """The installed plugins, discovered once in each process."""
    return Registry(discover())


def resolve(reference: str) -> Any:
    """Import what a record names as "module:attr"."""
    with plugin_code(f"Importing {reference}"):
        return pkgutil.resolve_name(reference)
