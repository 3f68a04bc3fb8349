"""The jobs' settings as the program declares them, and the checks of a keyword's value."""

import json
import keyword
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from functools import cache
from typing import Any

from . import _program
from ._errors import InputError

#: TOML counts no further.
LARGEST_COUNT = 2**63 - 1


def keyword_of(key: str) -> str:
    name = key.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


@dataclass(frozen=True)
class Setting:
    #: The long flag.
    key: str
    help: str
    #: switch, count, number, numbers, text, choice, formula or file; for an option of the run, also path or amount.
    kind: str
    is_list: bool = False
    names: Sequence[str] = ()
    aliases: Sequence[str] = ()
    default: Any = None

    @property
    def keyword(self) -> str:
        return keyword_of(self.key)

    def wrong_type(self, value: object, expected: str) -> TypeError:
        shown = repr(value) if isinstance(value, str | int | float) else type(value).__name__
        return TypeError(f"`{self.keyword}` must be {expected}, not {shown}")

    def checked(self, value: Any) -> Any:
        """The value as TOML takes it. That of a file is the business of `_arrays`."""
        is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)
        if (self.is_list or self.kind == "numbers") and is_several and getattr(value, "ndim", 1) > 0:
            return [self.checked_item(item) for item in value]
        return self.checked_item(value)

    def checked_item(self, value: Any) -> Any:
        # A number of NumPy's or xarray's is as good as Python's.
        value = value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
        match self.kind, value:
            case "switch", bool():
                return value
            case _, bool():
                pass
            case "count", int() | float():
                if not (0 <= value <= LARGEST_COUNT and value % 1 == 0):
                    raise InputError(f"`{self.keyword}` must be a whole number from 0 to 2^63 - 1, not {value}")
                return int(value)
            case "number" | "numbers" | "amount", int() | float():
                return float(value)
            case "amount", timedelta():
                return value.total_seconds()
            case "choice", str() if value not in [*self.names, *self.aliases]:
                raise InputError(f"`{self.keyword}` must be one of {', '.join(self.names)}, not {value!r}")
            case "choice" | "text" | "formula" | "numbers" | "amount", str():
                return value
            case "path", str() | os.PathLike():
                return os.fspath(value)
        raise self.wrong_type(value, self.expected())

    def expected(self) -> str:
        one = {
            "switch": "True or False",
            "count": "a whole number",
            "number": "a number",
            "numbers": 'a number, a list of numbers, or a range such as "-2:2:41"',
            "text": "a str",
            "choice": f"one of {', '.join(self.names)}",
            "formula": 'a name or a formula, such as "tanh(x)"',
            "path": "a path",
            "amount": 'a number, or a str with a unit such as "30m"',
        }[self.kind]
        return f"{one}, or a list of such" if self.is_list else one


@dataclass(frozen=True)
class Job:
    #: That of the command.
    name: str
    about: str
    #: By their keywords.
    settings: Mapping[str, Setting]


@dataclass(frozen=True)
class Declarations:
    jobs: Mapping[str, Job]
    #: The flags that say how to run, by their keywords.
    job_options: Mapping[str, Setting]
    sweep_options: Mapping[str, Setting]


@cache
def declarations() -> Declarations:
    def by_keyword(declared: list[dict[str, Any]]) -> dict[str, Setting]:
        return {keyword_of(fields["key"]): Setting(**fields) for fields in declared}

    outcome = _program.run(["settings"])
    outcome.check()
    declared = json.loads(outcome.report)
    jobs = {job["name"]: Job(job["name"], job["about"], by_keyword(job["settings"])) for job in declared["jobs"]}
    return Declarations(jobs, by_keyword(declared["job_options"]), by_keyword(declared["sweep_options"]))


def check_known(given: Iterable[str], known: Iterable[str], place: str) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            guesses = [f"; did you mean `{guess}`?" for guess in get_close_matches(name, known, n=1)]
            raise TypeError(f"{place} has no setting `{name}`{''.join(guesses)}")
