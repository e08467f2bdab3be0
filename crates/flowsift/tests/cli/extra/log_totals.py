"""Print the rows, packets and IP bytes of the IP traffic in a log, with the standard library."""

import csv
import gzip
import ipaddress
import json
import re
import sys

ETHERNET_HEADER = 14
NOT_IP = {"arp", "man", "llc", "lldp"}
# The columns that hold packets, and those that hold bytes.
COUNTS = [
    (["orig_pkts", "resp_pkts"], ["orig_ip_bytes", "resp_ip_bytes"]),
    (["TotPkts"], ["TotBytes"]),
    (["ipkt"], ["ibyt"]),
    (["in_packets"], ["in_bytes"]),
    (["pkts_toserver", "pkts_toclient"], ["bytes_toserver", "bytes_toclient"]),
    (["Spkts", "Dpkts"], ["sbytes", "dbytes"]),
    (["sPackets", "rPackets"], ["sBytesSum", "rBytesSum"]),
    (["IN_PKTS", "OUT_PKTS"], ["IN_BYTES", "OUT_BYTES"]),
    (["Total Fwd Packets", "Total Backward Packets"], []),
    (["packets_out", "packets_in"], ["bytes_out", "bytes_in"]),
    (["packets"], ["bytes"]),
]
VPC = [
    "version",
    "account",
    "interface",
    "srcaddr",
    "dstaddr",
    "srcport",
    "dstport",
    "protocol",
    "packets",
    "bytes",
]
UNSW = ["srcip", *range(3), "proto", *range(2), "sbytes", "dbytes", *range(7), "Spkts", "Dpkts"]


def rows_of(text):
    lines = text.splitlines()
    if text.startswith("["):
        return json.loads(text)
    if text.startswith("{"):
        objects = [json.loads(line) for line in lines]
        if "event_type" not in objects[0]:
            return objects
        return [event["flow"] if event["event_type"] == "flow" else {} for event in objects]
    if "#fields" in text:
        names = re.search("#fields\t(.*)", text)[1].split()
        data = [line for line in lines if not line.strip().startswith("#")]
        return [dict(zip(names, line.split("\t"), strict=False)) for line in data]
    if "Summary" in lines:
        lines = lines[: lines.index("Summary")]
    separator = next(mark for mark in "\t, " if mark in lines[0])
    table = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    names = table.pop(0) if table[0][0][0].isalpha() else VPC if separator == " " else UNSW
    return [dict(zip(names, row, strict=False)) for row in table]


def is_ip(row):
    proto = str(row.get("proto") or row.get("Proto") or row.get("protocol")).lower()
    try:
        ipaddress.ip_address(row.get("srcaddr", "::"))
    except ValueError:
        return False
    return bool(row) and proto not in NOT_IP


def main():
    with gzip.open(sys.argv[1], "rt", encoding="utf-8-sig") as file:
        rows = rows_of(file.read())
    traffic = [row for row in rows if is_ip(row)]
    totals = [0, 0]
    for row in traffic:
        columns = next(pair for pair in COUNTS if pair[0][0] in row)
        packets, size = (sum(round(float(row.get(name) or 0)) for name in side) for side in columns)
        counts_frames = "TotBytes" in row or "bytes_toserver" in row
        totals[0] += packets
        totals[1] += size - (ETHERNET_HEADER * packets if counts_frames else 0)
    print(json.dumps([len(rows), len(traffic), *totals]))


main()
