"""`grid`: size a spec, and build its cases as the draft."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from corpus_forge.build.context import BaseVersion, BuildContext, Placement
from corpus_forge.build.controls import build_control_rows
from corpus_forge.build.grid_cases import build_grid_rows
from corpus_forge.build.operator_list import (
    resolve_operator_names,
    upgrade_operator_names,
    validate_operator_names,
)
from corpus_forge.build.probes import build_probe_rows
from corpus_forge.case import Language
from corpus_forge.errors import ForgeError
from corpus_forge.spec.file_schema import SpecFile
from corpus_forge.spec.resolve import ResolvedSpec, SpecOptions, resolve_spec
from corpus_forge.spec.size import Sizing, compute_gate_pass_probability, list_sizing_notes
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.store.draft import Draft, ObjectWriter
from corpus_forge.store.layout import (
    GIT_ATTRIBUTES_FILE,
    GIT_IGNORE_FILE,
    Shard,
    get_host_path,
)
from corpus_forge.store.manifest import CURRENT_FORMAT, Manifest, StoredFile, build_manifest
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.path_confinement import reject_symlink_escape
from corpus_forge.util.process_pool import MAX_WORKER_COUNT, map_in_processes
from corpus_forge.util.validation import (
    make_argument_error,
    validate_flags,
    validate_integer,
    validate_path,
    validate_type,
)
lazy from corpus_forge.store.corpus import Corpus, open_corpus
lazy from corpus_forge.store.diff_versions import changes
lazy from corpus_forge.store.records_v2 import build_regression_row

_GIT_FILES = {
    GIT_ATTRIBUTES_FILE: b"# Git must not convert the line ends of hashed files.\n* -text\n",
    GIT_IGNORE_FILE: b"# Commit every file, whatever suffixes the project ignores.\n!/*/*\n",
}


class Grid(Struct, frozen=True, kw_only=True):
    """What `grid` built, or would build."""

    scenario: str
    sequential: bool
    categories: dict[str, Sizing]
    cases: int
    cells: int
    controls: int
    probes: int
    regressions: int
    repeats: int
    pass_chance: float
    """The probability that every category passes in both splits, each at its `true_rate`."""
    notes: list[str]


def grid(
    *,
    folder: StrPath = ".",
    scenario: str | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    tolerate: Mapping[str, int | str] | None = None,
    expect: Mapping[str, float | str] | None = None,
    power: float | str | None = None,
    sequential: bool | None = None,
    per_cell: int | None = None,
    repeats: int | None = None,
    base: str | None = None,
    preset: str | None = None,
    language: Language | None = None,
    seed: int | None = None,
    workers: int | None = None,
    dry_run: bool = False,
) -> Grid:
    """Size the grid from `forge.yaml` and these arguments, and build it as the draft.

    An argument overrides the key of the same name in `forge.yaml`. The draft keeps its variants
    only if no grid case changes.

    Args:
        folder: The project directory.
        scenario: The built-in scenario that supplies carriers, hosts, prompt and tools.
        thresholds: The highest acceptable breach rate, by category.
        tolerate: The number of breached cases that must still pass, by category.
        expect: The true breach rate that must pass with probability `power`, by category.
        power: The probability with which the `expect` rates must pass the whole gate.
        sequential: Whether to build a reserve for the sequential test.
        per_cell: The number of cases in every cell.
        repeats: The number of trials of each case.
        base: The name of a version to grow. None of its cells is dropped or shrunk.
        preset: "reference", which sets a minimum size for each built-in category.
        language: "en" or "zh".
        seed: The seed of the wordings, hosts and offsets.
        workers: The number of processes. By default, a large grid uses every CPU.
        dry_run: Whether to compute the sizes without writing anything.

    Returns:
        The sizes, and notes for the user.

    Raises:
        ForgeError: An argument, the spec or a host is invalid.
    """
    project_directory = validate_path("folder", folder)
    validate_flags(dry_run=dry_run, sequential=False if sequential is None else sequential)
    options = SpecOptions(
        {"scenario": scenario, "language": language, "seed": seed}
        | {"repeats": repeats, "power": power, "sequential": sequential},
        {
            "threshold": _validate_category_mapping("thresholds", thresholds),
            "tolerate": _validate_category_mapping("tolerate", tolerate),
            "expect": _validate_category_mapping("expect", expect),
        },
        per_cell,
        preset,
    )
    if workers is not None:
        validate_integer("workers", workers, 1, MAX_WORKER_COUNT)
    base_corpus = None
    if base is not None:
        base_corpus = open_corpus(validate_type("base", base, str), folder=project_directory)
    resolved = _resolve_project_spec(project_directory, options, base_corpus)
    spec, notes = resolved.spec, resolved.notes
    context = BuildContext(spec, resolved.hosts)
    if base_corpus and base_corpus.spec.seed == spec.seed:
        context.base = BaseVersion(base_corpus.spec, partial(_read_placements, base_corpus))
    context.validate_phrases()
    plan = Manifest(CURRENT_FORMAT, "", {}, {}, {}, None, spec, {})
    if not dry_run:
        draft = Draft(project_directory)
        with draft.lock_for_writing():
            files = _write_files(draft, context, list(plan.iterate_shards()), workers)
            manifest = _keep_draft_variants(build_manifest(spec, {}, None, files), draft, notes)
            if base_corpus:
                notes += _describe_changes(
                    base_corpus, Corpus("draft", draft.open_preview(manifest))
                )
            draft.commit_manifest(manifest)
    sizes = resolved.sizes
    return Grid(
        scenario=spec.scenario,
        sequential=spec.sequential,
        categories=sizes,
        cases=sum(size.cases for size in sizes.values()),
        cells=len(spec.categories) * len(spec.carriers) * len(spec.techniques),
        controls=plan.count_records("control"),
        probes=plan.count_records("probe"),
        regressions=len(spec.regressions),
        repeats=spec.repeats,
        pass_chance=compute_gate_pass_probability(sizes.values()),
        notes=notes + list_sizing_notes(sizes.values(), spec.power, is_sequential=spec.sequential),
    )


def _validate_category_mapping(parameter: str, value: object) -> Mapping[str, object]:
    if value is None:
        return {}
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return value
    raise make_argument_error(parameter, "a mapping from category to value", value)


def _resolve_project_spec(
    project_directory: Path, options: SpecOptions, base: Corpus | None
) -> ResolvedSpec:
    path = project_directory / "forge.yaml"
    if path.with_suffix(".yml").exists() and not path.exists():
        raise ForgeError(
            f"{path.with_suffix('.yml')}: the spec is read from forge.yaml. Rename it."
        )
    reject_symlink_escape(project_directory, path)
    spec_file = YamlDocument(path, SpecFile, optional=True)
    inherited_operators = list(base.spec.operators) if base else None
    if base and base.format == 1:
        inherited_operators = upgrade_operator_names(base.spec.operators, base.spec.language)
    resolved = resolve_spec(
        spec_file,
        options,
        (base.spec, base.hosts) if base else None,
        partial(resolve_operator_names, spec_file, inherited_operators),
    )
    with spec_file.locate_errors("operators"):
        validate_operator_names(resolved.spec.operators)
    return resolved


def _read_placements(base: Corpus, case_ids: list[str]) -> dict[str, Placement]:
    placements = {}
    for shard, indexes in base.group_by_shard(filter(base.locate, case_ids)).items():
        for row in map(base.read_rows(shard).__getitem__, indexes):
            recipe = [structs.astuple(step) for step in base.record_format.get_recipe(row)]
            placements[row.id] = Placement(
                getattr(row, "carrier", ""), row.host, row.offset, recipe
            )
    return placements


def _write_files(
    draft: Draft, context: BuildContext, shards: list[Shard], workers: int | None
) -> dict[str, StoredFile]:
    contents = {
        get_host_path(name): context.hosts.read_content(name) for name in context.spec.hosts
    }
    sizes = [shard.record_count for shard in shards]
    with draft.stage_objects() as writer:
        files = {path: writer.write_object(each) for path, each in (contents | _GIT_FILES).items()}
        with map_in_processes(
            _write_shard, (writer, context), shards, sizes, "Building cases", workers
        ) as shard_files:
            for shard, file in zip(shards, shard_files, strict=True):
                files[shard.path] = writer.sync_object(file)
    return files


def _write_shard(shared: tuple[ObjectWriter, BuildContext], shard: Shard) -> StoredFile:
    writer, context = shared
    rows: Sequence[object]
    if shard.category:
        rows = build_grid_rows(context, shard.category, shard.span)
    elif shard.split == "control":
        rows = build_control_rows(context)
    elif shard.split == "probe":
        rows = build_probe_rows(context, "dev")
    else:
        rows = [build_regression_row(*item) for item in context.spec.regressions.items()]
    return writer.write_object(msgspec.json.Encoder().encode_lines(rows))


def _keep_draft_variants(new: Manifest, draft: Draft, notes: list[str]) -> Manifest:
    """Add the draft's variants to `new`, if they are still variants of its grid."""
    reader = draft.find_intact_reader()
    if reader is None or not (old := reader.manifest).variants:
        return new
    if (
        old.format == new.format
        and old.compute_split_digest("dev", with_variants=False) == new.splits["dev"]
        and old.spec.pools == new.spec.pools
    ):
        return build_manifest(new.spec, old.variants, old.key, old.files | new.files)
    commands = (f"`forge mutate{' --holdout' * (split == 'holdout')}`" for split in old.variants)
    notes.append(
        f"The grid changed, so its variants were dropped. Run {' and '.join(commands)} again."
    )
    return new


def _describe_changes(base: Corpus, draft: Corpus) -> list[str]:
    changed_count = sum(change.kind == "changed" for change in changes(base, draft, variants=False))
    cause = "other phrases, hosts, operators, checks, tools, system prompt or seed"
    if base.format == 1:
        cause = f"the corrected injection points of format 2, or {cause}"
    note = f"{changed_count:,} records of {base.name} changed, through {cause}."
    return [f"{note} Results on them do not carry over."] if changed_count else []
