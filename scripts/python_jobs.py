"""Writes python/semiamp/_jobs.py, a typed function for each job, from the settings that the program declares.

`make python-jobs` runs it, and a test notices when that is due.
"""

import re
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from semiamp._arrays import SHAPES
from semiamp._settings import Job, Setting, declarations, keyword_of

TARGET = Path(__file__).parents[1] / "python/semiamp/_jobs.py"
HEADER = '''"""A function for each job. Do not edit: `make python-jobs` writes it from the program's settings."""

from collections.abc import Sequence
from typing import Literal

from xarray import DataTree

from ._call import run_job
from ._types import Amount, Data, File, Launcher, NamedData, Numbers
'''
TYPES = {"switch": "bool", "count": "int", "number": "float", "numbers": "Numbers", "path": "File", "amount": "Amount"}
#: Where a keyword means more than its flag.
OWN_HELP = {
    "output": "The HDF5 file in which to keep the result [default: nothing is kept]",
    "config": "A TOML file whose keys are the long flags; keywords given here win",
    "ranks": "The number of MPI ranks to run on, or for --dry-run to plan for [default: 1]",
    "max-time": "Stop after this time (90, '30m', '2h', '01:30:00'), and raise `Stopped`",
}
LAUNCHER = Setting(
    "launcher",
    "The words before the program's name, in which {ranks} and {threads} are filled in [default: mpirun]",
    "launcher",
)
ENDING = """
Returns
-------
DataTree
    The datasets of the result file. `attrs["report"]` holds the report.

Raises
------
InputError
    If an argument or an input is wrong.
SampleError
    If a sample fails numerically. The error's `result` holds what there is.
"""


def annotation(setting: Setting) -> str:
    names = ", ".join(f'"{name}"' for name in [*setting.names, *setting.aliases])
    match setting.kind:
        case "choice":
            one = f"Literal[{names}]"
        case "file":
            one = "NamedData" if SHAPES[setting.key] == "dict of arrays" else "Data"
        case "count" | "number" if setting.is_list:
            return "Numbers"
        case kind:
            one = (TYPES | {"launcher": "Launcher"}).get(kind, "str")
    return f"{one} | Sequence[{one}]" if setting.is_list else one


def description(setting: Setting) -> str:
    text = re.sub(r"(?<![\w-])--?([a-z][a-z0-9-]*)", lambda flag: f"`{keyword_of(flag[1])}`", setting.help)
    if setting.kind == "file":
        text += f" [a file, or a {SHAPES[setting.key]}]"
    if setting.names:
        text += f" [names: {', '.join(setting.names)}]"
    if setting.default is not None and setting.kind != "switch":
        text += f" [default: {setting.default!r}]"
    return textwrap.fill(text, 112, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


def function(job: Job) -> str:
    options = [replace(own, help=OWN_HELP.get(own.key, own.help)) for own in declarations().job_options.values()]
    settings = [*job.settings.values(), *options, LAUNCHER]
    parameters = "".join(f"    {setting.keyword}: {annotation(setting)} | None = None,\n" for setting in settings)
    entries = "".join(f"{setting.keyword}\n{description(setting)}\n" for setting in settings)
    docstring = (
        f'"""{job.about}.\n\nA keyword that is None has its default.\n\nParameters\n----------\n{entries}{ENDING}"""\n'
    )
    body = textwrap.indent(f'{docstring}return run_job("{job.name}", locals())\n', "    ")
    return f"\n\ndef {keyword_of(job.name)}(\n    *,\n{parameters}) -> DataTree:\n{body}"


def source() -> str:
    text = HEADER + "".join(function(job) for job in declarations().jobs.values())
    formatter = [sys.executable, "-m", "ruff", "format", "--no-cache", "--stdin-filename", str(TARGET)]
    return subprocess.run(formatter, input=text, capture_output=True, encoding="utf-8", check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
