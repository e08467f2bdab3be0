"""The flows of ISCX VPN-nonVPN 2016 in the classes of Chang et al. Usage: DATA_FOLDER OUTPUT.csv"""

import csv
import gzip
import ipaddress
import sys
from collections.abc import Sequence
from pathlib import Path

SEVEN_CLASSES = (
    "facebook_chat",
    "gmail_chat",
    "hangouts_chat",
    "netflix",
    "skype_audio",
    "skype_video",
    "youtube",
)
HOUSEKEEPING_PORTS = {"53", "67", "68", "123", "137", "138", "1900", "5353", "5355"}


def read_csv(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def paper_rows(data: Path) -> list[dict[str, str]]:
    """ISCX's unicast flows of the paper's classes, with a payload and at least ten packets."""

    def is_kept(row: dict[str, str]) -> bool:
        return (
            row["label"] in SEVEN_CLASSES
            and not ipaddress.ip_address(row["dst_ip"]).is_multicast
            and not row["dst_ip"].endswith(".255")
            and not HOUSEKEEPING_PORTS & {row["src_port"], row["dst_port"]}
            and int(row["payload_bytes_out"]) + int(row["payload_bytes_in"]) > 0
            and int(row["packets_out"]) + int(row["packets_in"]) >= 10
        )

    return list(filter(is_kept, read_csv(data / "apps/iscx2016/flows.csv.gz")))


def write_csv(path: Path, rows: Sequence[dict[str, str]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return path


if __name__ == "__main__":
    write_csv(Path(sys.argv[2]), paper_rows(Path(sys.argv[1])))
