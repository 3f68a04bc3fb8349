"""The program's exit codes as exceptions, and its warnings as warnings."""

from xarray import DataTree


class Error(Exception):
    """The program could not do its work. This class itself means that the system failed, as when memory is short."""

    __module__ = "semiamp"


class InputError(Error, ValueError):
    """An argument or an input file is wrong."""

    __module__ = "semiamp"


class SampleError(Error):
    """A sample failed numerically. `result` holds what there is."""

    __module__ = "semiamp"
    result: DataTree


class Stopped(Error):
    """The run stopped at `max_time`, or on a signal. `result` holds the finished samples, or is None."""

    __module__ = "semiamp"
    result: DataTree | None


class SemiampWarning(UserWarning):
    """A warning of the program, such as that of a check that did not pass."""

    __module__ = "semiamp"
