"""AnnData: in memory, as an h5ad file (with h5py alone), and back out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from falconage_core.arrays import Floats
from falconage_core.errors import FalconError, Notes, listed
from falconage_core.io.files import File
from falconage_core.io.matrices.grids import GLANCE, Columns, ProbeColumns
from falconage_core.io.matrices.roles import Roles, beside_probes
from falconage_core.io.matrices.spill import BLOCK_VALUES
from falconage_core.machine import check_memory
from falconage_core.probes import is_site, strangers
from falconage_core.samples import check_unique, column_of
from falconage_core.source import Source

if TYPE_CHECKING:
    import pandas as pd

# An axis's ids, and its other columns.
Axis = tuple[list[str], dict[str, list[Any]]]
Opener = Callable[[], AbstractContextManager[Any]]


def to_anndata(X: "pd.DataFrame", obs: "pd.DataFrame", uns: Mapping[str, Any]) -> Any:
    try:
        import anndata
    except ImportError:
        raise FalconError("This needs anndata: pip install 'falconage[anndata]'.") from None
    # h5ad cannot store None among text, but it can store a missing category.
    text = obs.select_dtypes(exclude=["number", "bool", "category"]).columns
    obs = obs.astype(dict.fromkeys(text, "category")).set_axis(obs.index.astype(str))
    data = anndata.AnnData(X.to_numpy(dtype=float, copy=True), obs, uns=dict(uns))
    data.var_names = list(map(str, X.columns))
    return data


def anndata_source(data: Any) -> "Source | pd.DataFrame":
    """With no CpG ids on either axis, the values and `obs` as a frame."""

    def axis(frame: "pd.DataFrame") -> Axis:
        columns = {str(name): column_of(cells).tolist() for name, cells in frame.items()}
        return list(map(str, frame.index.tolist())), columns

    if data.X is None:
        raise FalconError("The AnnData has no X. Put the betas there.")
    matrix = data.X.tocsc() if hasattr(data.X, "tocsc") else data.X
    if hasattr(matrix, "to_memory"):
        matrix = matrix.to_memory().tocsc()
    across = any(map(is_site, map(str, data.var_names[:GLANCE])))
    obs, var = (data.obs, data.var.iloc[:, :0]) if across else (data.obs, data.var)
    source = _source("The AnnData", partial(nullcontext, matrix), axis(obs), axis(var))
    if isinstance(source, Source):
        source.editable = True
    return source


def h5ad_source(file: File) -> "Source | pd.DataFrame":
    with _h5(file) as store:
        if not {"X", "obs", "var"} <= set(store):
            raise FalconError(
                f"{file.name} is an HDF5 file with {listed(store) or 'nothing'}, not an h5ad file "
                "with X, obs and var. Export the betas as CSV or Parquet."
            )
        obs, var = _stored_axis(store["obs"]), _stored_axis(store["var"])
        dense = hasattr(store["X"], "shape")
        opener = (
            partial(_stored_matrix, file) if dense else partial(nullcontext, _sparse(store["X"]))
        )
    return _source(file.name, opener, obs, var)


def _source(name: str, opener: Opener, obs: Axis, var: Axis) -> "Source | pd.DataFrame":
    across, down = (any(map(is_site, ids[:GLANCE])) for ids, _ in (var, obs))
    turned = down and not across
    (samples, about), (features, _) = (var, obs) if turned else (obs, var)
    check_unique(samples, name)
    if not samples:
        raise FalconError(f"{name} has no samples.")
    matrix, notes = Slabs(name, opener, features, len(samples), turned), Notes()
    if not (across or down):
        import pandas as pd

        values = pd.DataFrame(matrix.numbers(range(len(features)), None), samples, features)
        return values.assign(**{k: v for k, v in about.items() if k not in features})
    if others := beside_probes(features, strangers(features), name, notes):
        names = [features[n] for n in others]
        about = dict(zip(names, matrix.numbers(others, None).T.tolist(), strict=True)) | about
        notes.add(f"{name}: the variables {listed(names, 8)} are read as the sample sheet.")
    return ProbeColumns(matrix, Roles(samples, list(range(len(samples)))), about, notes)


class Slabs(Columns):
    """A matrix that is read in rectangles, which is what HDF5 does fast."""

    def __init__(
        self, name: str, opener: Opener, features: list[str], samples: int, turned: bool
    ) -> None:
        self.name, self._open, self._features = name, opener, features
        self._samples, self._turned = samples, turned

    def names(self) -> list[str]:
        return self._features

    def numbers(self, columns: Sequence[int], rows: Sequence[int] | None) -> Floats:
        wanted, values = np.array(columns, np.intp), np.empty((self._samples, len(columns)))
        with self._open() as matrix:
            shape = self._samples, len(self._features)
            if matrix.shape != (shape[::-1] if self._turned else shape):
                raise FalconError(f"{self.name} is damaged: X does not fit obs and var.")
            if isinstance(matrix, np.ndarray) or hasattr(matrix, "toarray"):
                part = matrix[wanted].T if self._turned else matrix[:, wanted]
                return np.asarray(part.toarray() if hasattr(part, "toarray") else part, float)
            # Whole chunks, so that none is inflated twice.
            chunk = (getattr(matrix, "chunks", None) or (1, 1))[int(self._turned)]
            height = self._samples if self._turned else chunk * max(1, 16 // chunk)
            width = max(1, 4 * BLOCK_VALUES // height)
            cuts = np.flatnonzero(np.diff(wanted // width)) + 1
            for places in np.split(np.arange(len(wanted)), cuts) if len(wanted) else ():
                span = slice(wanted[places[0]], wanted[places[-1]] + 1)
                step = height * max(1, width // (span.stop - span.start))
                for top in range(0, self._samples, step):
                    some = slice(top, top + step)
                    slab = matrix[span, some].T if self._turned else matrix[some, span]
                    values[some, places[0] : places[-1] + 1] = slab[:, wanted[places] - span.start]
        return values


@contextmanager
def _h5(file: File) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(file.path, "r") as store:
            yield store
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, IndexError) as error:
        raise FalconError(
            f"{file.name} is cut short, damaged, or not h5ad as anndata 0.8 and later write it: "
            f"{str(error)[:200]}"
        ) from error


@contextmanager
def _stored_matrix(file: File) -> Iterator[Any]:
    with _h5(file) as store:
        yield store["X"]


def _sparse(X: Any) -> Any:
    """Read whole: one CpG's values lie all over it."""
    from scipy import sparse

    check_memory(3 * X["data"].size, "A sparse X")
    kind = sparse.csr_array if X.attrs["encoding-type"] == "csr_matrix" else sparse.csc_array
    matrix = kind((X["data"][:], X["indices"][:], X["indptr"][:]), tuple(X.attrs["shape"]))
    matrix.check_format()
    return matrix.tocsc()


def _stored_axis(group: Any) -> Axis:
    ids = list(map(str, _stored_column(group[group.attrs["_index"]])))
    if any(map(is_site, ids[:GLANCE])):
        return ids, {}
    return ids, {str(name): _stored_column(group[name]) for name in group.attrs["column-order"]}


def _stored_column(node: Any) -> list[Any]:
    if hasattr(node, "dtype"):
        return list((node.asstr() if node.dtype.kind in "OS" else node)[:].tolist())
    if "categories" in node:
        categories = [*_stored_column(node["categories"]), None]  # a missing value's code is -1
        return [categories[code] for code in node["codes"][:].tolist()]
    cells = zip(_stored_column(node["values"]), node["mask"][:].tolist(), strict=True)
    return [None if masked else cell for cell, masked in cells]
