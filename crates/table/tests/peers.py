"""Write one table as pandas, pyarrow, Polars and openpyxl do, into the folder given."""

import datetime as dt
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(sys.argv[1])
moment = dt.datetime(2024, 3, 1, 12, 30, 15)
common = {
    "amount": [1.5, None, -1234.25] * 3000,
    "shop": ['Café, "Rouge"', "two\nlines", None] * 3000,
    "at": [moment, None, moment] * 3000,
}

frame = pd.DataFrame(common)
frame.to_csv(folder / "pandas.csv", index=False)
frame.to_csv(folder / "pandas-de.csv", index=False, sep=";", decimal=",", encoding="utf-16")
frame.to_json(folder / "pandas.jsonl", orient="records", lines=True, date_format="iso")
frame.to_json(folder / "pandas.json", orient="table", index=False, indent=2)
frame.to_excel(folder / "pandas.xlsx", index=False)
frame.astype({"shop": "category"}).to_parquet(folder / "pandas.parquet")
pl.DataFrame(common).write_csv(folder / "polars.csv")
pl.DataFrame(common).write_parquet(folder / "polars.parquet")
table = pa.table(common)
for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
    pq.write_table(table, folder / f"{codec}.parquet", compression=codec, row_group_size=1000)
pq.write_table(table, folder / "int96.parquet", use_deprecated_int96_timestamps=True)
pq.write_table(table, folder / "v2.parquet", data_page_version="2.0", use_dictionary=False)

types = {
    "ms": pa.array([moment, None], pa.timestamp("ms", tz="UTC")),
    "ns": pa.array([moment, None], pa.timestamp("ns")),
    "date": [moment.date(), None],
    "clock": [dt.time(0, 1, 30), None],
    "s": pa.array([90, None], pa.duration("s")),
    "millis": pa.array([1500, None], pa.duration("ms")),
    "micros": [dt.timedelta(seconds=0.25), None],
    "nanos": pa.array([84_044_000, None], pa.duration("ns")),
    "decimal": [Decimal("-12.34"), None],
    "u32": pa.array([2**32 - 1, None], pa.uint32()),
    "u64": pa.array([2**64 - 1, None], pa.uint64()),
    "half": pa.array([1.5, None], pa.float16()),
    "flag": [True, None],
    "list": [[1, None, 3], []],
    "flow": [{"bytes": 5, "tags": ["a", "b"]}, None],
    "nothing": [None, None],
}
pq.write_table(pa.table(types), folder / "types")
