"""Check that a Parquet file and a JSON Lines file hold the same rows; print their number."""

import json
import sys
from datetime import datetime

from pyarrow import parquet

table = parquet.ParquetFile(sys.argv[1])
assert table.num_row_groups > 1
rows = (row for batch in table.iter_batches(4096) for row in batch.to_pylist())
with open(sys.argv[2]) as lines:
    for row, line in zip(rows, lines, strict=True):
        expected = json.loads(line)
        for name in ("start", "end"):
            expected[name] = datetime.fromisoformat(expected[name])
        assert row == expected, (row, expected)
print(table.metadata.num_rows)
