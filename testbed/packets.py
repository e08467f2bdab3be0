"""Flows to replay: from captures or from lists of sizes, with the testbed's own addresses."""

import ipaddress
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab import MTU, run

TCP, UDP = 6, 17
MACS = (bytes.fromhex("02000000000a"), bytes.fromhex("02000000000b"))
NETWORKS = {4: ipaddress.ip_address("10.99.1.0"), 16: ipaddress.ip_address("fd99::")}
# Where the type of the payload stands, by link type: Ethernet, and Linux's cooked header.
TYPE_OFFSETS = {1: 12, 113: 14}
# Flows begin over this many seconds, and are cut at a length, so that a replay is soon over.
STARTS, LONGEST = 8, 20
# Lists give whole milliseconds. Packets that share one keep their order.
LEAST_GAP = 0.0003

End = tuple[str, int]
Key = tuple[int, frozenset[End]]


@dataclass
class Flow:
    key: Key
    first_sender: End
    label: str
    # Each with its seconds from the first, its side (0 for the first sender), and its IP packet.
    packets: list[tuple[float, int, bytes]] = field(default_factory=list)


class Addresses:
    """One address of the testbed for each host. A group's address stays as it is."""

    def __init__(self) -> None:
        self.known: dict[tuple[str, bytes], bytes] = {}

    def of(self, place: str, address: bytes) -> bytes:
        if ipaddress.ip_address(address).is_multicast or address[3:] == b"\xff":
            return address
        # Never one that ends in 255, which would pass for a broadcast.
        number = len(self.known) // 255 * 256 + len(self.known) % 255
        return self.known.setdefault((place, address), (NETWORKS[len(address)] + number).packed)


def with_checksum(packet: bytes) -> bytes:
    if packet[0] >> 4 == 6:
        return packet
    header = packet[:10] + packet[12 : (packet[0] & 15) * 4]
    total = int.from_bytes(header) % 0xFFFF or 0xFFFF
    return packet[:10] + (0xFFFF - total).to_bytes(2) + packet[12:]


def ip_packets(capture: Path, scratch: Path) -> Iterator[tuple[float, bytes]]:
    run("editcap", "-F", "pcap", capture, scratch)
    data, at = scratch.read_bytes(), 24
    type_offset = TYPE_OFFSETS[struct.unpack_from("=I", data, 20)[0]]
    while at < len(data):
        seconds, micros, stored, length = struct.unpack_from("=4I", data, at)
        rest = data[at + 16 : at + 16 + stored].ljust(length, b"\0")[type_offset:]
        at += 16 + stored
        while rest[:2] == b"\x81\x00":
            rest = rest[4:]
        if rest[:2] in (b"\x08\x00", b"\x86\xdd") and 28 <= len(rest) - 2 <= MTU:
            yield seconds + micros / 1e6, rest[2:]


def read_flows(capture: Path, label: str, addresses: Addresses, scratch: Path) -> list[Flow]:
    """Those of TCP and UDP, without their fragments."""
    flows: dict[Key, tuple[float, Flow]] = {}
    for time, packet in ip_packets(capture, scratch):
        if packet[0] >> 4 == 4:
            proto, at, width, ports = packet[9], 12, 4, (packet[0] & 15) * 4
            if int.from_bytes(packet[6:8]) & 0x3FFF:
                continue
        else:
            proto, at, width, ports = packet[6], 8, 16, 40
        if proto not in (TCP, UDP):
            continue
        hosts = [addresses.of(str(capture), packet[it : it + width]) for it in (at, at + width)]
        sender, receiver = ends(hosts, struct.unpack_from("!2H", packet, ports))
        key = (proto, frozenset([sender, receiver]))
        start, flow = flows.setdefault(key, (time, Flow(key, sender, label)))
        packet = with_checksum(packet[:at] + b"".join(hosts) + packet[at + 2 * width :])
        if 0 <= time - start <= LONGEST:
            flow.packets.append((time - start, int(sender != flow.first_sender), packet))
    return [flow for _, flow in flows.values()]


def ends(hosts: Sequence[bytes], ports: Sequence[int]) -> list[End]:
    return [(str(ipaddress.ip_address(it)), port) for it, port in zip(hosts, ports, strict=True)]


def build_flow(
    proto: int,
    hosts: Sequence[bytes],
    ports: Sequence[int],
    payloads: Iterable[tuple[int, float]],
    label: str,
) -> Flow:
    """Each payload has its size, negative for a reply, and the seconds since the one before."""
    both = ends(hosts, ports)
    flow, time = Flow((proto, frozenset(both)), both[0], label), 0.0
    for size, gap in payloads:
        time += max(gap, LEAST_GAP) if flow.packets else 0
        side, payload = int(size < 0), bytes(min(abs(size), MTU - 52))
        transport = struct.pack("!2H", ports[side], ports[1 - side])
        if proto == TCP:
            # An acknowledgement, in a header as long as one with timestamps.
            transport += struct.pack("!2I2B3H", 1, 1, 8 << 4, 0x18, 500, 0, 0) + b"\1" * 12
        else:
            transport += struct.pack("!2H", 8 + len(payload), 0)
        header = struct.pack("!2B3H2BH", 0x45, 0, 20 + len(transport + payload), 0, 0, 64, proto, 0)
        packet = header + hosts[side] + hosts[1 - side] + transport + payload
        if time <= LONGEST:
            flow.packets.append((time, side, with_checksum(packet)))
    return flow


def write(
    path: Path, flows: Sequence[Flow], sides: Sequence[int] = (0, 1), starts: float = STARTS
) -> Path:
    timed = [
        (starts * place / len(flows) + time, side, packet)
        for place, flow in enumerate(flows)
        for time, side, packet in flow.packets
        if side in sides
    ]
    parts = [struct.pack("=I2H4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)]
    for time, side, packet in sorted(timed, key=lambda it: it[0]):
        kind = b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"
        frame = MACS[1 - side] + MACS[side] + kind + packet
        seconds, micros = divmod(round(time * 1e6), 1_000_000)
        parts += [struct.pack("=4I", 1_700_000_000 + seconds, micros, *[len(frame)] * 2), frame]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(parts))
    return path
