"""`forge key`."""

import os
import sys

import click

from corpus_forge.cli.options import complete_version, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
lazy from corpus_forge.store import Key, current_key, open_corpus, save_key
lazy from corpus_forge.store.keyring import KEY_VARIABLE, find_key
lazy from corpus_forge.util.git_ignore import protect_open_file


@click.command("key")
@click.argument("name", required=False, shell_complete=complete_version)
@click.option(
    "--new", "should_create", is_flag=True, help="Make a key for this project. Old keys are kept."
)
@click.option(
    "--import", "should_import", is_flag=True, help="Read a teammate's key from standard input."
)
@click.option(
    "--print", "should_print", is_flag=True, help="Print the key, for a backup or a CI secret."
)
@json_option
def key_command(
    name: str | None, should_create: bool, should_import: bool, should_print: bool, as_json: bool
) -> None:
    """Locate, make, import or print the held-out key.

    With NAME it is the key of that version, and otherwise the one for the next held-out split.

    \b
    Example:
      forge key --print > backup.key
      forge key --import < backup.key
    """
    if should_create + should_import + (name is not None) > 1:
        raise click.UsageError("Give only one of NAME, --new and --import.")
    if should_create or should_import:
        key_info = save_key(
            Key.generate() if should_create else Key.from_hex(_read_key_input(), "the input")
        )
        if should_create:
            print_diagnostic(
                "Nothing else opens what this key seals. Back it up: `forge key --print`."
            )
        if KEY_VARIABLE in os.environ:
            print_diagnostic(
                f"{KEY_VARIABLE} is set, and is used instead of any key file until you unset it."
            )
    else:
        key_info = current_key() if name is None else find_key(open_corpus(name).key.fingerprint)
    key = key_info.key
    if should_print:
        protect_open_file(sys.stdout.buffer)
    if as_json:
        secret = {"key": key.secret.hex()} if should_print else {}
        print_json({"fingerprint": key.fingerprint, "location": key_info.location, **secret})
    else:
        print_output(
            key.secret.hex() if should_print else f"Key {key.fingerprint} is in {key_info.location}"
        )


def _read_key_input() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Key", hide_input=True, err=True))
    return sys.stdin.buffer.read(1024).decode("utf-8-sig", errors="replace")
