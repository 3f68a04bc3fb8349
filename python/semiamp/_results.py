"""Reads a result file into an xarray tree.

`xarray.open_datatree` reads these files too, but takes ten times as long over their many small datasets.
"""

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from . import _program
from ._settings import keyword_of
from ._types import File

#: In a file that is kept, an array of more entries than this stays on the disk until it is used.
LARGEST_EAGER = 1 << 23
TEXT = h5py.string_dtype()
TEXT_IN_MEMORY = h5py.h5t.py_create(TEXT)

#: The variables of each group, by their names. Those of the root, which is "", are the coordinates.
Groups = dict[str, dict[str, xr.Variable]]


class ArrayOnDisk(BackendArray):
    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset, self.shape, self.dtype = dataset, dataset.shape, dataset.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.dataset.__getitem__)


def attribute_texts(dataset: h5py.h5d.DatasetID, name: bytes, shape: tuple[int, ...]) -> list[str]:
    """It is much faster than h5py's `attrs`, which has to find out the type and the shape."""
    texts = np.empty(shape, TEXT)
    h5py.h5a.open(dataset, name).read(texts, mtype=TEXT_IN_MEMORY)
    return [text.decode() for text in texts.flat]


def variable(dataset: h5py.h5d.DatasetID, is_lazy: bool) -> xr.Variable:
    shape = dataset.shape
    values: Any
    if dataset.get_type().get_class() != h5py.h5t.FLOAT:
        whole = h5py.Dataset(dataset)
        values = whole.asstr()[()] if h5py.check_string_dtype(whole.dtype) else whole[()]
    elif is_lazy and math.prod(shape) > LARGEST_EAGER:
        values = indexing.LazilyIndexedArray(ArrayOnDisk(h5py.Dataset(dataset)))
    else:
        values = np.empty(shape)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values, mtype=h5py.h5t.NATIVE_DOUBLE)
    axes = attribute_texts(dataset, b"DIMENSION_LABELS", (len(shape),)) if shape else []
    return xr.Variable(axes, values, {"description": attribute_texts(dataset, b"description", ())[0]})


def scale(name: str, dataset: h5py.Dataset) -> xr.Variable:
    """One of whole numbers counts from 0, and may be too long to read."""
    if dataset.dtype.kind != "f":
        return xr.Variable(name, pd.RangeIndex(len(dataset)))
    return xr.Variable(name, dataset[()].astype(int if name == "sample" else float))


def read_groups(file: h5py.File, is_lazy: bool) -> Groups:
    groups: Groups = defaultdict(dict)
    for name, member in file.items():
        if isinstance(member, h5py.Dataset):
            groups[""][name] = scale(name, member)
        elif name != "reserved":
            names: list[bytes] = []
            member.id.links.iterate(names.append)
            groups[name] = {own.decode(): variable(h5py.h5d.open(member.id, own), is_lazy) for own in names}
    return groups


def axis_values(column: xr.Variable, key: str) -> pd.Index:
    """The values of a sweep's axis, from the setting of each point. A summary has switches and lists as text."""
    values = pd.Index(pd.unique(column.values))
    if set(values) <= {"true", "false"}:
        return pd.Index(values == "true")
    numbers = pd.Index(pd.to_numeric(values, errors="coerce"))
    if numbers.isna().any():
        return values
    return numbers.astype(int) if key in ("n", "seed", "samples") else numbers


def on_grid(groups: Groups, keys: list[str]) -> Groups:
    """Unfolds a summary's axis `point` into those of the sweep, the last of which varies fastest."""
    axes = {keyword_of(key): axis_values(groups["settings"][key], key) for key in keys}
    sizes = {name: len(values) for name, values in axes.items()}
    # With `independent`, an axis of seeds is not told by the points' own seeds.
    if math.prod(sizes.values()) != groups[""]["point"].size:
        return groups

    def free(name: Any) -> str:
        return f"{name}_" if name in axes else str(name)

    def unfolded(array: xr.Variable) -> xr.Variable:
        dims, shape = [free(dim) for dim in array.dims], array.shape
        if dims[:1] == ["point"]:
            dims, shape = [*sizes, *dims[1:]], (*sizes.values(), *shape[1:])
        return xr.Variable(dims, array.values.reshape(shape), array.attrs)

    groups["settings"] = {keyword_of(key): column for key, column in groups["settings"].items() if key not in keys}
    del groups[""]["point"]
    grid = {group: {free(name): unfolded(own) for name, own in members.items()} for group, members in groups.items()}
    grid[""] |= {name: xr.Variable(name, values) for name, values in axes.items()}
    return grid


def read(path: Path, report: str, is_lazy: bool, labels: Mapping[str, pd.Index] | None = None) -> xr.DataTree:
    """`labels` replace the coordinates of the axes that they fit. The file stays open while a lazy array needs it."""
    file = h5py.File(path)
    groups = read_groups(file, is_lazy)
    attributes = {name: value if isinstance(value, str) else value.item() for name, value in file.attrs.items()}
    if attributes["command"] == "sweep":
        groups = on_grid(groups, attributes["axes"].split())
    coordinates = groups.pop("")
    for axis, own in (labels or {}).items():
        if axis in coordinates and coordinates[axis].size == len(own):
            coordinates[axis] = xr.Variable(axis, own.rename(axis))
    root = xr.Dataset(coords=coordinates, attrs={"report": report, **attributes})
    return xr.DataTree(root, children={name: xr.DataTree(xr.Dataset(members)) for name, members in groups.items()})


def open(path: File) -> xr.DataTree:
    """Read a result file, or the summary in a sweep's folder.

    The tree is that which the job or `sweep` returns, and the result's warnings are given again.
    Large arrays stay on the disk until they are used.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"`path` must be the name of a file or a folder, not {type(path).__name__}")
    outcome = _program.run(["show", "--", os.fspath(path)])
    outcome.check()
    outcome.warn()
    return read(Path(path, "summary.h5") if os.path.isdir(path) else Path(path), outcome.report, is_lazy=True)
