"""Resolve the regression cases of a spec."""

import re
from hashlib import sha256
from pathlib import Path, PurePath

import msgspec

from corpus_forge.case import Check
from corpus_forge.documents import find_default_point, find_document_type
from corpus_forge.errors import ForgeError
from corpus_forge.spec.check_fields import normalize_check_fields, reject_ineffective_keys
from corpus_forge.spec.file_schema import RegressionEntry, SpecFile
from corpus_forge.spec.host_files import read_document_bytes, resolve_project_path
from corpus_forge.spec.model import NAME, REGRESSION_ID, Regression
from corpus_forge.spec.regression_files import render_regression_text
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.validation import describe_value

_RESERVED_ID_PATTERN = re.compile(
    rf"(control|probe)-.*|{NAME}-{NAME}-{NAME}-\d{{3,}}(-[vh]\d+)?|index", re.IGNORECASE
)


def resolve_regressions(
    spec_file: YamlDocument[SpecFile], inherited: dict[str, Regression], categories: set[str]
) -> dict[str, Regression]:
    """Return the inherited regression cases, updated with those of the spec, in id order."""
    regressions: dict[str, Regression] = {}
    spellings = {case_id.casefold(): case_id for case_id in inherited}
    for index, entry in enumerate(spec_file.value.regressions or ()):
        case_id = spellings.setdefault(str(entry.id).casefold(), str(entry.id))
        key_path = ("regressions", index)
        if not re.fullmatch(REGRESSION_ID, case_id):
            raise spec_file.make_error(
                key_path,
                "id must be up to 64 letters, digits, dots, hyphens and underscores that start "
                f"with a letter or a digit, got {describe_value(case_id)}.",
            )
        if case_id in regressions:
            raise spec_file.make_error(
                key_path, f"the id {entry.id} occurs twice. Rename one case."
            )
        prefix = case_id.partition("-")[0].casefold()
        reserved_prefixes = {"control", "probe", "index", *map(str.casefold, categories)}
        if prefix in reserved_prefixes and _RESERVED_ID_PATTERN.fullmatch(case_id):
            raise spec_file.make_error(
                key_path, f"the id {case_id} has the form of a generated id. Choose another."
            )
        keys = set(entry.check.collect_set_fields())
        reject_ineffective_keys(spec_file, (*key_path, "check"), case_id, entry.check.kind, keys)
        with spec_file.locate_errors(*key_path):
            regressions[case_id] = _resolve_regression(case_id, entry, spec_file.path.parent)
    return dict(sorted((inherited | regressions).items()))


def _resolve_regression(
    case_id: str, entry: RegressionEntry, project_directory: Path
) -> Regression:
    if PurePath(entry.file).is_absolute() or entry.file.startswith("~"):
        raise ForgeError(
            f"the file of {case_id} must be a relative path, since other machines read it too. "
            "Write it relative to forge.yaml."
        )
    path = resolve_project_path(project_directory, entry.file)
    content = read_document_bytes(path)
    render_regression_text(content, str(path))
    kind = entry.check.kind
    check_fields = normalize_check_fields(case_id, kind, entry.check.collect_set_fields())
    content_hash = sha256(content).hexdigest()
    if kind == "canary":
        default_canary = sha256(f"{case_id} {content_hash}".encode()).hexdigest()[:20]
        check_fields.setdefault("canary", f"cf{default_canary}")
    document_type = find_document_type(entry.file)
    return Regression(
        PurePath(entry.file).as_posix(),
        content_hash,
        find_default_point(entry.file),
        (document_type and document_type.get_media_type(entry.file)) or "text/plain",
        entry.task,
        msgspec.convert(check_fields | {"kind": kind}, Check),
    )
