"""`nox -s speed`: the time from command to results, each as a ratio within one run or against a fixed goal."""

import argparse
import math
import os
import random
import signal
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from kerneltrials.harness.machine.platform import Platform, cores

from . import campaigns, real_suites, scale, small_tests
from .timing import Options, Row

Part = Callable[[Path, Options], Iterator[Row]]

_ON_A_GPU: dict[str, Part] = {
    **{f"{suite}-verdicts": partial(real_suites.verdicts, suite) for suite in real_suites.SAMPLES},
    **{f"{suite}-times": partial(real_suites.times, suite) for suite in real_suites.SAMPLES},
    **{f"{suite}-starts": partial(real_suites.shared_against_warm, suite) for suite in real_suites.SAMPLES},
    "faults-starts": real_suites.faults_shared_against_warm,
    "matrix": campaigns.matrix,
}
_ANYWHERE: dict[str, Part] = {
    "small-tests": small_tests.against_pytest,
    "one-among-many": small_tests.one_among_many,
    "cpu": campaigns.cpu,
    "no-op": scale.no_op,
    "large-campaign": scale.large_campaign,
    "large-import": scale.large_import,
}


def main() -> int:
    parts = _ON_A_GPU | _ANYWHERE
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all that can run")
    parser.add_argument("--seed", type=int, default=random.randrange(1000), help="for drawing the cases")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each trial or test")
    parser.add_argument("--patience", type=float, default=math.inf, help="stop the rival at this multiple of the goal")
    parser.add_argument("--old-runner", type=Path, help="runner.py, to time in place of a plain loop")
    parser.add_argument("--keep", type=Path, help="a folder to keep the campaigns and logs in")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = Options(given.seed, given.timeout, given.patience, given.old_runner and given.old_runner.absolute())
    platform = Platform.detect(None)
    possible = parts if platform.device == "cuda" else _ANYWHERE
    if impossible := set(given.parts) - set(possible):
        parser.error(f"cannot run {', '.join(impossible)} here; choose from {', '.join(possible)}")
    print(
        f"{platform.description['gpu']}; {cores()} cores of {platform.description['processor']}; seed {options.seed}",
        flush=True,
    )
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{temporary}/bytecode")
        for name in given.parts or possible:
            (folder := Path(given.keep or temporary, name).absolute()).mkdir(parents=True)
            for row in parts[name](folder, options):
                rows.append(row)
                verdict = {True: ", met", False: ", MISSED", None: ""}[row.met]
                print(f"{row.what}: {row.measured} (goal {row.goal}{verdict})", flush=True)
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
