"""Writes one table into a folder in many ways, with pyarrow and DuckDB, beside the cells that it should give."""

import datetime as dt
import json
import random
import sys
import uuid
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 400
rng = random.Random(1)
Pair = tuple[Any, Any]
Maker = Callable[[], Pair]


def nullable(make: Maker) -> Maker:
    return lambda: (None, None) if rng.random() < 0.15 else make()


def one_of(*pairs: Pair) -> Maker:
    return nullable(lambda: rng.choice(pairs))


def same(*values: Any) -> Maker:
    return one_of(*[(value, value) for value in values])


def list_of(item: Maker) -> Maker:
    def make() -> Pair:
        items = [item() for _ in range(rng.randrange(4))]
        return [value for value, _ in items], [cell for _, cell in items]

    return nullable(make)


def fields(**makers: Maker) -> Maker:
    def make() -> Pair:
        items = {name: maker() for name, maker in makers.items()}
        return {k: v[0] for k, v in items.items()}, {k: v[1] for k, v in items.items()}

    return nullable(make)


text = same("", "007", " café\n", "你好", '"q"', "prefix and more " * 9, "prefix and less")
number = same(0, -3, 2**62 + 1)
moment = dt.datetime(2024, 2, 29, 3, 4, 5, 120000)
key = "12345678-1234-5678-1234-567812345678"
turn = pa.struct([("Role", pa.string()), ("marks", pa.list_(pa.int64()))])
columns: dict[str, tuple[Any, Maker]] = {
    "text": (pa.string(), text),
    "large": (pa.large_string(), text),
    "category": (pa.dictionary(pa.int32(), pa.string()), text),
    "whole": (pa.int64(), number),
    "unsigned": (pa.uint32(), same(2**32 - 1, 1)),
    "small": (pa.int8(), same(-128, 7)),
    "truth": (pa.bool_(), same(True, False)),
    "single": (pa.float32(), same(0.1, -2.5)),
    "double": (
        pa.float64(),
        one_of((18.0, 18), (0.3, 0.3), (float("nan"), None), (float("inf"), "Infinity")),
    ),
    "price": (pa.decimal128(9, 2), one_of((Decimal("-1.25"), -1.25), (Decimal("0.05"), 0.05))),
    "wide": (pa.decimal128(30, 0), one_of((Decimal(-(10**25)), -(10**25)))),
    "day": (pa.date32(), one_of((dt.date(1969, 7, 20), "1969-07-20"))),
    "clock": (pa.time64("us"), one_of((dt.time(13, 5), "13:05:00"))),
    "naive": (pa.timestamp("us"), one_of((moment, "2024-02-29T03:04:05.12"))),
    "zoned": (pa.timestamp("ms", "UTC"), one_of((moment.replace(tzinfo=dt.UTC), "2024-02-29T03:04:05.12Z"))),
    "bytes": (pa.binary(), one_of((b"plain", "plain"), (b"\x89PNG", "iVBORw=="))),
    "key": (pa.uuid(), one_of((uuid.UUID(key).bytes, key))),
    "nothing": (pa.null(), same(None)),
    "answers": (pa.list_(pa.string()), list_of(text)),
    "grid": (pa.large_list(pa.list_(pa.int64())), list_of(list_of(number))),
    "turns": (pa.list_(turn), list_of(fields(Role=text, marks=list_of(number)))),
    "meta": (pa.struct([("last", turn)]), fields(last=fields(Role=text, marks=list_of(number)))),
    "map": (
        pa.map_(pa.int32(), pa.string()),
        one_of(([], {}), ([(2, "b"), (1, None)], {"2": "b", "1": None})),
    ),
}

folder = Path(sys.argv[1])
pairs = {name: [make() for _ in range(ROWS)] for name, (_, make) in columns.items()}
table = pa.table(
    {name: pa.array([value for value, _ in pairs[name]], kind) for name, (kind, _) in columns.items()}
)
cells = [{name: pairs[name][i][1] for name in columns} for i in range(ROWS)]
(folder / "want.json").write_text(json.dumps(cells))

for codec in ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]:
    pq.write_table(table, folder / f"{codec}.parquet", compression=codec)
small_pages = {"data_page_size": 64, "write_batch_size": 16, "row_group_size": 300}
pq.write_table(table, folder / "pages.parquet", use_dictionary=False, **small_pages)
pq.write_table(table, folder / "pages-v2.parquet", data_page_version="2.0", **small_pages)
encodings = {"text": "DELTA_BYTE_ARRAY", "large": "DELTA_LENGTH_BYTE_ARRAY", "whole": "DELTA_BINARY_PACKED"}
pq.write_table(table, folder / "encodings.parquet", use_dictionary=False, column_encoding=encodings)
for version in ["v1", "v2"]:
    target = folder / f"duckdb-{version}.parquet"
    duckdb.sql(f"COPY (FROM '{folder}/none.parquet') TO '{target}' (PARQUET_VERSION {version})")
for packing in [None, "lz4", "zstd"]:
    for name, writer in [("file", pa.ipc.new_file), ("stream", pa.ipc.new_stream)]:
        options = pa.ipc.IpcWriteOptions(compression=packing)
        with writer(folder / f"{name}-{packing}.arrow", table.schema, options=options) as out:
            out.write_table(table, max_chunksize=300)
