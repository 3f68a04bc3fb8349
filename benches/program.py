"""How the benchmarks start semiamp. SEMIAMP names the program, and MPIRUN its launcher."""

import os
import shlex
from pathlib import Path

PROGRAM = str(Path(os.environ.get("SEMIAMP", "target/release/semiamp")).resolve())
MPIRUN = shlex.split(os.environ.get("MPIRUN", "mpirun"))
TWO_RANKS = [*MPIRUN, "-n", "2"]


def on_ranks(ranks: int) -> list[str]:
    """The start of a command. One rank takes no launcher."""
    return [*MPIRUN, "-n", str(ranks), PROGRAM] if ranks > 1 else [PROGRAM]
