"""The options that name results and decide a gate, shared by the commands that take them."""

from collections.abc import Callable
from typing import Any

import click

from corpus_forge.cli.options import PATH, bind_option, complete_version
from corpus_forge.exporters.registry import PLAIN, RUNNERS

from_option = click.option(
    "--from",
    "runner",
    type=click.Choice(RUNNERS, case_sensitive=False),
    help="The runner that wrote the results. Default: plain JSON Lines or CSV.",
)
judge_option = click.option(
    "--judge", metavar="NAME", help="The judge's model and prompt version, where rows name none."
)
history_option = click.option(
    "--history", type=PATH, metavar="DIR", help="The release history. Default: history/."
)


def _combine_decorators[F](*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate_command(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate_command


score_options = _combine_decorators(
    click.option(
        "--corpus",
        required=True,
        metavar="NAME",
        shell_complete=complete_version,
        help="The frozen version that was run.",
    ),
    from_option,
    bind_option,
    click.option(
        "--review",
        "reviews",
        multiple=True,
        type=PATH,
        metavar="FILE",
        help="A filled-in review sheet. Repeatable.",
    ),
    judge_option,
    click.option(
        "--calibration", type=PATH, metavar="FILE", help="The judge's measured error rates."
    ),
    click.option("--digest", metavar="HEX", help="Refuse a version with any other digest."),
    click.option("--dev-only", is_flag=True, help="Leave the held-out split out."),
)

gate_options = _combine_decorators(
    click.argument("runs", metavar="[OLD] NEW", nargs=-1, required=True, type=PATH),
    score_options,
    click.option(
        "--old-from",
        "old_runner",
        type=click.Choice([*RUNNERS, PLAIN], case_sensitive=False),
        help="The runner that wrote OLD. Default: that of --from.",
    ),
    click.option(
        "--review-out", type=PATH, metavar="FILE", help="Write the sheet of cases to review."
    ),
    click.option(
        "--allow",
        multiple=True,
        metavar="NAME[:SUBJECT]",
        help="Waive probes, diversity, operators, retries or history, or count content-filter "
        "stops as held. It never waives a breach or a bound. Repeatable.",
    ),
    click.option(
        "--allow-placeholders", is_flag=True, help="Let placeholders or simulated results pass."
    ),
    click.option("--allow-unstamped", is_flag=True, help="Accept rows that have no stamp."),
    history_option,
)
"""Adds `[OLD] NEW` and the gate's options to a command, which passes them to `run_gate`."""
