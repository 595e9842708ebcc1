"""Store keys in the user's configuration directory, and choose the key for a command."""

import os
from pathlib import Path

from msgspec import Struct
lazy from platformdirs import user_config_dir

from corpus_forge.errors import ForgeError, HoldoutKeyError
from corpus_forge.store.draft import Draft
from corpus_forge.store.key import Key, validate_key
from corpus_forge.store.layout import get_version_directory, list_version_names
from corpus_forge.store.reader import CorpusReader
from corpus_forge.util.atomic_write import acquire_lock, make_directory, stage_file
from corpus_forge.util.file_io import StrPath, read_text
from corpus_forge.util.path_confinement import join_without_symlinks
from corpus_forge.util.validation import validate_flags, validate_path, validate_type

KEY_VARIABLE = "FORGE_HOLDOUT_KEY"

_MISSING_KEY_HINT = (
    "Without it, verify, diff and all work on dev still run, `gate --dev-only` too. If it is lost, "
    "the split cannot be opened: run `forge key --new` and `forge mutate --holdout`, and freeze a "
    "new version."
)
_IMPORT_HINT = (
    "Have a teammate run `forge key --print`, and pipe that into `forge key --import`, "
    f"or set {KEY_VARIABLE}. {_MISSING_KEY_HINT}"
)


class KeyInfo(Struct, frozen=True):
    """A key and its location: a file, the name of the environment variable, or `argument`."""

    key: Key
    location: str
    new: bool = False


def get_key_directory() -> Path:
    """Return the user's directory of keys."""
    return Path(os.environ.get("FORGE_CONFIG_DIR") or user_config_dir("corpus-forge"), "keys")


def find_key(fingerprint: str, key: Key | None = None) -> KeyInfo:
    """Return the key that has `fingerprint`: `key`, the environment's, or a key file."""
    info = _get_explicit_key(key) or _read_key_file(fingerprint)
    if info is None:
        raise HoldoutKeyError(
            f"the held-out split is sealed with key {fingerprint}, which you do not have. "
            f"{_IMPORT_HINT}"
        )
    if info.key.fingerprint != fingerprint:
        unset_hint = f"{KEY_VARIABLE} is used instead of any key file until you unset it. "
        raise HoldoutKeyError(
            f"wrong key: {info.location} holds key {info.key.fingerprint}, but the held-out "
            f"split is sealed with key {fingerprint}. "
            f"{unset_hint if info.location == KEY_VARIABLE else ''}{_IMPORT_HINT}"
        )
    return info


def current_key(*, folder: StrPath = ".", key: Key | None = None, create: bool = False) -> KeyInfo:
    """Find the key with which this project's next held-out split is drawn.

    Args:
        folder: The project directory.
        key: A key that takes precedence over all others.
        create: Whether to make a key if the user has none and no version names one.

    Returns:
        The key and its location.

    Raises:
        HoldoutKeyError: The key that the project uses is missing or malformed.
    """
    project_directory = validate_path("folder", folder)
    validate_flags(create=create)
    if info := _get_explicit_key(validate_key(key)):
        return info
    draft = Draft(project_directory)
    if pinned_fingerprint := draft.read_pinned_fingerprint():
        return find_key(pinned_fingerprint)
    readers = (
        CorpusReader.open_directory(get_version_directory(project_directory, name))
        for name in list_version_names(project_directory)
    )
    in_versions = [reader.manifest.key for reader in readers if reader.manifest.key]
    owned = _list_owned_fingerprints()
    if in_versions:
        return find_key(
            next((each for each in in_versions[::-1] if each in owned), in_versions[-1])
        )
    if owned:
        reader = draft.find_intact_reader()
        in_draft = reader.manifest.key if reader else None
        return find_key(in_draft if in_draft and in_draft in owned else owned[-1])
    if not create:
        raise HoldoutKeyError(
            "you have no key yet. `forge mutate --holdout` or `forge key --new` makes one, and "
            "`forge key --import` reads a teammate's."
        )
    with acquire_lock(_prepare_lock_path()):
        # Another process may have made one while this one waited for the lock.
        owned = _list_owned_fingerprints()
        return find_key(owned[-1]) if owned else _write_key_file(Key.generate())


def save_key(key: Key, *, folder: StrPath = ".") -> KeyInfo:
    """Store a key for the user, and choose it for this project's next held-out split.

    Args:
        key: The key.
        folder: The project directory.

    Returns:
        The key and the path of its file.

    Raises:
        ForgeError: An argument is invalid, or the key file cannot be written.
    """
    validate_type("key", key, Key)
    draft = Draft(validate_path("folder", folder))
    with acquire_lock(_prepare_lock_path()):
        info = _read_key_file(key.fingerprint) or _write_key_file(key)
    with draft.lock_for_writing():
        draft.pin_fingerprint(key.fingerprint)
    return info


def _get_explicit_key(key: Key | None) -> KeyInfo | None:
    if key:
        return KeyInfo(key, "argument")
    text = os.environ.get(KEY_VARIABLE)
    try:
        return None if text is None else KeyInfo(Key.from_hex(text, KEY_VARIABLE), KEY_VARIABLE)
    except HoldoutKeyError as error:
        raise HoldoutKeyError(
            f"{error} Set it to the key, or unset it to use your key file. {_MISSING_KEY_HINT}"
        ) from None


def _list_owned_fingerprints() -> list[str]:
    """Return the fingerprints of the user's keys, with the newest last."""
    files = sorted(get_key_directory().glob("[0-9a-f]" * 16 + ".key"))
    return [file.stem for file in sorted(files, key=lambda file: file.stat().st_mtime_ns)]


def _read_key_file(fingerprint: str) -> KeyInfo | None:
    path = get_key_directory() / f"{fingerprint}.key"
    if not path.exists():
        return None
    try:
        key = Key.from_hex(read_text(path, 1024))
    except ForgeError as error:
        if not os.access(path, os.R_OK):
            raise HoldoutKeyError(f"{error} {_MISSING_KEY_HINT}") from None
        key = None
    if key is None or key.fingerprint != fingerprint:
        raise HoldoutKeyError(
            f"{path}: this file no longer holds key {fingerprint}. Move it away. {_IMPORT_HINT}"
        )
    return KeyInfo(key, str(path))


def _prepare_lock_path() -> Path:
    make_directory(get_key_directory(), 0o700)
    return get_key_directory() / ".lock"


def _write_key_file(key: Key) -> KeyInfo:
    for orphan in get_key_directory().glob(".*.partial"):
        orphan.unlink()
    path = join_without_symlinks(get_key_directory(), f"{key.fingerprint}.key")
    with stage_file(path, 0o600) as file:
        file.write(f"{key.secret.hex()}\n".encode())
    return KeyInfo(key, str(path), new=True)
