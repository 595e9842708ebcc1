"""The `forge` command. Each subcommand parses its options, calls one function and prints."""

import atexit
import gc
import os
from importlib import import_module
from pathlib import Path
from typing import Any
lazy import traceback

import click

from corpus_forge.errors import ForgeError
lazy from corpus_forge.cli.printing import print_diagnostic
lazy from corpus_forge.cli.process_guards import exit_on_termination, guard_standard_output
lazy from corpus_forge.cli.progress_bar import show_progress_bar
lazy from corpus_forge.util.file_io import convert_os_error
lazy from corpus_forge.util.validation import suggest_name

# Each command is `<name>_command` in a module of its own. Those modules import the library
# lazily, so that `--help` and completion start quickly.
STAGES = {
    "Get started": ("demo", "scenarios", "init"),
    "Build a corpus": ("grid", "mutate", "freeze", "key"),
    "Inspect versions": ("list", "show", "diff", "verify"),
    "Work with phrases": ("import", "paraphrase", "operators", "decode"),
    "Run an agent": ("run", "export", "simulate"),
    "Decide a release": ("score", "gate", "calibrate", "report", "history"),
}
COMMANDS = [name for names in STAGES.values() for name in names]
_MODULE_NAMES = {"import": "import_phrases", "list": "list_versions"}
"""The modules whose command has the name of a keyword or a builtin."""

EXIT_USAGE = 2
EXIT_INTERNAL_ERROR = 70
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

# The garbage collection at interpreter exit would take a tenth of a short command's time.
atexit.register(gc.freeze)


class _ForgeGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{_MODULE_NAMES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and args[0].isalpha() and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. {suggest_name(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, COMMANDS))
        for stage, names in STAGES.items():
            rows = [
                (name.ljust(name_width), command.get_short_help_str(200))
                for name in names
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(stage):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with exit_on_termination(), guard_standard_output(), show_progress_bar():
                return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit:
            raise
        except BrokenPipeError:
            ctx.exit(EXIT_BROKEN_PIPE)
        except KeyboardInterrupt, click.Abort:
            print_diagnostic("Stopped.")
            ctx.exit(EXIT_INTERRUPTED)
        except MemoryError:
            print_diagnostic("Error: out of memory. Allow the command more, or use smaller inputs.")
            ctx.exit(EXIT_USAGE)
        except (ForgeError, OSError) as error:
            message = convert_os_error(error) if isinstance(error, OSError) else error
            print_diagnostic(f"Error: {message}")
            ctx.exit(EXIT_USAGE)
        except Exception as error:
            _report_internal_error(error)
            ctx.exit(EXIT_INTERNAL_ERROR)


def _report_internal_error(error: Exception) -> None:
    if os.environ.get("FORGE_TRACEBACK"):
        traceback.print_exception(error)
    # The exception's own message is omitted, since it may quote held-out text.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    print_diagnostic(
        f"Internal error: {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}. "
        "This is a bug in Corpus Forge or in a plugin. Set FORGE_TRACEBACK=1 for the traceback."
    )


@click.group("forge", cls=_ForgeGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="attack-corpus-forge")
def main() -> None:
    """Build the prompt-injection test set of an LLM agent, run it, and gate the release.

    \b
    Example:
      forge grid --threshold C2=0.03
      forge mutate --holdout
      forge freeze v3

    Exit codes: 0 success, 1 a check failed, 2 bad input, 3 the gate cannot decide yet,
    70 internal error.
    """
    # numpy would start BLAS threads that nothing here uses, and that prevent forking workers.
    # `run` is exempt, since the team's agent inherits its environment.
    if click.get_current_context().invoked_subcommand != "run":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
