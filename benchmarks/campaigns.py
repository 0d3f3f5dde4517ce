"""Campaigns of scripts, against a process for each trial."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import rivals
from .timing import Options, Row, campaign, ours, timed


def outside_the_spans(what: str, runs: Sequence[rivals.Run], seconds: float, timeout_s: float) -> Row:
    """A hang would make any overhead look small, so the goal is judged without the time limits that were used up."""
    late = sum(run["status"] == "timeout" for run in runs)
    working_s = seconds - late * timeout_s
    outside_s = working_s - sum(run["run_s"] or 0 for run in runs)
    measured = f"{outside_s / working_s:.0%} of {working_s:.0f} s"
    if late:
        measured += f", or {outside_s / seconds:.0%} of {seconds:.0f} s with the trials that timed out"
    return Row(f"{what}, outside the timed spans", measured, "20%", outside_s / working_s <= 0.2)


def _against(what: str, goal: float | None, folder: Path, options: Options, *arguments: object) -> Iterator[Row]:
    timed((sys.executable, "-c", "import torch, tilelens.wrapper, pytest"), folder)  # Both sides get cached bytecode.
    seconds = ours(folder, "run", *arguments, "--repeats", 1, "--timeout", options.timeout_s, "--out", "ours").seconds
    runs = campaign(folder / "ours")
    if goal is None:
        yield outside_the_spans(what, runs, seconds, options.timeout_s)
    old = options.old_runner if goal is None else None
    limit_s = options.patience * 2 * seconds  # Any rival should take at least twice our time.
    theirs, passed = (
        rivals.old_runner(old, runs, folder, limit_s, options.timeout_s)
        if old
        else rivals.plain_loop(runs, folder, options.timeout_s)
    )
    differing = [run for run in runs if passed.get((run["case"], run["config"])) != (run["status"] == "ok")]
    # Only our sanitizer pads allocations, so only it may stop at an error that the other side's misses.
    same_answers = all(run["verdict"] == "findings" for run in differing)
    rival = "the old runner" if old else "a process a trial"
    if passed:
        agreed = f"{len(runs) - len(differing)} of {len(runs)} agree"
        measured = f"{theirs / seconds:.1f}x: {seconds:.1f} s, and {theirs:.1f} s by {rival}; {agreed}"
    else:
        measured = f"over {theirs / seconds:.1f}x: {seconds:.1f} s, and {rival} was stopped after {theirs:.0f} s"
    yield (
        Row(what, measured, f"{goal}x", same_answers and theirs / seconds >= goal)
        if goal
        else Row(what, measured, "none")
    )


def matrix(folder: Path, options: Options) -> Iterator[Row]:
    (folder / "all.txt").write_text("*")
    drawn = ("--suite", "tritonbench", "--select", "all.txt", "--sample", 8, "--seed", options.seed)
    return _against("12 configs x 8 TritonBench cases", None, folder, options, "sanitizers", *drawn)


def cpu(folder: Path, options: Options) -> Iterator[Row]:
    # In that experiment the sanitizer launches no kernel, as under its own command.
    configs = ("--config", "baseline", "--config", "triton-sanitizer")
    arguments = ("overhead", "--suite", "builtin", *configs, "--device", "cpu")
    return _against("The built-in suite on a CPU, baseline and triton-sanitizer", 5, folder, options, *arguments)
