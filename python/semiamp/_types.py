"""The types of the keywords."""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike


class SparseMatrix(Protocol):
    """One of SciPy's, which this package does not need otherwise."""

    def tocsr(self) -> Any: ...


File: TypeAlias = str | os.PathLike[str]
#: A file's name, or the numbers themselves. A pandas table is like an array.
Data: TypeAlias = File | ArrayLike | SparseMatrix
#: A file's name, or arrays by their names.
NamedData: TypeAlias = File | Mapping[str, Any]
#: One number, or several.
Numbers: TypeAlias = ArrayLike
#: A time or a size, such as "30m" or "128G". A bare number counts seconds.
Amount: TypeAlias = str | float | timedelta
#: The words before the program's name, in which {ranks} and {threads} are filled in.
Launcher: TypeAlias = str | Sequence[str]
