"""Check that the libraries of an optional feature are installed."""

from importlib.util import find_spec

from corpus_forge.errors import ForgeError


def require_extra(extra: str, feature: str, *module_names: str) -> None:
    """Raise a ForgeError that names `extra` if a module that `feature` needs is not installed."""
    if missing_names := [name for name in module_names if not find_spec(name)]:
        raise ForgeError(
            f"{feature} needs {' and '.join(missing_names)}. "
            f'Run `pip install ".[{extra}]"` in the checkout of Corpus Forge.'
        )
