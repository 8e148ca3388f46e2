"""Tables from files: delimited text and whatever becomes it, Parquet, Feather and SAS XPT."""

from typing import Any

import numpy as np
import pyarrow as pa

from falconage_core.arrays import to_floats
from falconage_core.errors import FalconError
from falconage_core.io.files import File, locate
from falconage_core.io.tables.cells import strings
from falconage_core.io.tables.delimited import TextTable
from falconage_core.io.tables.table import Stored, Table, check_names
from falconage_core.io.text import sniff
from falconage_core.samples import column_of

SAS_ZERO = 1e-78  # pandas reads the IBM format's zero as 5.4e-79
EXACT_INTEGERS = 2**53


def file_table(source: Any) -> Table:
    file = locate(source)
    if file.kind == "xpt":
        return _sas_table(file)
    if file.kind in ("parquet", "feather"):
        return _arrow_table(file)
    return TextTable(sniff(file))


def _arrow_table(file: File) -> Table:
    from pyarrow import ipc, parquet

    try:
        if file.kind == "parquet":
            table = parquet.ParquetFile(file.path).read()
        else:
            table = ipc.open_file(file.path).read_all()
    except (pa.ArrowException, OSError) as error:
        raise FalconError(f"{file.name} is cut short or damaged: {error}") from error
    check_names(table.column_names, file.name)
    stored_index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    index = [name for name in stored_index if name in table.column_names]
    names = sorted(table.column_names, key=lambda name: name not in index)
    return Table(file.name, {n.replace("__index_level_0__", ""): _stored(table[n]) for n in names})


def _stored(column: pa.ChunkedArray) -> Stored:
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        numbers = column.cast(pa.float64(), safe=False)
        values = to_floats(pa.Table.from_arrays([numbers], names=["x"])).ravel()
        if not pa.types.is_integer(kind) or not (np.abs(values) >= EXACT_INTEGERS).any():
            return values
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException:
        return strings(["" if cell is None else str(cell) for cell in column.to_pylist()])


def _sas_table(file: File) -> Table:
    import pandas as pd

    try:
        if file.path.stat().st_size % 80:
            raise ValueError("it does not end with a whole record")
        frame = pd.read_sas(file.path, format="xport", encoding="latin-1", compression=None)
    except (ValueError, TypeError, KeyError, StopIteration, OSError) as error:
        raise FalconError(
            f"{file.name} is cut short, or is not a SAS transport file of version 5: {error}"
        ) from error
    numeric = frame.select_dtypes("number")
    frame[numeric.columns] = numeric.mask(numeric.abs() < SAS_ZERO, 0.0)
    return Table(file.name, {str(name): column_of(values) for name, values in frame.items()})
