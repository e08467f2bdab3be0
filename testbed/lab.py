"""Two Open vSwitch bridges and their hosts, in network namespaces with no link to the outside.

h1 ---1+-----+9-------9+-----+1--- h2
       | br1 |         | br2 |
left --2+-----+         +-----+2-- right      (both in the namespace `replay`)
"""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BRIDGES = ("br1", "br2")
ADDRESSES = {"h1": "10.99.0.1", "h2": "10.99.0.2"}
# Captures taken with offloading have frames far longer than the wire's.
MTU = 16_000
CONTROLLER = "127.0.0.1:6653"


class Failure(Exception):
    pass


def expect(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def run(*command: object, env: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, env=env, capture_output=True, text=True, check=False, timeout=300)
    expect(done.returncode == 0, f"{' '.join(words)}: {done.stderr.strip()}")
    return done.stdout


def wait_for(what: str, condition: Callable[[], object], seconds: float = 20) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        expect(time.monotonic() < deadline, f"waited in vain for {what}")
        time.sleep(0.1)


@dataclass
class Controller:
    process: subprocess.Popen[bytes]
    output: Path
    log: Path

    def events(self, kind: str) -> list[dict[str, Any]]:
        whole_lines = self.output.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, whole_lines) if event["event"] == kind]

    def stop(self) -> None:
        self.process.terminate()
        expect(self.process.wait(20) == 0, self.log.read_text())


class Lab:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.prefix = f"flowsift-{os.getpid()}-"
        places = ("OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR")
        self.env = {**os.environ, **dict.fromkeys(places, str(folder))}
        self.runs = 0

    def inside(self, namespace: str) -> list[str]:
        return ["ip", "netns", "exec", self.prefix + namespace]

    def on(self, namespace: str, *command: object) -> str:
        return run(*self.inside(namespace), *command, env=self.env)

    def vsctl(self, command: str) -> str:
        return self.on("switch", "ovs-vsctl", *command.split())

    def ofctl(self, *arguments: str) -> str:
        return self.on("switch", "ovs-ofctl", "-O", "OpenFlow13", *arguments)

    @contextlib.contextmanager
    def process(
        self, namespace: str, *command: object, output: Path, log: Path | None = None
    ) -> Iterator[subprocess.Popen[bytes]]:
        words = [*self.inside(namespace), *map(str, command)]
        with output.open("ab") as out, (log or output).open("ab") as err:
            process = subprocess.Popen(words, env=self.env, stdout=out, stderr=err)
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for namespace in ("switch", "replay", *ADDRESSES):
                run("ip", "netns", "add", self.prefix + namespace)
                stack.callback(run, "ip", "netns", "delete", self.prefix + namespace)
                self.on(namespace, "ip", "link", "set", "lo", "up")
            database, socket = self.folder / "conf.db", self.folder / "db.sock"
            log = self.folder / "ovs.log"
            run("ovsdb-tool", "create", database)
            server = ("ovsdb-server", database, f"--remote=punix:{socket}")
            stack.enter_context(self.process("switch", *server, output=log))
            wait_for("the database", socket.exists)
            # Counters are refreshed every 500 ms otherwise, which blurs a flow's seconds.
            self.vsctl("--no-wait init -- set Open_vSwitch . other_config:max-revalidator=100")
            switch = ("ovs-vswitchd", "--disable-system", "--pidfile")
            stack.enter_context(self.process("switch", *switch, output=log))
            self.wire()
            yield

    def wire(self) -> None:
        for bridge, other, host, side in zip(
            BRIDGES, reversed(BRIDGES), ADDRESSES, ("left", "right"), strict=True
        ):
            self.vsctl(
                f"add-br {bridge} -- set bridge {bridge} datapath_type=netdev fail_mode=secure "
                "protocols=OpenFlow13 other-config:disable-in-band=true "
                f"-- add-port {bridge} to-{other} -- set interface to-{other} type=patch "
                f"options:peer=to-{bridge} ofport_request=9"
            )
            self.plug(bridge, 1, host, "eth0", 1500)
            self.plug(bridge, 2, "replay", side, MTU)
            self.on(host, "ip", "address", "add", f"{ADDRESSES[host]}/24", "dev", "eth0")
            # The userspace datapath does not fill in checksums.
            self.on(host, "ethtool", "-K", "eth0", "tx", "off")

    def plug(self, bridge: str, port: int, namespace: str, interface: str, mtu: int) -> None:
        own, peer = f"{bridge}-{port}", f"peer name {interface} netns {self.prefix}{namespace}"
        self.on("switch", *f"ip link add {own} type veth {peer}".split())
        for place, name in (("switch", own), (namespace, interface)):
            self.on(place, *f"ip link set {name} mtu {mtu} addrgenmode none up".split())
        self.vsctl(f"add-port {bridge} {own} -- set interface {own} ofport_request={port}")

    def connect(self, scheme: str = "tcp") -> None:
        for bridge in BRIDGES:
            self.vsctl(
                f"set-controller {bridge} {scheme}:{CONTROLLER} "
                f"-- set controller {bridge} max_backoff=1000"
            )

    def reconnect(self) -> None:
        self.on("switch", "ovs-appctl", "bridge/reconnect")

    @contextlib.contextmanager
    def controller(self, *options: object) -> Iterator[Controller]:
        """Once both switches have come to it."""
        self.runs += 1
        output, log = (self.folder / f"controller-{self.runs}.{end}" for end in ("jsonl", "log"))
        command = (self.program, "sdn", "--format", "json", *options)
        with self.process("switch", *command, output=output, log=log) as process:

            def is_ready() -> bool:
                expect(process.poll() is None, log.read_text())
                return log.read_text().count(" connected from ") == len(BRIDGES)

            wait_for("the switches", is_ready)
            wait_for("entries", lambda: all("meter:" in self.entries(it) for it in BRIDGES))
            yield Controller(process, output, log)

    def entries(self, bridge: str) -> str:
        return self.ofctl("dump-flows", bridge)

    def replay(self, left: Path, right: Path) -> None:
        command = "tcpreplay --quiet --timer=nano --preload-pcap --dualfile -i left -I right"
        self.on("replay", *command.split(), left, right)


def stop_on_signal() -> None:
    """So that the namespaces are taken down, as they are after Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
