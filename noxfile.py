"""Each session picks an environment and calls the command line. Arguments after -- go to the command."""

import argparse
import re
import shlex
import shutil
import sys
from pathlib import Path

import nox
from nox.command import CommandFailed

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "tests"]

PYTHON = Path(".python-version").read_text().strip()  # The pinned torch has a build for this one.
# Sessions without torch can use nox's own Python, but a host's is often too old for kerneltrials.
ANY_PYTHON = PYTHON if sys.version_info < tuple(map(int, PYTHON.split("."))) else None
CLEAN_UP_S = 90  # After Ctrl-C, nox would otherwise kill the command within half a second.
CLAIM_SESSIONS = {"cuda": "bench-nvidia", "cpu": "bench-cpu"}


def install_with_torch(session: nox.Session, *requirements: str) -> None:
    # Cases write no bytecode, and without it importing torch takes twice as long.
    session.install(*requirements, env={"UV_COMPILE_BYTECODE": "1"})


def status_of(session: nox.Session, *command: str) -> int:
    try:
        session.run(*command, interrupt_timeout=CLEAN_UP_S, terminate_timeout=10)
    except CommandFailed as failure:
        return failure.return_code or 2
    return 0


def finish(status: int) -> None:
    if status:
        sys.exit(status)  # nox would turn every failure into 1


def measure_and_draw(session: nox.Session, *command: str) -> None:
    """Status 1 is a finished campaign with something to see, so it gets its figures too."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out", nargs="?")
    parser.add_argument("--dry-run", "--build-only", "--help", "-h", dest="no_results", action="store_true")
    options, _ = parser.parse_known_args(session.posargs)
    status = status_of(session, "kerneltrials", *command, *session.posargs)
    if status in (0, 1) and not options.no_results:
        status = status_of(session, "kerneltrials", "report", *filter(None, [options.out])) or status
    finish(status)


def bench_in_container(session: nox.Session, device: str) -> None:
    session.install("-e", ".")
    measure_and_draw(session, "container", "--default-experiment", "standard", "--device", device)


@nox.session(python=PYTHON)
def bench(session: nox.Session) -> None:
    """Run on this machine, with no container, then draw the figures."""
    install_with_torch(session, "-e", ".[triton]")
    measure_and_draw(session, "run")


@nox.session(name="bench-nvidia", python=ANY_PYTHON)
def bench_nvidia(session: nox.Session) -> None:
    """Run in the pinned CUDA image: about an hour, or `-- quick`, or `-- full`."""
    bench_in_container(session, "cuda")


@nox.session(name="bench-rocm", python=ANY_PYTHON)
def bench_rocm(session: nox.Session) -> None:
    """Run in the pinned ROCm image: about an hour, or `-- quick`, or `-- full`."""
    bench_in_container(session, "rocm")


@nox.session(name="bench-cpu", python=ANY_PYTHON)
def bench_cpu(session: nox.Session) -> None:
    """Run what needs no GPU in the pinned CPU image."""
    bench_in_container(session, "cpu")


@nox.session(python=ANY_PYTHON)
def claims(session: nox.Session) -> None:
    """Measure the claims about an H100 again, and verify them; `-- --device cpu` does those about a CPU."""
    parser = argparse.ArgumentParser(prog="nox -s claims --", allow_abbrev=False)
    parser.add_argument("--device", choices=CLAIM_SESSIONS, default="cuda")
    parser.add_argument("--out", type=Path, help="by default, results/claims-DEVICE")
    options, for_container = parser.parse_known_args(session.posargs)
    out = options.out or Path("results", f"claims-{options.device}")
    session.install("-e", ".")
    container = ["kerneltrials", "container", "--default-experiment", "standard", "--device", options.device]
    worst = 0
    for name, arguments in claimed_campaigns(CLAIM_SESSIONS[options.device]).items():
        status = status_of(session, *container, "--out", str(out / name), *for_container, *arguments)
        if status not in (0, 1):
            finish(status)
        worst = max(worst, status)
    worst = max(worst, status_of(session, "kerneltrials", "report", str(out)))
    finish(status_of(session, "kerneltrials", "verify", str(out)) or worst)


def claimed_campaigns(bench_session: str) -> dict[str, list[str]]:
    """Return a folder's name and the arguments for each command that the claims give for that session."""
    stated = nox.project.load_toml("data/claims.toml")["claims"].values()
    commands = (shlex.split(claim["command"]) for claim in stated)
    runs = (words[4:] for words in commands if words[:3] == ["nox", "-s", bench_session])
    return {"-".join(re.findall(r"\w+", " ".join(arguments))) or "standard": arguments for arguments in runs}


@nox.session(python=ANY_PYTHON)
def figures(session: nox.Session) -> None:
    """Draw the campaigns in results/, or else the reference ones in data/."""
    session.install("-e", ".")
    finish(status_of(session, "kerneltrials", "report", *session.posargs))


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """Run the tests; `-- -m slow` runs the long ones, and those that need an engine, Slurm or a toolchain."""
    install_with_torch(session, "-e", ".[triton]", "--group", "test")
    # Workers take whole files, or each would run a file's campaigns again for its share of the tests.
    finish(status_of(session, "pytest", "-n", "3", "--dist", "loadfile", *session.posargs))


@nox.session(python=ANY_PYTHON)
def lint(session: nox.Session) -> None:
    """Check style and types."""
    # mypy cannot see through an editable install, and setuptools would pack deleted files that are still in build/.
    shutil.rmtree("build", ignore_errors=True)
    session.install(".", "--reinstall-package", "kerneltrials", "--group", "lint", "--group", "test")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy", "-p", "kerneltrials.harness", "-p", "kerneltrials.analysis")
    session.run("mypy", "noxfile.py", *Path().glob("containers/**/*.py"), *Path().glob("benchmarks/*.py"))


@nox.session(python=PYTHON)
def speed(session: nox.Session) -> None:
    """Time the harness against a process for each trial."""
    install_with_torch(session, "-e", ".[suites]", "--group", "speed")
    finish(status_of(session, "python", "-m", "benchmarks.speed", *session.posargs))


@nox.session(python=ANY_PYTHON)
def artifact(session: nox.Session) -> None:
    """Pack the source, the data and their checksums into dist/; `-- --upstream` adds the upstream suites."""
    session.install("-e", ".")
    session.run("python", "containers/artifact.py", *session.posargs)
