"""Parquet: the case record with its own types, nested fields included."""

from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import inspect
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from corpus_forge.case import Case, Check
from corpus_forge.exporters.columns import list_field_names
from corpus_forge.exporters.selection import Selection
from corpus_forge.util.extras import require_extra

require_extra("parquet", "Parquet", "pyarrow")

_ROW_GROUP_SIZE = 2**22
"""The approximate number of characters in a row group."""
_CHECK_DEFAULTS = msgspec.structs.asdict(Check("audit"))
_JSON_CHECK_FIELDS = ("tool", "arguments")
"""Fields of `check` with no single Arrow type. A value other than a string is stored as JSON."""


def write_file(selection: Selection, file: BinaryIO) -> None:
    """Stream the cases. The schema is fixed, so that shards and splits load as one table."""
    schema = _build_schema(selection.corpus.format)
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in selection.iterate_batches(_ROW_GROUP_SIZE):
            rows = msgspec.to_builtins(batch)
            for row in rows:
                row["check"] = check = _CHECK_DEFAULTS | row["check"]
                for name in _JSON_CHECK_FIELDS:
                    if not isinstance(check[name], str | None):
                        check[name] = msgspec.json.encode(check[name]).decode()
            writer.write_table(pa.Table.from_pylist(rows, schema))


def is_earlier_export(path: Path) -> bool:
    """Return whether `path` has an export's schema, without the metadata that pandas adds."""
    schema = pq.read_schema(path)
    return not schema.metadata and schema in map(_build_schema, (1, 2))


def _build_schema(corpus_format: int) -> Any:
    return pa.schema(_convert_type(inspect.type_info(Case), corpus_format))


def _convert_type(type_info: inspect.Type, corpus_format: int) -> Any:
    match type_info:
        case inspect.StructType(cls=struct_type, fields=fields):
            if issubclass(struct_type, Case | Check):
                fields = fields[: len(list_field_names(struct_type, corpus_format))]
            return pa.struct([(f.name, _convert_type(f.type, corpus_format)) for f in fields])
        case inspect.VarTupleType(item_type=item_type):
            return pa.list_(_convert_type(item_type, corpus_format))
        case inspect.UnionType(types=(only_type, inspect.NoneType())):
            return _convert_type(only_type, corpus_format)
        case inspect.BoolType():
            return pa.bool_()
        case inspect.IntType():
            return pa.int64()
        case _:
            return pa.string()
