#!/usr/bin/env python3
"""Time flowsift on millions of rows made from Zeek conn logs, beside Polars only loading them.

Needs cargo, gzip and Polars. Prints a Markdown table.
"""

import argparse
import gzip
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from captures import BINARIES, ROOT, compare

FIELDS = [
    "ts",
    "uid",
    "id.orig_h",
    "id.orig_p",
    "id.resp_h",
    "id.resp_p",
    "proto",
    "service",
    "duration",
    "orig_bytes",
    "resp_bytes",
    "conn_state",
    "local_orig",
    "local_resp",
    "missed_bytes",
    "history",
    "orig_pkts",
    "orig_ip_bytes",
    "resp_pkts",
    "resp_ip_bytes",
    "tunnel_parents",
]
PEER = "Polars, loading only"
LOADERS = {
    ".log": "read_csv(sys.argv[1], separator='\\t', skip_rows=1, null_values='-', "
    "has_header=False, skip_rows_after_header=1, infer_schema_length=10000)",
    ".json": "read_ndjson(sys.argv[1], schema_overrides={'tunnel_parents': polars.String})",
    ".csv": "read_csv(sys.argv[1])",
}


def read_conn_log(path: Path) -> pl.DataFrame:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines = text.decode().splitlines()
    names = next(line for line in lines if line.startswith("#fields")).split()[1:]
    rows = "\n".join("\t".join(line.split()) for line in lines if not line.startswith("#"))
    frame = pl.read_csv(
        rows.encode(),
        separator="\t",
        has_header=False,
        new_columns=names,
        null_values="-",
        infer_schema_length=None,
    )
    loose = ["service", "local_orig", "local_resp", "tunnel_parents"]
    start = pl.col("ts") - pl.col("ts").min() + 1_700_000_000
    return frame.select(FIELDS).with_columns(start, pl.col(loose).cast(pl.String))


def repeated(logs: list[Path], rows: int) -> pl.DataFrame:
    """Give each copy its own addresses, so that the copies are networks side by side."""
    one = pl.concat([read_conn_log(path) for path in logs], how="vertical_relaxed")
    copies = [
        one.with_columns(
            pl.col("id.orig_h", "id.resp_h").str.replace(r"\.\d+\.", f".{copy % 256}."),
            pl.col("ts") + copy * 7.000123,
        )
        for copy in range(-(-rows // len(one)))
    ]
    return pl.concat(copies).head(rows).sort(pl.col("ts") + pl.col("duration").fill_null(0))


def write_tsv(frame: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        file.write(("#separator \\x09\n#fields\t" + "\t".join(FIELDS) + "\n").encode())
        frame.write_csv(
            file, separator="\t", include_header=False, null_value="-", float_precision=6
        )


def write_one_way(frame: pl.DataFrame, path: Path) -> None:
    """As nfdump would list the same traffic, cut to as many rows."""
    legs = [
        frame.select(
            ts=pl.from_epoch((pl.col("ts") * 1000).cast(pl.Int64), "ms"),
            td=pl.col("duration").fill_null(0),
            sa=f"id.{sender}_h",
            da=f"id.{receiver}_h",
            sp=f"id.{sender}_p",
            dp=f"id.{receiver}_p",
            pr="proto",
            ipkt=f"{sender}_pkts",
            ibyt=f"{sender}_ip_bytes",
        )
        for sender, receiver in [("orig", "resp"), ("resp", "orig")]
    ]
    pl.concat(legs).filter(pl.col("ipkt") > 0).sort("ts").head(len(frame)).write_csv(path)


def write_inputs(logs: list[Path], rows: int, scratch: Path) -> dict[str, Path]:
    frame = repeated(logs, rows)
    write_tsv(frame, scratch / "conn.log")
    subprocess.run(["gzip", "-1", "--keep", scratch / "conn.log"], check=True)
    write_tsv(frame.sample(fraction=1, shuffle=True, seed=1), scratch / "shuffled.log")
    frame.write_ndjson(scratch / "conn.json")
    write_one_way(frame, scratch / "nfdump.csv")
    os.sync()
    return {
        "Zeek TSV": scratch / "conn.log",
        "Zeek TSV, gzip": scratch / "conn.log.gz",
        "Zeek TSV, shuffled": scratch / "shuffled.log",
        "Zeek JSON": scratch / "conn.json",
        "one-way CSV": scratch / "nfdump.csv",
    }


def commands(log: Path) -> dict[str, str]:
    flowsift, source = shlex.quote(str(BINARIES / "flowsift")), shlex.quote(str(log))
    load = shlex.quote(f"import sys, polars; polars.{LOADERS[log.suffixes[0]]}")
    return {
        PEER: f"{shlex.quote(sys.executable)} -c {load} {source}",
        "scan": f"{flowsift} scan {source} -o incidents.json",
        "flows to CSV": f"{flowsift} flows {source} -o flows.csv",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+", help="Zeek conn logs in TSV")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each command")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)

    print("| input | command | median seconds | million rows a second | peak MB |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        # Apart, since a command's peak memory starts from that of the process that runs it.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            made = pool.submit(write_inputs, arguments.logs, arguments.rows, Path(folder))
        for input_name, path in made.result().items():
            for name, result in compare(commands(path), arguments.runs, Path(folder)).items():
                rate = arguments.rows / result.seconds / 1e6
                cells = f"{result.seconds:.2f} | {rate:.2f} | {result.peak_megabytes:.0f}"
                print(f"| {input_name} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
