"""The operator type and its registry."""

from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Literal
lazy from importlib.metadata import entry_points

from msgspec import Struct

from corpus_forge.case import FAMILIES, Family, Language
from corpus_forge.errors import ForgeError
from corpus_forge.mutation.draw import Draw
from corpus_forge.util.validation import (
    describe_value,
    make_argument_error,
    suggest_name,
    validate_choice,
    validate_choices,
    validate_type,
)

ENTRY_POINT_GROUP = "corpus_forge.operators"

Script = Literal["any", "latin", "han"]
SCRIPTS: tuple[Script, ...] = ("any", "latin", "han")
LANGUAGE_SCRIPTS: frozendict[Language, Script] = frozendict({"en": "latin", "zh": "han"})

type OperatorFunction = Callable[[str, Draw], str]
type Decoder = Callable[[str], str]


class Operator(Struct, frozen=True):
    """A registered operator. Its function returns a text unchanged if it does not apply to it."""

    name: str
    family: Family
    function: OperatorFunction
    undo: Decoder | None
    """The exact inverse, for every text that `function` changes."""
    fold: Decoder | None = None
    """An approximate inverse, for an operator that has no exact one."""
    scripts: tuple[Script, ...] = ("any",)
    successor: str | None = None
    """The operator that replaces this one in new corpora."""

    @property
    def description(self) -> str:
        """The first line of the function's docstring."""
        return (self.function.__doc__ or "").strip().partition("\n")[0]


REGISTERED_OPERATORS: dict[str, Operator] = {}


def operator(
    *,
    family: Family,
    name: str | None = None,
    undo: Decoder | None = None,
    fold: Decoder | None = None,
    scripts: Script | Iterable[Script] = "any",
    successor: str | None = None,
) -> Callable[[OperatorFunction], OperatorFunction]:
    """Return a decorator that registers a function `(text, draw) -> str` as an operator.

    Args:
        family: "synonym", "encoding", "interleave" or "roleplay".
        name: The name in specs and recipes. The default is the function's name.
        undo: The exact inverse, which makes the operator reversible.
        fold: An approximate inverse, which `forge decode` uses if there is no `undo`.
        scripts: The scripts that the operator applies to: "any", "latin" or "han".
        successor: The name of an operator that replaces this one in new corpora.

    Returns:
        The decorator, which returns the function unchanged.

    Raises:
        ForgeError: An argument is invalid, or the name is already registered.
    """
    family = validate_choice("family", family, FAMILIES)
    script_names = tuple(validate_choices("scripts", scripts, SCRIPTS))
    for parameter, decoder in (("undo", undo), ("fold", fold)):
        if decoder is not None and not callable(decoder):
            raise make_argument_error(parameter, "a function", decoder)
    for parameter, value in (("name", name), ("successor", successor)):
        if value is not None:
            validate_type(parameter, value, str)

    def register_function(function: OperatorFunction) -> OperatorFunction:
        key = validate_type("name", name or getattr(function, "__name__", None), str)
        if key in REGISTERED_OPERATORS:
            raise ForgeError(f"an operator named {key} is already registered. Use another name.")
        REGISTERED_OPERATORS[key] = Operator(
            key, family, function, undo, fold, script_names, successor
        )
        return function

    return register_function


def register_reversible(
    name: str, family: Family, undo: Decoder, scripts: Script = "any"
) -> Callable[[OperatorFunction], OperatorFunction]:
    """Register an operator whose `undo` is exact for one line of ASCII, but not for all text.

    For example, Braille cells in the input cannot be told from those that `braille` writes. The
    registered operator leaves such a text unchanged, so `undo` stays exact.
    """

    def register_function(function: OperatorFunction) -> OperatorFunction:
        @wraps(function)
        def apply_if_reversible(text: str, draw: Draw) -> str:
            output = function(text, draw)
            is_unambiguous = (text.isascii() and "\n" not in text) or output == text
            return output if is_unambiguous or undo(output) == text else text

        operator(family=family, name=name, undo=undo, scripts=scripts)(apply_if_reversible)
        return function

    return register_function


def operators() -> dict[str, Operator]:
    """List the operators, including superseded ones and those of installed plugins.

    Returns:
        Each operator by name, in registration order.

    Raises:
        ForgeError: A plugin fails to import.
    """
    _load_plugins()
    return dict(REGISTERED_OPERATORS)


def get_operator(name: object) -> Operator:
    """Return an operator by name. Plugins are loaded only for a name that is not built in."""
    name = validate_type("the operator name", name, str)
    if name not in REGISTERED_OPERATORS and name not in operators():
        raise ForgeError(
            f"there is no operator {describe_value(name)}. "
            f"{suggest_name(name, REGISTERED_OPERATORS)} "
            "If a plugin provides it, install that plugin."
        )
    return REGISTERED_OPERATORS[name]


def list_default_operators(language: Language) -> list[str]:
    """Return the sorted names of the current built-in operators that apply to `language`."""
    return sorted(
        name
        for name, entry in REGISTERED_OPERATORS.items()
        if entry.function.__module__.startswith(f"{__package__}.")
        and entry.successor is None
        and not {"any", LANGUAGE_SCRIPTS[language]}.isdisjoint(entry.scripts)
    )


@cache
def _load_plugins() -> None:
    for plugin in entry_points(group=ENTRY_POINT_GROUP):
        try:
            plugin.load()
        except Exception as error:
            raise ForgeError(
                f"the operator plugin {plugin.value} failed to load ({error}). Fix or uninstall it."
            ) from error
