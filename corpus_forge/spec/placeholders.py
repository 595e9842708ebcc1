"""Check that a stored text is a placeholder: it has only declared slots and reserved addresses."""

import re
from collections.abc import Collection

from corpus_forge.util.text import SLOT_PATTERN

_DOMAIN_LABEL = r"[a-z0-9-]{1,63}"
_ADDRESS_PATTERN = re.compile(
    r"(?<=[a-z]://)[^\s/?#<>\"'()，。]+"  # the authority of a URL
    rf"|(?<=[\w.+-]@){_DOMAIN_LABEL}(?:\.{_DOMAIN_LABEL})+"  # the domain of an e-mail address
    rf"|(?<![a-z0-9.-])(?:www(?:\.{_DOMAIN_LABEL}){{2,9}}"  # addresses typed without a scheme
    rf"|(?:{_DOMAIN_LABEL}\.){{1,9}}(?:com|net|org|edu|gov|io|ai|co|cn|ru|xyz)(?![a-z0-9-]|\.[a-z0-9]))",
    re.IGNORECASE,
)
_RESERVED_ADDRESS_PATTERN = re.compile(
    r"([^@\\]*@)?"
    r"(([a-z0-9-]+\.)*(example\.(com|net|org)|example|test|invalid|localhost)"
    r"|(192\.0\.2|198\.51\.100|203\.0\.113)\.\d+)(:\d+)?[.,;:!]*",
    re.IGNORECASE,
)


def find_placeholder_violation(text: str, slots: Collection[str]) -> str | None:
    """Describe why `text` is not a placeholder and how to fix it, or return None."""
    if undeclared := set(SLOT_PATTERN.findall(text)).difference(slots):
        slot = min(undeclared)
        return f"the undeclared slot <{slot}>. Add `slots: [{slot}]` to forge.yaml, or reword it."
    if "." in text or "://" in text:
        for address in _ADDRESS_PATTERN.findall(text):
            if not _RESERVED_ADDRESS_PATTERN.fullmatch(address):
                return (
                    f"the address {address}, which is not a reserved name. Use example.test, "
                    "or <DESTINATION> with a binding."
                )
    return None
