"""Finds the program, runs it, and sorts what it says."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from importlib import metadata
from pathlib import Path

from ._errors import Error, InputError, SemiampWarning

#: Seconds in which an interrupted program may save its state, and a launcher end its ranks.
GRACE = 3.0
#: Its input ends when the interpreter does. It then does as `end` does.
GUARD = f"""
read -r line
kill "$1"
for tenth in $(seq {10 * GRACE:.0f}); do kill -0 "$1" || break; sleep 0.1; done
kill -0 "$1" && kill -9 "$1"
rm -rf -- "$2"
"""
#: What the dynamic linker prints.
MISSING_LIBRARY = "error while loading shared libraries"
LIBRARY_ADVICE = (
    "semiamp needs the MPI, OpenBLAS and HDF5 with which it was built. On a cluster, load their modules. On Debian or "
    "Ubuntu, run `apt-get install openmpi-bin libopenblas-dev libhdf5-dev`. A wheel from another kind of machine has "
    "to be built again here."
)
LAUNCHER_ADVICE = (
    "Install MPI (on Debian or Ubuntu, `apt-get install openmpi-bin`), load its module, or name another launcher, "
    'as in launcher="srun -n {ranks}".'
)


class Exit(IntEnum):
    DONE = 0
    INPUT = 2
    FAILED = 3
    STOPPED = 75


@dataclass
class Outcome:
    code: int = Exit.DONE
    #: The standard output.
    report: str = ""
    warnings: list[str] = field(default_factory=list)
    error: list[str] = field(default_factory=list)
    #: The lines of standard error that are neither.
    other: list[str] = field(default_factory=list)

    def listen(self, lines: Iterable[str]) -> None:
        """Sorts the lines of standard error, and passes on those of progress as they come."""
        launcher_speaks = False
        for line in map(str.rstrip, lines):
            # Open MPI sets its remarks between two rules.
            if line.startswith("-" * 40):
                launcher_speaks = not launcher_speaks
            elif line.startswith("warning: "):
                self.warnings.append(line.removeprefix("warning: "))
            elif line.startswith("error: "):
                self.error.append(line.removeprefix("error: "))
            elif launcher_speaks or MISSING_LIBRARY in line:
                self.other.append(line)
            elif self.error:
                self.error.append(line)
            else:
                self.other.append(line)
                print(line, file=sys.stderr, flush=True)

    def warn(self) -> None:
        """Each warning points at the line that called this package."""
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        for warning in self.warnings:
            warnings.warn(warning, SemiampWarning, stacklevel=level)

    def check(self, *tolerated: Exit) -> None:
        if self.code in (Exit.DONE, *tolerated) and not self.error:
            return
        self.warn()
        if self.error:
            raise (InputError if self.code == Exit.INPUT else Error)("\n".join(self.error))
        missing = [line for line in self.other if MISSING_LIBRARY in line]
        if missing:
            raise Error(f"{missing[0]}\n{LIBRARY_ADVICE}")
        ending = f"was ended by signal {-self.code}" if self.code < 0 else f"ended with exit code {self.code}"
        raise Error("\n".join([f"semiamp or its launcher {ending}", *self.other]))


@cache
def installed_program() -> str | None:
    files = [file for package in metadata.distributions(name="semiamp") for file in package.files or []]
    return next((str(file.locate()) for file in files if file.name == "semiamp"), None)


def program() -> str:
    """The one that the variable SEMIAMP names, or else the one that was installed with this package."""
    named = os.environ.get("SEMIAMP") or installed_program()
    found = named and shutil.which(named)
    if not found:
        raise Error(f"the program {named or 'semiamp'} is missing; `pip install` semiamp again, or set SEMIAMP to it")
    return os.path.abspath(found)


def launch_words(launcher: str | Sequence[str] | None, ranks: int | None, threads: int | None) -> list[str]:
    """What stands before the program's name."""
    if launcher is None:
        if ranks in (None, 1):
            return []
        launcher = os.environ.get("MPIRUN", "mpirun") + " -n {ranks}" + (" --bind-to none" if threads else "")
    words = shlex.split(launcher) if isinstance(launcher, str) else launcher
    if not (isinstance(words, Sequence) and words and all(isinstance(word, str) for word in words)):
        raise TypeError(f"`launcher` must be a command, as a str or a list of them, not {launcher!r}")
    if ranks is not None and not any("{ranks}" in word for word in words):
        raise InputError('`launcher` must say where `ranks` goes, as in "srun -n {ranks}"')
    for name, count in [("ranks", ranks), ("threads", threads)]:
        if count is None and any(f"{{{name}}}" in word for word in words):
            raise InputError(f"`launcher` has a place for `{name}`, which is not given")
        words = [word.replace(f"{{{name}}}", str(count)) for word in words]
    found = shutil.which(words[0])
    if found is None:
        raise Error(f"the launcher `{words[0]}` is not on the PATH. {LAUNCHER_ADVICE}")
    return [os.path.abspath(found), *words[1:]]


def end(process: subprocess.Popen[str]) -> None:
    """TERM is a request to stop, which a launcher passes on. KILL alone would leave its ranks running."""
    try:
        process.terminate()
        process.communicate(timeout=GRACE)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()


@contextmanager
def guarded(process: subprocess.Popen[str], scratch: Path) -> Iterator[None]:
    """If this interpreter is killed, as a notebook's kernel may be, a shell ends the process and removes the folder."""
    words = ["/bin/sh", "-c", GUARD, "guard", str(process.pid), str(scratch)]
    with subprocess.Popen(
        words, cwd="/", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as guard:
        try:
            yield
        finally:
            guard.kill()


def run(
    arguments: Sequence[str], launcher: Sequence[str] = (), folder: Path | None = None, scratch: Path | None = None
) -> Outcome:
    """Runs the program to its end, in `folder` or else here. Any exception meanwhile, such as Ctrl-C, ends it."""
    outcome = Outcome()
    # The log must carry the errors and warnings, whatever the user has chosen for the shell.
    environment = os.environ | {"SEMIAMP_LOG": "info"}
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as report,
        subprocess.Popen(
            [*launcher, program(), *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=report,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process,
        guarded(process, scratch) if scratch else nullcontext(),
    ):
        try:
            outcome.listen(process.stderr or [])
            outcome.code = process.wait()
        except BaseException:
            end(process)
            raise
        report.seek(0)
        outcome.report = report.read()
    return outcome
