"""A name-to-object registry that imports each entry on first use."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import cast

from corpus_forge.errors import ForgeError
from corpus_forge.util.validation import suggest_name


class Registry[T]:
    """Built-in entries of one kind, followed by those of an entry-point group.

    Args:
        kind: The name of one entry in messages, such as "exporter".
        built_in: Each built-in name with its "module:attribute" reference, in iteration order.
        entry_point_group: The group in which plugins register entries, if they may.
    """

    def __init__(
        self, kind: str, built_in: Mapping[str, str], entry_point_group: str | None = None
    ) -> None:
        self.kind = kind
        self.built_in_names = tuple(built_in)
        self._references = dict(built_in)
        self._pending_group = entry_point_group
        self._entries: dict[str, T] = {}

    def list_names(self) -> list[str]:
        """Return every name without importing any entry. Built-in names come first."""
        if self._pending_group:
            # Importing this module costs more than most commands spend on start-up.
            from importlib.metadata import entry_points

            for plugin in sorted(entry_points(group=self._pending_group), key=repr):
                if self._references.setdefault(plugin.name, plugin.value) != plugin.value:
                    raise ForgeError(
                        f"the plugin {plugin.value} registers the {self.kind} {plugin.name!r}, "
                        "which already exists. Rename or uninstall the plugin."
                    )
            self._pending_group = None
        return list(self._references)

    def get_entry(self, name: str) -> T:
        """Return the entry called `name`. Plugins are searched only if no built-in one matches.

        Raises:
            ForgeError: There is no such entry, or its plugin fails to import.
        """
        if name not in self._entries:
            self._entries[name] = self._import_entry(name)
        return self._entries[name]

    def iterate_entries(self) -> Iterator[tuple[str, T]]:
        """Yield each name with its entry."""
        return ((name, self.get_entry(name)) for name in self.list_names())

    def _import_entry(self, name: str) -> T:
        if name not in self._references and name not in (names := self.list_names()):
            raise ForgeError(f"there is no {self.kind} {name!r}. {suggest_name(name, names)}")
        reference = self._references[name]
        try:
            return cast(T, resolve_name(reference))
        except Exception as error:
            if name in self.built_in_names:
                raise
            raise ForgeError(
                f"the {self.kind} plugin {reference} failed to load ({error}). Fix or uninstall it."
            ) from error
