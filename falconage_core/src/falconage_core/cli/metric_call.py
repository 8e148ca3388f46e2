"""Running any Metric on files: `function(input, **options)`, by its record and its signature."""

import inspect
import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from falconage_core import registry
from falconage_core.cli.arguments import LISTS, PATHS, convert, types_of
from falconage_core.cli.output import provenance_path
from falconage_core.data.dataset import Dataset
from falconage_core.data.lists import named_columns
from falconage_core.data.reading import read
from falconage_core.errors import FalconError, Notes, plugin_code, warn
from falconage_core.io.sheets import ID_NAME, join_sheet
from falconage_core.io.tables.table import Table, read_table
from falconage_core.probes import is_site
from falconage_core.samples import SampleTable, check_unique
from falconage_core.specs import METHYLATION, Metric

OTHER_DOORS = {"betas": "falconage score --normalise", "training": "falconage train"}


class MetricCall:
    """A metric's function, with its options converted from text and checked."""

    def __init__(self, id: str) -> None:
        self.metric = metric = registry.load().get(id.replace("-", "_"), Metric)
        if metric.takes in OTHER_DOORS:
            raise FalconError(f"{metric.id} is run by `{OTHER_DOORS[metric.takes]}`.")
        if metric.row == "page":
            raise FalconError(f"{metric.id} makes a page, not a table. Ask for it with --report.")
        self.function = registry.resolve(metric.function)
        with plugin_code(f"Reading the signature of {metric.id}"):
            first, *others = inspect.signature(self.function).parameters.values()
        self.input_types = types_of(first)
        self.open_ended = any(p.kind is p.VAR_KEYWORD for p in others)
        self.parameters = {
            p.name: p for p in others if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)
        }
        self.options: dict[str, Any] = {}
        own_command = f" It has its own command: falconage {metric.id.replace('_', '-')}"
        self._door = own_command if metric.command else ""

    def usage(self) -> str:
        """The options, with their defaults."""
        shown = (
            f"{name} (required)" if p.default is p.empty else f"{name}={p.default}"
            for name, p in self.parameters.items()
        )
        return f"The options of {self.metric.id}: {', '.join(shown) or 'none'}.{self._door}"

    def set(self, settings: Iterable[str]) -> None:
        """Take options written as name=value."""
        for setting in settings:
            typed, equals, text = (part.strip() for part in setting.partition("="))
            name = typed.replace("-", "_")
            if not equals or not (name in self.parameters or self.open_ended):
                raise FalconError(f"Cannot --set {setting}: write name=value. {self.usage()}")
            if name in self.options:
                raise FalconError(f"--set {name} is given twice. Join a list with commas.")
            parameter = self.parameters.get(name)
            try:
                self.options[name] = convert(text, types_of(parameter) if parameter else {})
            except FalconError as error:
                raise FalconError(f"--set {name}: {error}") from error

    def run(
        self, files: Sequence[str], reading: Mapping[str, Any], scoring: Mapping[str, Any]
    ) -> Any:
        """Call the function on `files`. The mappings hold keywords of `read` and of `score`."""
        for name, parameter in self.parameters.items():
            from_sheet = name == "obs" and (reading["samples"] or self.metric.takes == "scores")
            if parameter.default is parameter.empty and not (name in self.options or from_sheet):
                raise FalconError(f"{self.metric.id} needs --set {name}=VALUE. {self.usage()}")
        if scoring and self.metric.takes != "scores":
            option = next(iter(scoring)).replace("_", "-")
            raise FalconError(f"--{option} is for metrics of scores. {self.usage()}")
        if self.metric.takes == "table":
            given = self._table(files, reading["samples"])
        elif self.metric.takes == "scores":
            given = self._scores(files, reading, scoring)
        else:
            given = read(files, **reading)
        with plugin_code(self.metric.id):
            return self.function(given, **self.options)

    def _one(self, files: Sequence[str]) -> str:
        if len(files) > 1:
            raise FalconError(f"{self.metric.id} takes one file, not {len(files)}.")
        return files[0]

    def _table(self, files: Sequence[str], sheet: Any) -> Any:
        if sheet and "obs" in self.parameters:
            self.set([f"obs={sheet}"])
        elif sheet:
            warn(f"{self.metric.id} uses no sample sheet.")
        if not self.input_types.keys() & PATHS:
            frame = _frame(read_table(self._one(files)))
            frame.attrs = _facts(Path(files[0]))
            return frame
        return (
            list(files) if len(files) > 1 and self.input_types.keys() & LISTS else self._one(files)
        )

    def _scores(
        self, files: Sequence[str], reading: Mapping[str, Any], scoring: Mapping[str, Any]
    ) -> Any:
        takes_result = "Result" in self.input_types
        only_result = takes_result and not self.input_types.keys() & {"DataFrame", *PATHS}
        if scoring or only_result or len(files) > 1 or _is_matrix(files[0]):
            from falconage_core.scoring.score import score

            result = score(read(files, **reading), **scoring)
            if takes_result:
                return result
            scores, obs = result.scores, result.obs
        else:
            scores, obs = _scores_and_sheet(read_table(files[0]), reading["samples"])
        if "obs" in self.parameters:
            self.options.setdefault("obs", obs)
        return scores


def _is_matrix(file: str) -> bool:
    try:
        return read(file).modality == METHYLATION
    except FalconError:
        # A table of scores need not suit `read`, but a faulty matrix must keep its message.
        table = read_table(file)
        if any(map(is_site, [*table.names[:100], *table.text(table.names[0])[:100]])):
            raise
        return False


def _frame(table: Table) -> pd.DataFrame:
    """Ids stay text, and whole numbers are integers, as a function would get them from pandas."""
    ids = [name for name in table.names if ID_NAME.fullmatch(name)]
    frame = table.to_frame(text=ids)[named_columns(table)]
    whole = [
        name
        for name, values in frame.items()
        if values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all()
    ]
    return frame.astype(dict.fromkeys(whole, int))


def _facts(path: Path) -> dict[Hashable, Any]:
    """The `attrs` of a table that another metric wrote, from its provenance."""
    try:
        return dict(json.loads(provenance_path(path).read_text("utf-8"))["facts"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _scores_and_sheet(table: Table, sheet: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Without a sheet, the table's own columns serve as one."""
    scores = _frame(table)
    id_column = next(filter(ID_NAME.fullmatch, table.names), scores.columns[0])
    ids = table.text(id_column)
    if sheet:
        check_unique(ids, table.name)
    is_id = ID_NAME.fullmatch(id_column) or scores[id_column].dtype.kind not in "fi"
    if sheet or (is_id and len(set(ids)) == len(ids)):
        scores = scores.drop(columns=id_column).set_axis(pd.Index(ids, name="sample_id"))
    return scores, join_sheet(SampleTable(ids), sheet, Notes()).frame if sheet else scores


def as_table(answer: Any, metric: Metric) -> pd.DataFrame:
    """What a metric returned, as one table. A data set has its features in rows."""
    with plugin_code(f"Making a table of what {metric.id} returned"):
        if isinstance(answer, Dataset):
            answer = answer.X.T.rename_axis(index="feature", columns=None)
        elif isinstance(answer, pd.Series):
            answer = answer.to_frame(answer.name or metric.id)
        elif isinstance(answer, Mapping):
            single = not any(map(pd.api.types.is_list_like, answer.values()))
            answer = pd.DataFrame([answer] if single else dict(answer))
        elif pd.api.types.is_number(answer):
            answer = pd.DataFrame({metric.id: [answer]})
        elif not isinstance(answer, pd.DataFrame):
            answer = (
                answer.to_frame() if hasattr(answer, "to_frame") else getattr(answer, "table", None)
            )
    if not isinstance(answer, pd.DataFrame):
        door = f" Run `falconage {metric.id.replace('_', '-')}`." if metric.command else ""
        raise FalconError(f"{metric.id} did not return a table.{door}")
    if answer.index.names == [None] and answer.index.dtype.kind != "i":
        return answer.rename_axis("sample_id" if metric.row == "sample" else metric.row)
    return answer
