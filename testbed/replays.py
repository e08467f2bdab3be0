"""Replays flows through the switches, and holds the controller's names against those of `predict`."""

import ipaddress
import json
import random
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iscx_table import paper_rows, read_csv, write_csv
from lab import Lab, expect, run
from packets import TCP, UDP, Addresses, Flow, Key, build_flow, read_flows, write


@dataclass
class Outcome:
    flows: int
    lost: int
    # Sent, and counted by the controller.
    packets: tuple[int, int]
    # The others are of the flows that are not background.
    judged: int
    agreement: float
    offline: float
    online: float

    def __str__(self) -> str:
        return (
            f"{self.flows} flows, {self.lost} lost; {self.packets[1]} packets counted of "
            f"{self.packets[0]}; of {self.judged} that are not background, {self.agreement:.1%} "
            f"named alike, {self.offline:.1%} right offline and {self.online:.1%} online"
        )

    def check(self, points: float) -> str:
        expect(self.lost == 0 and abs(self.online - self.offline) * 100 <= points, str(self))
        expect(abs(self.packets[1] / self.packets[0] - 1) < 0.02, str(self))
        return str(self)


def first_records(records: Iterable[dict[str, Any]]) -> dict[Key, dict[str, Any]]:
    def key(it: dict[str, Any]) -> Key:
        both = [(it["src_ip"], it["src_port"]), (it["dst_ip"], it["dst_port"])]
        return it["proto"], frozenset(both)

    return {key(it): it for it in sorted(records, key=lambda it: it["start"], reverse=True)}


def replay(lab: Lab, model: Path, flows: Sequence[Flow]) -> Outcome:
    whole = write(lab.folder / "replayed.pcap", flows)
    predicted = run(lab.program, "predict", model, whole, "--format", "jsonl")
    offline = first_records(map(json.loads, predicted.splitlines()))
    left, right = (write(lab.folder / f"side-{side}.pcap", flows, [side]) for side in (0, 1))
    with lab.controller("--model", model) as controller:
        lab.replay(left, right)
        time.sleep(1.5)
        controller.stop()
    records = controller.events("flow")
    online = first_records(records)

    judged = [flow for flow in flows if offline.get(flow.key, {}).get("score")]
    labels = [flow.label for flow in judged]
    of_file = [offline[flow.key]["prediction"] for flow in judged]
    of_switch = [online.get(flow.key, {}).get("application") for flow in judged]

    def alike(ones: Sequence[str], others: Sequence[str | None]) -> float:
        return sum(a == b for a, b in zip(ones, others, strict=True)) / max(len(judged), 1)

    return Outcome(
        flows=len(offline),
        lost=len(offline.keys() - online.keys()),
        packets=(
            sum(len(flow.packets) for flow in flows),
            sum(record["packets_out"] + record["packets_in"] for record in records),
        ),
        judged=len(judged),
        agreement=alike(of_file, of_switch),
        offline=alike(labels, of_file),
        online=alike(labels, of_switch),
    )


def iscx(lab: Lab, data: Path, method: str, seed: int) -> Outcome:
    """Trains on half of the table, and replays packets that are rebuilt from the other half."""
    rows = [row for row in paper_rows(data) if int(row["proto"]) in (TCP, UDP)]
    random.Random(seed).shuffle(rows)
    addresses, flows = Addresses(), {}
    for place, row in enumerate(rows):
        hosts = [
            addresses.of("", ipaddress.ip_address(row[it]).packed) for it in ("src_ip", "dst_ip")
        ]
        row["src_ip"], row["dst_ip"] = (str(ipaddress.ip_address(host)) for host in hosts)
        sizes = [int(size) for size in row["pkt_payload_sizes"].split()]
        sizes = sizes if int(row["packets_in"]) else [abs(size) for size in sizes]
        gaps = [int(gap) / 1000 for gap in row["pkt_gaps_ms"].split()]
        ports = [int(row["src_port"]), int(row["dst_port"])]
        if place % 2:
            payloads = zip(sizes, gaps, strict=True)
            flow = build_flow(int(row["proto"]), hosts, ports, payloads, row["label"])
            # Both ends of a call were recorded, so a flow may be there twice.
            flows[flow.key] = flow
    model, table = lab.folder / "iscx.model", write_csv(lab.folder / "iscx.csv", rows[::2])
    run(lab.program, "train", table, "--method", method, "-o", model)
    return replay(lab, model, list(flows.values()))


def ndpi(lab: Lab, data: Path, method: str, seed: int) -> Outcome:
    """Trains on a folder of captures for each application, and replays their other flows."""
    folder, addresses = data / "apps/ndpi", Addresses()
    labels = {row["file"]: row["capture_app"] for row in read_csv(folder / "labels.csv.gz")}
    flows = [
        flow
        for name, label in sorted(labels.items())
        if label != "mixed"
        for flow in read_flows(folder / f"{name}.gz", label, addresses, lab.folder / "read.pcap")
    ]
    sizes = Counter(flow.label for flow in flows)
    flows = [flow for flow in flows if sizes[flow.label] >= 20]
    random.Random(seed).shuffle(flows)
    for label in {flow.label for flow in flows}:
        own = [flow for flow in flows[::2] if flow.label == label]
        write(lab.folder / "ndpi" / label / "training.pcap", own)
    model = lab.folder / "ndpi.model"
    run(
        lab.program,
        "train",
        lab.folder / "ndpi",
        "--label-folders",
        "--method",
        method,
        "-o",
        model,
    )
    return replay(lab, model, flows[1::2])
