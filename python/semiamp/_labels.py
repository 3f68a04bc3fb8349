"""The labels of pandas tables. The program goes by position, so they must not say otherwise."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from ._arrays import is_edge_list
from ._errors import InputError

ADVICE = "reindex it, or pass plain arrays"
#: Axes that count the same things, each as a keyword and an attribute.
MATCHING = [
    (("matrix", "index"), ("matrix", "columns")),
    (("matrix", "index"), ("field", "index")),
    (("matrix", "index"), ("start", "index")),
    (("design", "index"), ("observations", "index")),
    (("design", "columns"), ("predict", "columns")),
]
#: The axes of a result that take the labels of an input.
LABELLED = {
    ("matrix", "index"): ["site", "row", "column"],
    ("design", "columns"): ["site"],
    ("predict", "index"): ["row"],
}


def labels_of(given: Mapping[str, Any], keyword: str, axis: str) -> pd.Index | None:
    value = given.get(keyword)
    is_labelled = isinstance(value, pd.DataFrame | pd.Series) and not is_edge_list(keyword, value)
    return getattr(value, axis, None) if is_labelled else None


def check_sites_of_edges(given: Mapping[str, Any]) -> None:
    """An edge list numbers its sites from 0 or 1, so a vector's labels can only be those numbers in turn."""
    edges = given.get("matrix")
    if not (isinstance(edges, pd.DataFrame) and is_edge_list("matrix", edges)):
        return
    firsts = [0] if (edges[["source", "target"]] == 0).any(axis=None) else [0, 1]
    for keyword in ("field", "start"):
        sites = labels_of(given, keyword, "index")
        if sites is None or not is_numeric_dtype(sites):
            continue
        if not any(list(sites) == list(range(first, first + len(sites))) for first in firsts):
            raise InputError(f"`{keyword}.index` must count the sites of `matrix` in turn; {ADVICE}")


def check_order(given: Mapping[str, Any]) -> None:
    check_sites_of_edges(given)
    for first, second in MATCHING:
        one, other = labels_of(given, *first), labels_of(given, *second)
        if one is None or other is None or one.equals(other) or list(one) == list(other):
            continue
        own, others = (f"`{keyword}.{axis}`" for keyword, axis in (second, first))
        if set(one) == set(other) and len(one) == len(other):
            raise InputError(f"{own} has the labels of {others} in another order; {ADVICE}")
        # Columns are often numbered in another way than rows, and the program itself compares lengths.
        are_rows = first[1] == second[1] == "index" and len(one) == len(other)
        if all(isinstance(label, str) for label in [*one, *other]) or (
            are_rows and one.inferred_type == other.inferred_type
        ):
            odd = "".join(f", but only one has {label!r}" for label in sorted(set(one) ^ set(other), key=str)[:1])
            raise InputError(f"{own} and {others} must have the same labels{odd}; {ADVICE}")


def coordinates(given: Mapping[str, Any]) -> dict[str, pd.Index]:
    found = {
        axis: labels_of(given, *source) for source, axes in LABELLED.items() for axis in axes if source[0] in given
    }
    return {axis: labels.to_flat_index() for axis, labels in found.items() if labels is not None}
