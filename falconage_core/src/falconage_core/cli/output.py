"""Where a command's table goes: to a file, aligned to a terminal, or as CSV down a pipe."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from falconage_core.arrays import Columns, plain_cells
from falconage_core.cli.terminal import show_table
from falconage_core.io import write
from falconage_core.samples import column_of

if TYPE_CHECKING:
    import pandas as pd


def check_outputs(
    tables: Iterable[Path | None], others: Iterable[Path | None] = (), inputs: Iterable[Any] = ()
) -> None:
    """Refuse at once what could not be written at the end."""
    paths = list(filter(None, tables))
    write.check_destinations([*paths, *others], inputs)
    for path in paths:
        write.table_format(path)


def provenance_path(output: Path) -> Path:
    return output.parent / f"{Path(output.name.removesuffix('.gz')).stem}.provenance.json"


def emit(
    columns: Columns, output: Path | None, beside: Mapping[Path, write.Writer] | None = None
) -> None:
    """Write the main table, and the files `beside` it, all or none."""
    main = {output: write.table_writer(columns, output)} if output else {}
    write.write_files({**(beside or {}), **main})
    if output:
        return
    if sys.stdout.isatty():
        show_table({name: plain_cells(column) for name, column in columns.items()})
    else:
        write.write_delimited(columns, sys.stdout)


def frame_columns(frame: "pd.DataFrame") -> Columns:
    """A frame's columns, led by its index unless that only counts the rows."""
    counts_rows = not any(frame.index.names) and frame.index.dtype.kind == "i"
    flat = frame if counts_rows else frame.reset_index()
    return {
        str(name): values.to_numpy() if _is_plain(values) else column_of(values.astype(object))
        for name, values in flat.items()
    }


def _is_plain(values: "pd.Series[Any]") -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub"
