"""Runs the examples of the manual and of `--help`, each page in order in a folder of its own.

On a page, bash runs a `sh` block, and the `python` blocks share one namespace. A `toml` block that starts with
`# NAME.toml` is saved under that name. A `console` block is not run. A `text` block holds lines that the block before
it prints.
"""

import contextlib
import io
import os
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]

# What each page runs in place of its large sizes. The numbers that a changed block prints are not compared.
SMALLER = {
    "README.md": {
        "-n 2048": "-n 600",
        "-n 1048576": "-n 4096",
        "-n 500 --energy": "-n 100 --energy",
        "examples/concentration.toml": "concentration.toml",
    },
    "examples/concentration.toml": {"samples = 48": "samples = 2", "[32, 64, 128, 256, 512]": "[8, 16]"},
    "docs/tutorial.md": {
        "noise = { from = 0.01, to = 0.09, count = 9 }": "noise = { from = 0.01, to = 0.09, count = 2 }",
        "--samples 100000": "--samples 2000",
        "--samples=100000": "--samples=2",
    },
    "docs/python.md": {},
    "--help": {"-n 1024": "-n 256", "-n 500": "-n 100", "-n 2000": "-n 500"},
}

# These take the place of Slurm. A job runs at once, on one rank, and an array runs its tasks in turn.
STAND_INS = {
    "srun": 'exec "$@"',
    "sbatch": """
        first=0 last=0
        while [[ $1 == --* ]]; do
            [[ $1 != --array=* ]] || IFS=- read -r first last <<<"${1#*=}"
            shift
        done
        export SLURM_JOB_ID=1 SLURM_ARRAY_TASK_COUNT=$((last - first + 1))
        for task in $(seq "$first" "$last"); do
            SLURM_ARRAY_TASK_ID=$task bash "$@" >&2 || exit
        done
        echo "$SLURM_JOB_ID"
    """,
}

NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?:e-?\d+)?(?![0-9a-z])"
# In a plan, a time or a size chooses its own unit, and a long time is given twice.
AMOUNT = rf"{NUMBER}(?: seconds(?:, or .*)?| (?:s|min|h|kB|MB|GB)\b)?"


@pytest.fixture(autouse=True)
def commands(tmp_path, monkeypatch):
    """Puts the program and the stand-ins first on the PATH."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "semiamp").symlink_to(Path(os.environ["SEMIAMP"]).absolute())
    scripts = dict(STAND_INS)
    if os.environ.get("MPIRUN", "mpirun") != "mpirun":
        scripts["mpirun"] = f'PATH=${{PATH#*:}}:{programs} exec {os.environ["MPIRUN"]} "$@"'
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/bash\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    monkeypatch.setenv("CHECKOUT", str(ROOT))
    monkeypatch.setenv("COLUMNS", "80")  # The help wraps its lines to this width.


@pytest.fixture
def inputs(coupling):
    """The files that the README and the help take for granted."""
    np.save("J.npy", coupling)
    random = np.random.default_rng(0)
    features = random.normal(size=(60, 3))
    np.savetxt("features.csv", features[:50], delimiter=",")
    np.savetxt("response.csv", 2 * features[:50, 0] + random.normal(size=50))
    np.savetxt("new.csv", features[50:], delimiter=",")
    job = 'command = "tap"\nn = 128\nbeta = 0.8\ntheta = 1.5\n'
    Path("job.toml").write_text(job + 'ensemble = "sk"\n')
    Path("study.toml").write_text(job + 'samples = 4\n[sweep]\nensemble = ["sk", "haar"]\n')
    for name in ("examples", "jobs"):
        Path(name).symlink_to(ROOT / name)


def run_shell(code):
    command = ["bash", "-e", "-o", "pipefail", "-c", code]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    assert done.returncode == 0, f"exit code {done.returncode} from\n{code}\n{done.stdout}"
    return done.stdout


def run_python(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


def is_close(shown, real):
    """Another machine rounds differently, which can change a last digit, or all digits of a number that is nearly 0."""
    shown, real = Decimal(shown), Decimal(real)
    place = shown.as_tuple().exponent
    last_digit = Decimal(10) ** place if place < 0 else 0
    return abs(shown - real) <= max(last_digit, abs(shown) / 10**4, Decimal("1e-9"))


def is_same_line(shown, real, is_shrunken):
    masked = AMOUNT if is_shrunken else NUMBER
    if re.sub(masked, "#", shown).split() != re.sub(masked, "#", real).split():
        return False
    return is_shrunken or all(map(is_close, re.findall(NUMBER, shown), re.findall(NUMBER, real)))


def check_shown(shown, printed, is_shrunken):
    """The shown lines must come in the same order, but others may come between them."""
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        found = any(is_same_line(line, real, is_shrunken) for real in remaining)
        assert found, f"the line\n{line}\nis not printed in\n{printed}"


def shrink(codes, smaller):
    for large, small in smaller.items():
        assert any(large in code for code in codes), f"no example has {large}"
        codes = [code.replace(large, small) for code in codes]
    return codes


def run_blocks(blocks, smaller):
    codes = iter(shrink([code for kind, code in blocks if kind != "text"], smaller))
    namespace, printed, is_shrunken = {}, "", False
    for kind, written in blocks:
        if kind == "text":
            check_shown(written, printed, is_shrunken)
            continue
        code = next(codes)
        printed, is_shrunken = "", code != written
        if kind == "sh":
            printed = run_shell(code)
        elif kind == "python":
            printed = run_python(code, namespace)
        elif kind == "toml":
            if name := re.match(r"# (\S+\.toml)\n", code):
                Path(name[1]).write_text(code)
        else:
            assert kind == "console", f"a block of the unknown kind '{kind}'"


def run_page(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    run_blocks(blocks, SMALLER[page])


def test_readme(inputs):
    study = "examples/concentration.toml"
    Path("concentration.toml").write_text(*shrink([Path(study).read_text()], SMALLER[study]))
    run_page("README.md")


def test_tutorial():
    run_page("docs/tutorial.md")
    assert Path("out/campaign/summary.svg").exists()
    for picture in ("ensembles", "potential", "diagram"):
        assert Path(f"{picture}.svg").exists() and (ROOT / f"docs/tutorial-{picture}.svg").exists()


def test_python_page():
    run_page("docs/python.md")


def test_every_help_ends_with_examples_that_run(program, inputs):
    listed = program("--help").partition("Commands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"^  (\S+)", listed, re.MULTILINE) if name != "help"]
    assert "tap" in names
    blocks = []
    for name in ["", *names]:
        examples = program(f"{name} --help").partition("Examples:\n")[2].partition("\n\n")[0]
        lines = re.findall(r"^  ([^#].*)", examples.replace(" \\\n     ", ""), re.MULTILINE)
        assert any(f"semiamp {name}" in line for line in lines), f"'semiamp {name} --help' has no example"
        blocks += [("sh", line) for line in lines]
    run_blocks(blocks, SMALLER["--help"])


def test_mistakes_are_noticed():
    command = "semiamp tap --ensemble sk -n 256 --beta 1.2 --theta 1.5 --samples 8"
    printed = run_shell(command)
    check_shown(printed, printed, is_shrunken=False)
    for right, wrong, is_shrunken in [
        ("holds", "fails", True),
        ("overlap q", "overlap", True),
        ("0.688655", "0.689655", False),
        ("53 tests", "52 tests", False),
    ]:
        with pytest.raises(AssertionError, match="is not printed"):
            check_shown(printed.replace(right, wrong), printed, is_shrunken)
    with pytest.raises(AssertionError, match="is not printed"):
        run_blocks([("python", "print('holds')"), ("text", "fails")], {})
    with pytest.raises(AssertionError, match="exit code 2"):
        run_blocks([("sh", f"{command} --no-such-flag\ntrue")], {})
    with pytest.raises(AssertionError, match="no example has"):
        run_blocks([("sh", command)], {"-n 4096": "-n 64"})
