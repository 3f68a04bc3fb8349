"""A job over a grid of settings."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import xarray as xr

from ._arrays import is_file
from ._call import Call, holds_arrays, prepared, read_toml, sample_error
from ._errors import InputError
from ._labels import check_order
from ._program import Exit
from ._settings import Job, Setting, check_known, declarations, keyword_of
from ._types import File

STUDY = Setting("study", "", "path")
INDEPENDENT = Setting("independent", "", "switch")

#: The values of an axis, or a range such as {"from": 256, "to": 4096, "factor": 2}.
Axis = Iterable[Any] | Mapping[str, float]


def study_keywords(study: Any) -> dict[str, Any]:
    """`command`, and for a study also its settings, with its axes under `sweep`."""
    if isinstance(study, Mapping):
        return {keyword_of(key): value for key, value in study.items()}
    name = getattr(study, "__name__", study) if callable(study) else study
    if isinstance(name, str) and name.replace("_", "-") in declarations().jobs:
        return {"command": name}
    if not is_file(study):
        raise STUDY.wrong_type(study, "a job such as semiamp.tap, its name, or the path of a study")
    return read_toml(STUDY, study)


def job_named(command: Any) -> Job:
    jobs = declarations().jobs
    if str(command).replace("_", "-") not in jobs:
        raise InputError(f"the `command` of `study` must be one of {', '.join(jobs)}, not {command!r}")
    return jobs[command.replace("_", "-")]


def axis_of(setting: Setting, values: Any) -> Axis:
    is_iterable = isinstance(values, Iterable) and not isinstance(values, str | set) and getattr(values, "ndim", 1) > 0
    if not is_iterable:
        raise TypeError(f"the axis `{setting.keyword}` of `over` must be a list of values, not {values!r}")
    return dict(values) if isinstance(values, Mapping) else list(values)


def axis_in_toml(call: Call, setting: Setting, axis: Axis) -> Any:
    if isinstance(axis, Mapping):
        return {key: getattr(value, "item", lambda value=value: value)() for key, value in axis.items()}
    return [call.value_of(setting, value, f"-{index}") for index, value in enumerate(axis)]


def sweep(
    study: Callable[..., xr.DataTree] | File | Mapping[str, Any],
    /,
    over: Mapping[str, Axis] | None = None,
    **settings: Any,
) -> xr.DataTree:
    """Run a job over a grid of settings.

    >>> grid = semiamp.sweep(semiamp.tap, {"beta": [0.4, 0.8], "n": [256, 512]}, ensemble="sk", theta=0.5)
    >>> grid["average/q"].sel(n=512)

    Parameters
    ----------
    study
        A job, such as `semiamp.tap` or "tap"; or a study, as the path of its TOML file or as a dict.
    over
        The values of each axis, by the job's keyword.
    **settings
        The job's other keywords, which win over those of a study. `output` is a folder, which keeps a file for each
        point, and whose points are not computed again. `independent`, `shard` and `summary_only` are as for the
        program.

    Returns
    -------
    DataTree
        The predictions and the averages, with the axes as dimensions. A point that failed draws a warning, and
        `points/status` marks it. Only if all points failed is that a `SampleError`.
    """
    if not isinstance(over, Mapping | None):
        raise TypeError(f"`over` must be a dict of axes, such as {{'beta': [0.4, 0.8]}}, not {type(over).__name__}")
    keywords, options = study_keywords(study), declarations().sweep_options
    job = job_named(keywords.pop("command", None))
    settings = {keyword: value for keyword, value in settings.items() if value is not None}
    own_axes = {keyword_of(key): values for key, values in (over or {}).items()}
    axes = {
        keyword_of(key): values for key, values in keywords.pop("sweep", {}).items() if keyword_of(key) not in settings
    }
    axes |= own_axes
    given = {keyword: value for keyword, value in keywords.items() if keyword not in own_axes} | settings
    check_known(given, [*job.settings, *options, "launcher", INDEPENDENT.keyword], f"a sweep of {job.name}")
    check_known(axes, job.settings, f"`over`: {job.name}")
    axes = {keyword: axis_of(job.settings[keyword], values) for keyword, values in axes.items()}
    on_axes = [{keyword: value} for keyword, axis in axes.items() if isinstance(axis, list) for value in axis]
    for some in on_axes:
        check_order(given | some)
    with prepared(job, options, given, any(holds_arrays(job, some) for some in [given, *on_axes])) as call:
        table = call.table_of(given)
        if INDEPENDENT.checked(given.get(INDEPENDENT.keyword, False)):
            table[INDEPENDENT.key] = True
        table["sweep"] = {
            job.settings[own].key: axis_in_toml(call, job.settings[own], axis) for own, axis in axes.items()
        }
        outcome = call.run(["sweep"], table)
        # Of several shards, only the last to finish writes the summary.
        has_summary = outcome.report.startswith("Sweep over")
        tree = call.result(
            outcome, (call.output or call.scratch / "result") / "summary.h5" if has_summary else None, given
        )
    if outcome.code == Exit.FAILED and has_summary and (tree["points/status"] == "failed").all():
        error = sample_error(outcome)
        error.result = tree
        raise error
    return tree
