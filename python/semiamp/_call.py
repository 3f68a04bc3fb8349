"""One call of a job or a sweep: from its keywords to a command, and from the command's end to a tree."""

import os
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w
import xarray as xr

from . import _arrays, _labels, _program, _results
from ._errors import InputError, SampleError, Stopped
from ._program import Exit, Outcome
from ._settings import Job, Setting, check_known, declarations, keyword_of

#: These act on a result that is kept.
NEED_OUTPUT = ["resume", "checkpoint_every", "shard", "summary_only"]


def read_toml(setting: Setting, path: Any) -> dict[str, Any]:
    """A file of settings, by their keywords."""
    try:
        table = tomllib.loads(Path(setting.checked(path)).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"`{setting.keyword}`: cannot read {path}: {error}") from None
    return {keyword_of(key): value for key, value in table.items()}


@dataclass
class Call:
    job: Job
    #: The flags that say how to run, with checked values.
    options: dict[str, Any]
    launcher: list[str]
    #: The file or folder that the user keeps.
    output: Path | None
    #: It holds the settings, the arrays, and a result that is not kept.
    scratch: Path
    #: If there are arrays, the program runs in the scratch folder. Their names are then the same in every call, as
    #: `resume` and the points of a sweep need them to be.
    has_arrays: bool

    def value_of(self, setting: Setting, value: Any, suffix: str = "") -> Any:
        """As TOML takes it. `suffix` tells the arrays of a sweep's axis apart."""
        if setting.kind != "file":
            return setting.checked(value)
        items, names = _arrays.items_of(setting, value), []
        for index, item in enumerate(items):
            if isinstance(item, str) and item in setting.names:
                names.append(item)
            elif _arrays.is_file(item):
                is_relative = not self.has_arrays and os.fspath(item) not in setting.names
                names.append(os.fspath(item) if is_relative else os.path.join(os.getcwd(), item))
            else:
                stem = f"python-{setting.key}{suffix}" + (f"-{index}" if len(items) > 1 else "")
                names.append(_arrays.write(setting, item, self.scratch, stem))
        return names if len(names) > 1 else names[0]

    def table_of(self, given: Mapping[str, Any]) -> dict[str, Any]:
        settings = {keyword: value for keyword, value in given.items() if keyword in self.job.settings}
        _labels.check_order(settings)
        declared = self.job.settings
        return {declared[keyword].key: self.value_of(declared[keyword], value) for keyword, value in settings.items()}

    def run(self, words: list[str], table: Mapping[str, Any]) -> Outcome:
        """`words` are those before the file of settings."""
        settings = self.scratch / "settings.toml"
        settings.write_text(tomli_w.dumps({"command": self.job.name, **table}), encoding="utf-8")
        flags = [
            f"--{key}" if value is True else f"--{key}={value}"
            for key, value in self.options.items()
            if value is not False
        ]
        outcome = _program.run(
            [*words, str(settings), *flags], self.launcher, self.scratch if self.has_arrays else None, self.scratch
        )
        outcome.error = [line.removeprefix(f"{settings}: ") for line in outcome.error]
        outcome.check(Exit.FAILED, Exit.STOPPED)
        if self.options.get("dry-run"):
            outcome.report = self.plan_without_scratch(outcome.report, settings)
        return outcome

    def plan_without_scratch(self, plan: str, settings: Path) -> str:
        """A plan's command must not count on files that are about to be removed."""
        if str(settings) in plan:
            plan = plan.replace(str(settings), "study.toml").replace(str(self.scratch / "result"), "out/study")
            plan += f"\nFirst save this as study.toml:\n{settings.read_text(encoding='utf-8')}"
        if self.has_arrays and "sbatch" in plan:
            plan += (
                "\nSave the arrays too, and put the names of their files in place of those that start with python-.\n"
            )
        return plan

    def result(self, outcome: Outcome, file: Path | None, given: Mapping[str, Any]) -> xr.DataTree:
        """`file` is None if the call has written none."""
        outcome.warn()
        if self.options.get("dry-run"):
            print(outcome.report, end="")
            file = None
        is_kept, labels = self.output is not None, _labels.coordinates(given)
        tree = _results.read(file, outcome.report, is_kept, labels) if file else None
        if outcome.code == Exit.STOPPED:
            rest = "resume=True goes on with it" if self.output else "without `output` it cannot be resumed"
            stop = Stopped(f"the run has stopped before its end; {rest}")
            stop.result = tree
            raise stop
        return xr.DataTree(xr.Dataset(attrs={"report": outcome.report})) if tree is None else tree


def holds_arrays(job: Job, given: Mapping[str, Any]) -> bool:
    of_files = [
        (own, given[keyword]) for keyword, own in job.settings.items() if own.kind == "file" and keyword in given
    ]
    return not all(_arrays.is_file(item) for own, value in of_files for item in _arrays.items_of(own, value))


@contextmanager
def prepared(job: Job, declared: Mapping[str, Setting], given: Mapping[str, Any], has_arrays: bool) -> Iterator[Call]:
    """A call with those of the `declared` options that are `given`. Its scratch folder is removed afterwards."""
    own = [keyword for keyword in given if keyword in declared and keyword not in job.settings]
    options = {declared[keyword].key: declared[keyword].checked(given[keyword]) for keyword in own}
    if options.get("ranks") == 0:
        raise InputError("`ranks` must be at least 1")
    for keyword in NEED_OUTPUT:
        if given.get(keyword) and "output" not in options:
            raise InputError(f"`{keyword}` needs an `output`")
    launcher = []
    if not options.get("dry-run"):
        launcher = _program.launch_words(given.get("launcher"), options.pop("ranks", None), options.get("threads"))
    output = Path(options["output"]).absolute() if "output" in options else None
    # Other nodes do not see this one's /tmp.
    may_leave_node = launcher and ("launcher" in given or os.environ.get("SLURM_JOB_NUM_NODES", "1") != "1")
    with tempfile.TemporaryDirectory(prefix=".semiamp-", dir=os.getcwd() if may_leave_node else None) as scratch:
        options["output"] = str(output or Path(scratch, "result"))
        yield Call(job, options, launcher, output, Path(scratch), has_arrays)


def sample_error(outcome: Outcome) -> SampleError:
    """It takes over the warnings that say what failed."""
    causes = [warning for warning in outcome.warnings if warning.startswith(("sample ", "point "))]
    outcome.warnings = [warning for warning in outcome.warnings if warning not in causes]
    return SampleError("\n".join([*causes, "This error's `result` holds what there is."]))


def run_job(name: str, keywords: Mapping[str, Any]) -> xr.DataTree:
    """A keyword that is None is not given."""
    job, options = declarations().jobs[name], declarations().job_options
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    if "config" in given:
        given = read_toml(options["config"], given.pop("config")) | given
        if (command := given.pop("command", name)) != name:
            raise InputError(f"`config` has the settings of `{command}`, not of `{name}`")
    check_known(given, [*job.settings, *options, "launcher"], name)
    with prepared(job, options, given, holds_arrays(job, given)) as call:
        if call.options.get("dry-run") and not call.output:
            del call.options["output"]
        outcome = call.run([name, "--config"], call.table_of(given))
        error = sample_error(outcome) if outcome.code == Exit.FAILED else None
        # A run that stops before its first sample has no report, and any file is an older one.
        tree = call.result(outcome, (call.output or call.scratch / "result") if outcome.report else None, given)
    if error:
        error.result = tree
        raise error
    return tree
