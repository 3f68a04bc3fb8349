"""Writes arrays, sparse matrices and tables into the files that the program reads."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from ._errors import InputError
from ._settings import Setting

#: What each setting that names a file expects of it.
SHAPES: dict[str, Literal["vector", "square matrix", "table", "dict of arrays"]] = {
    "matrix": "square matrix",
    "profile": "square matrix",
    "field": "vector",
    "start": "vector",
    "spectrum": "vector",
    "population": "vector",
    "singular-values": "vector",
    "observations": "vector",
    "prior": "table",
    "design": "table",
    "predict": "table",
    "instance": "dict of arrays",
}
#: A table goes as text, so that the report can name its columns, unless it has more entries than this.
LARGEST_TEXT = 250_000


def is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def is_edge_list(key: str, value: object) -> bool:
    return key == "matrix" and isinstance(value, pd.DataFrame) and {"source", "target"} <= set(value.columns)


def as_numbers(setting: Setting, value: Any) -> np.ndarray:
    """What is missing becomes NaN, which the program refuses with its place."""
    if isinstance(value, pd.Series | pd.DataFrame):
        for name, dtype in pd.DataFrame(value).dtypes.items():
            if dtype.kind not in "biuf":
                raise TypeError(f"`{setting.keyword}` must hold real numbers, but its column {name!r} holds {dtype}")
        # Single precision stays, since it tells how symmetric a matrix can be.
        plain = value.to_numpy()
        return plain if plain.dtype.kind in "biuf" else value.to_numpy(dtype=float, na_value=np.nan)
    try:
        array = np.asarray(value.toarray() if is_sparse(value) else value)
    except ValueError:
        raise InputError(f"`{setting.keyword}` has rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise setting.wrong_type(array.flat[0] if array.size else value, "a file's name, or an array of real numbers")
    if np.ma.is_masked(value):
        return np.ma.filled(value.astype(float), np.nan)
    return array.astype(float) if array.dtype.itemsize > 8 else array


def check_shape(setting: Setting, shape: tuple[int, ...]) -> None:
    expected = SHAPES[setting.key]
    fits = {
        "vector": len(shape) == 1 or (len(shape) == 2 and 1 in shape),
        "square matrix": len(shape) == 2 and shape[0] == shape[1],
        "table": len(shape) == 2,
    }[expected]
    if not fits or 0 in shape:
        found = f"an array of shape {shape}" if shape else "one number"
        raise InputError(f"`{setting.keyword}` must be a {expected}, not {found}")


def check_finite(setting: Setting, table: pd.DataFrame, numbers: np.ndarray) -> None:
    """The program would name a line of the temporary file, and not the table's own labels."""
    is_finite = np.isfinite(numbers)
    if not is_finite.all():
        row, column = np.argwhere(~is_finite)[0]
        place = f"row {table.index[row]}, column {table.columns[column]}"
        raise InputError(f"`{setting.keyword}` is not finite at {place}: it is {numbers[row, column]}")


def has_header(table: pd.DataFrame) -> bool:
    """Whether the names of the columns could not be taken for a row of numbers."""
    names = list(table.columns)
    is_text = all(isinstance(name, str) and name.strip() and name.isprintable() for name in names)
    return is_text and bool(pd.to_numeric(pd.Series(names), errors="coerce").isna().all())


def write_named(setting: Setting, value: Any, path: Path) -> None:
    if isinstance(value, xr.DataTree):
        value = value.children.get("instance", value).to_dataset()
    if not isinstance(value, Mapping | pd.DataFrame):
        raise setting.wrong_type(value, "a file's name, or a dict of arrays")
    arrays: dict[str, Any] = {str(name): as_numbers(setting, array) for name, array in value.items()}
    np.savez(path, **arrays)


def write(setting: Setting, value: Any, folder: Path, stem: str) -> str:
    """Checks one value of a setting, writes it into `folder`, and returns the file's name."""
    if SHAPES[setting.key] == "dict of arrays":
        write_named(setting, value, folder / f"{stem}.npz")
        return f"{stem}.npz"
    if is_sparse(value) and SHAPES[setting.key] != "vector":
        from scipy import sparse

        check_shape(setting, value.shape)
        if value.dtype.kind not in "biuf":
            raise TypeError(f"`{setting.keyword}` must hold real numbers, not {value.dtype}")
        sparse.save_npz(folder / f"{stem}.npz", value.tocsr(), compressed=False)
        return f"{stem}.npz"
    numbers = as_numbers(setting, value)
    if is_edge_list(setting.key, value):
        value.to_csv(folder / f"{stem}.csv", index=False)
        return f"{stem}.csv"
    check_shape(setting, numbers.shape)
    if isinstance(value, pd.DataFrame | pd.Series):
        check_finite(setting, pd.DataFrame(value), numbers.reshape(len(value), -1))
    # A prior's header says which column holds the weights.
    is_short = numbers.size <= LARGEST_TEXT or setting.key == "prior"
    if SHAPES[setting.key] == "table" and isinstance(value, pd.DataFrame) and has_header(value) and is_short:
        table = pd.DataFrame(numbers.astype(float), columns=value.columns)
        table.to_csv(folder / f"{stem}.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
        return f"{stem}.csv"
    np.save(folder / f"{stem}.npy", numbers)
    return f"{stem}.npy"


def items_of(setting: Setting, value: Any) -> list[Any]:
    """The one file or array that a setting is given, or the several of one that takes a list, such as `prior`."""
    is_several = isinstance(value, list | tuple) and setting.is_list and len(value) > 0
    if is_several and all(is_file(item) or getattr(item, "ndim", None) == 2 for item in value):
        return list(value)
    return [value]
