"""How a run ends, seen from Python: errors, warnings, progress, stops and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import semiamp

SK = {"ensemble": "sk", "n": 64, "beta": 0.5, "theta": 1.0}
ENDLESS = {**SK, "n": 512, "samples": 10**5, "save_iterates": "none"}


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return str(Path(name).absolute())


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_error_has_the_message_of_the_program_alone(ranks, program, capsys):
    message = program("amp --ensemble sk -n 64 --nonlinearity tanh(x", code=2)
    with pytest.raises(semiamp.InputError) as raised:
        semiamp.amp(ensemble="sk", n=64, nonlinearity="tanh(x", ranks=ranks)
    assert f"error: {raised.value}\n" == message and capsys.readouterr() == ("", "")


def test_a_warning_points_at_its_caller(monkeypatch):
    monkeypatch.setenv("SEMIAMP_LOG", "error")
    with pytest.warns(semiamp.SemiampWarning, match="^--phi has no effect") as caught:
        semiamp.tap(**SK, phi=2)
    assert caught[0].filename == __file__


def test_a_failed_sample_raises_and_keeps_what_there_is():
    with pytest.raises(semiamp.SampleError, match="^sample 0 failed") as raised:
        semiamp.tap(**SK, tolerance=1e-12, iterations=2, ranks=2)
    assert raised.value.result["samples/failed"] == 1 and "tolerance" in raised.value.result["samples/failure"].item()


@pytest.mark.filterwarnings("ignore::semiamp.SemiampWarning")
def test_a_time_limit_raises_and_keeps_the_finished_samples():
    with pytest.raises(semiamp.Stopped, match="resume=True") as raised:
        semiamp.tap(**ENDLESS | {"n": 64}, max_time=0.5, output="run.h5")
    result = raised.value.result
    assert 0 < np.isfinite(result["statistics/q"]).sum() == result.attrs["samples_finished"] < ENDLESS["samples"]


def test_a_dry_run_prints_its_plan(capsys):
    plan = semiamp.tap(**SK | {"n": 10**5}, dry_run=True, ranks=64).attrs["report"]
    assert plan.split()[:2] == ["ranks:", "64,"] and capsys.readouterr().out == plan and os.listdir() == []


def test_the_plan_of_a_sweep_gives_the_study_that_its_command_needs(program):
    plan = semiamp.sweep("tap", {"seed": [1, 2]}, **SK, dry_run=True, nodes=1).attrs["report"]
    command, _, study = plan.partition("First save this as study.toml:")
    assert "jobs/sweep.sbatch study.toml" in command and ".semiamp-" not in plan
    Path("study.toml").write_text(study)
    assert "2 points (2 complete)" in program("sweep study.toml -o grid")


def test_a_folder_without_a_summary_says_how_to_get_one():
    with pytest.raises(semiamp.InputError, match="--summary-only"):
        semiamp.open(".")


def test_a_launcher_gets_its_numbers_and_a_folder_that_other_nodes_see(coupling, folder):
    launcher = script("launch", f'echo "$1 $2 $PWD" > {folder}/seen; shift 2; exec "$@"')
    semiamp.tap(
        matrix=coupling,
        beta=0.5,
        theta=1,
        onsager="adaptive",
        ranks=3,
        threads=1,
        launcher=launcher + " {ranks} {threads}",
    )
    assert Path("seen").read_text().startswith(f"3 1 {folder}/") and sorted(os.listdir()) == ["launch", "seen"]


def test_what_is_missing_is_named(monkeypatch):
    semiamp._settings.declarations()
    with pytest.raises(semiamp.Error, match="exit code 9\nno nodes"):
        semiamp.tap(**SK, launcher=script("refusing", "echo no nodes >&2; exit 9"))
    Path("lost.c").write_text("int main(void) { return 0; }")
    build = "cc -shared -o liblost.so lost.c && cc lost.c -o broken -L. -Wl,--no-as-needed -llost && rm liblost.so"
    subprocess.run(build, shell=True, check=True)
    for name, message in [("./broken", "(?s)liblost.so.*apt-get install"), ("./absent", "pip install")]:
        monkeypatch.setenv("SEMIAMP", name)
        with pytest.raises(semiamp.Error, match=message):
            semiamp.tap(**SK)


def test_a_build_says_which_library_is_missing():
    root = Path(__file__).parents[2]
    asking = [sys.executable, "-Bc", "import checked_maturin; checked_maturin.get_requires_for_build_wheel()"]
    environment = os.environ | {
        "PYTHONPATH": "python/backend",
        "MPICC": "no-mpicc",
        "MPI_PKG_CONFIG": "",
        "CRAY_MPICH_DIR": "",
    }
    done = subprocess.run(asking, cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "apt-get install libopenmpi-dev" in done.stderr


def processes_in(folder):
    def works_there(process):
        try:
            return (process / "cwd").readlink().is_relative_to(folder)
        except OSError:
            return False

    return [
        process.name
        for process in Path("/proc").glob("[0-9]*")
        if works_there(process) and process.name != str(os.getpid())
    ]


def test_progress_shows_and_ctrl_c_leaves_nothing_behind(folder, tmp_path_factory):
    """A notebook interrupts its kernel alone, and a terminal the whole group of processes."""
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(Path(semiamp.__file__).parents[1])}
    cases = {}
    for ranks, interrupt in [(1, os.kill), (2, os.kill), (2, os.killpg)]:
        # A shell has its background jobs ignore Ctrl-C.
        code = "import semiamp, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        code += f"semiamp.tap(**{ENDLESS}, ranks={ranks}, threads=1)"
        # Launchers that start together would race to make one folder for their sessions.
        environment["OMPI_MCA_orte_tmpdir_base"] = str(tmp_path_factory.mktemp("mpi"))
        started = subprocess.Popen(
            [sys.executable, "-c", code], env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        cases[started] = interrupt
    try:
        for python, interrupt in cases.items():
            assert " of 100000 after " in python.stderr.readline()
            interrupt(python.pid, signal.SIGINT)
        for python in cases:
            assert python.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    finally:
        for python in cases:
            python.send_signal(signal.SIGINT)
    assert processes_in(folder) == [] and [name for name in os.listdir() if "semiamp" in name] == []


def test_a_killed_interpreter_leaves_nothing_behind(folder):
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(Path(semiamp.__file__).parents[1])}
    code = f"import semiamp; semiamp.tap(**{ENDLESS}, ranks=2, threads=1)"
    with subprocess.Popen([sys.executable, "-c", code], env=environment, stderr=subprocess.PIPE, text=True) as python:
        try:
            assert " of 100000 after " in python.stderr.readline()
        finally:
            python.kill()
    deadline = time.monotonic() + 60
    while processes_in(folder) or list(folder.glob(".semiamp-*")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
