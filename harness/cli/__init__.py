"""The command line. Its modules import what they need inside each command, so that --help is quick."""

import gc
import importlib
import sys

import typer

from ..results.errors import InputError

_COMMANDS = ("check", "run", "mutate", "reporting", "inspecting", "backends", "importing", "traces", "proteus")

app = typer.Typer(
    help="Run GPU kernel suites under tools, to learn what each tool costs and what it catches.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for module in _COMMANDS:
        app.add_typer(importlib.import_module(f"{__name__}.{module}").commands)
    try:
        app(prog_name="kerneltrials")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Python would spend a tenth of a short command on collecting its modules as it exits.
