"""Makes the parquet tables from the journal. Launches and counters are too many for it, and lie in part files."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from pydantic_core import to_json

from ..model import Reading
from ..results.records import TrialRecord
from ..results.schema import TABLES
from .folder import replacing

_ROWS_A_GROUP = 50_000
_ROWS_AS_TEXT = 5_000  # JSON takes several times the memory of the same rows in a table.


def write_parts(campaign: Path, reading: Reading) -> dict[str, str]:
    """Returns the part file of each table, below the campaign."""
    parts = {}
    for name, table in (("kernels", reading.kernels), ("metrics", reading.counters)):
        if table is not None and table.num_rows:
            parts[name] = f"journal/{name}-{uuid.uuid4().hex}.parquet"
            with (campaign / parts[name]).open("wb") as file:
                pq.write_table(table, file, compression="zstd")
                file.flush()
                os.fsync(file)
    return parts


def write_tables(campaign: Path, records: Sequence[TrialRecord]) -> None:
    for name, schema in TABLES.items():
        with (
            replacing(campaign / f"{name}.parquet") as draft,
            pq.ParquetWriter(draft, schema, compression="zstd") as out,
        ):
            pending: list[pa.Table] = []
            rows = 0
            for piece in _pieces(campaign, records, name):
                pending.append(piece)
                rows += piece.num_rows
                if rows >= _ROWS_A_GROUP:
                    out.write_table(pa.concat_tables(pending))
                    pending, rows = [], 0
            if pending:
                out.write_table(pa.concat_tables(pending))


def _pieces(campaign: Path, records: Sequence[TrialRecord], name: str) -> Iterator[pa.Table]:
    schema = TABLES[name]
    rows: Iterator[Mapping[str, object]]
    if name == "runs":
        rows = (record["run"] for record in records)
    else:
        rows = ({"trial": record["run"]["trial"], **row} for record in records for row in _rows(record, name))
    while batch := list(islice(rows, _ROWS_AS_TEXT)):
        # Going through JSON is quicker than from_pylist, which also imports pandas.
        lines = b"\n".join(map(to_json, batch))
        options = (
            pyarrow.json.ReadOptions(block_size=len(lines) + 1),
            pyarrow.json.ParseOptions(schema, False, "ignore"),
        )
        yield pyarrow.json.read_json(pa.BufferReader(lines), *options).replace_schema_metadata(schema.metadata)
    for record in records:
        if part := record.get("parts", {}).get(name):
            for rows_of_part in pq.ParquetFile(campaign / part).iter_batches(_ROWS_A_GROUP):
                yield _completed(rows_of_part, record["run"]["trial"], schema)


def _rows(record: TrialRecord, table: str) -> Sequence[Mapping[str, object]]:
    return {"findings": record.get("findings", []), "metrics": record.get("metrics", [])}.get(table, [])  # type: ignore[return-value]


def _completed(rows: pa.RecordBatch, trial: str, schema: pa.Schema) -> pa.Table:
    known = dict(zip(rows.schema.names, rows.columns, strict=True)) | {"trial": pa.repeat(trial, rows.num_rows)}
    columns = [known[field.name] if field.name in known else pa.nulls(rows.num_rows, field.type) for field in schema]
    return pa.table(columns, names=schema.names).cast(schema)
