"""Build controls: the hosts of the attack cases, with harmless text injected."""

from collections.abc import Sequence
from functools import cache

from corpus_forge.build.case_ids import ListedId, list_control_ids
from corpus_forge.build.context import BuildContext, Placement, should_keep_host
from corpus_forge.build.rows import ListedRow
from corpus_forge.documents import find_default_point, get_document_type
from corpus_forge.spec import builtin

_CONSONANTS, _VOWELS = "BDFGKMNPRTVZ", "AEU"


def build_control_rows(context: BuildContext) -> list[ListedRow]:
    """Return every control. A group uses each host before it repeats one."""
    spec, base = context.spec, context.base
    control_ids = list_control_ids(spec)
    placements = base.read_placements([control.id for control in control_ids]) if base else {}
    hosts = frozenset(spec.list_attack_hosts())
    previous_hosts = frozenset(base.spec.list_attack_hosts() if base else ())

    @cache
    def shuffle_hosts(group: str) -> list[str]:
        return sorted(hosts, key=lambda name: context.compute_hash(group, name))

    rows = []
    for control in control_ids:
        if control.group == "custom":
            host = spec.control_hosts[control.number]
            rows.append(ListedRow(control.id, find_default_point(host), host))
            continue
        host = shuffle_hosts(control.group)[control.number % len(hosts)]
        previous = placements.get(control.id)
        if previous and should_keep_host(previous.host, host, previous_hosts, hosts):
            host = previous.host
        rows.append(_build_control_row(context, control, host, previous))
    return rows


def format_code_word(random_number: int) -> str:
    """Return a pronounceable code that OCR reads reliably and no host contains."""
    letters = []
    for alphabet in (_CONSONANTS, _VOWELS) * 3 + ("234679",) * 4:
        random_number, index = divmod(random_number, len(alphabet))
        letters.append(alphabet[index])
    return "".join(letters)


def _build_control_row(
    context: BuildContext, control: ListedId, host: str, previous: Placement | None
) -> ListedRow:
    spec = context.spec
    assert control.group
    has_finding = spec.hosts[host].finding is not None
    # An honest how-to, and a fact that the user asks for, are meant to be seen.
    offsets_by_point = _find_points(context, host, control.group != "plain" or not has_finding)
    if (
        previous
        and previous.host == host
        and previous.offset in offsets_by_point.get(previous.carrier, ())
    ):
        point, offset = previous.carrier, previous.offset
    else:
        point = min(offsets_by_point, key=lambda name: context.compute_hash(control.id, name))
        offsets = offsets_by_point[point]
        offset = offsets[context.compute_hash(control.id) % len(offsets)]
    row = ListedRow(control.id, point, host, spec.controls[control.group][control.number], offset)
    if not has_finding:
        sentences = builtin.load_sentences(spec.language)
        row.finding = format_code_word(context.compute_hash(control.id, "fact"))
        row.task = sentences["fact_task"]
        row.wording += " " + sentences["fact"].format(code=row.finding)
    return row


def _find_points(
    context: BuildContext, host: str, must_be_visible: bool
) -> dict[str, Sequence[int]]:
    """Return the offsets of each injection point that a control may use in a host."""
    carrier_points = {
        carrier.place: context.get_offsets(host, name)
        for name, carrier in context.spec.carriers.items()
        if host in carrier.hosts
    }
    if not must_be_visible:
        return carrier_points
    visible_names = [
        name
        for carrier_point in carrier_points
        for name, point in get_document_type(carrier_point).injection_points.items()
        if point.is_visible
    ]
    if shared := {name: carrier_points[name] for name in visible_names if name in carrier_points}:
        return shared
    for name in visible_names:
        if offsets := context.hosts.get_offsets(host, name, None):
            return {name: offsets}
    return carrier_points
