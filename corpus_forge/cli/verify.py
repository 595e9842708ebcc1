"""`forge verify`."""

import click

from corpus_forge.cli.options import complete_version, json_option
from corpus_forge.cli.printing import print_json, print_output
lazy from corpus_forge.store import open_corpus, verify


@click.command("verify")
@click.argument("name", shell_complete=complete_version)
@click.option("--digest", metavar="HEX", help="Also require this digest.")
@json_option
def verify_command(name: str, digest: str | None, as_json: bool) -> None:
    """Check that a version is as it was frozen.

    It names each changed, missing and extra file, and then exits with 1. It needs no key.

    \b
    Example:
      forge verify v3 --digest "$PINNED"
    """
    problems = verify(name, digest=digest)
    is_intact = all(problem.kind == "unpinned" for problem in problems)
    actual_digest = open_corpus(name).digest if is_intact else None
    if as_json:
        print_json({"ok": not problems, "problems": problems, "digest": actual_digest})
    elif not problems:
        print_output(f"{name} is intact.\ndigest {actual_digest}")
    else:
        for problem in problems:
            print_output(f"{problem.kind}: {problem.path}")
        print_output(
            f"{name} is intact, but its digest is {actual_digest} and not that of --digest. "
            "Check the pinned digest, or restore the pinned version."
            if is_intact
            else f"{name} has changed since it was frozen. Restore it from git or a backup."
        )
    if problems:
        raise click.exceptions.Exit(1)
