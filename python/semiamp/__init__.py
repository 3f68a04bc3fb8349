"""Simulation beside theory, for spin glasses and high-dimensional inference.

Each job is a function whose keywords are the long flags of the program `semiamp`, which it runs.
An array may stand wherever a file may. The result is an `xarray.DataTree`.

>>> result = semiamp.tap(ensemble="sk", n=1024, beta=1.2, theta=1.5, samples=8)
>>> print(result.attrs["report"])
>>> m = result["iterates/magnetization"].sel(sample=0)

`sweep` runs a job over a grid, and `open` reads a result that is on the disk.
"""

from ._errors import Error, InputError, SampleError, SemiampWarning, Stopped
from ._jobs import amp, fit, local_law, overlap, tap
from ._results import open
from ._sweep import sweep

__all__ = [
    "Error",
    "InputError",
    "SampleError",
    "SemiampWarning",
    "Stopped",
    "amp",
    "fit",
    "local_law",
    "open",
    "overlap",
    "sweep",
    "tap",
]
