#!/usr/bin/env python3
"""Tries `flowsift sdn` on Open vSwitch, in network namespaces of its own. It needs root, and
Debian's iproute2, openvswitch-switch, tcpreplay, ethtool, openssl and wireshark-common.

It runs all checks unless some are named. With FLOWSIFT_DATA, they include replays of public data.
"""

import argparse
import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import hosts
import replays
from checks import CHECKS, SERVER
from lab import Failure, Lab, stop_on_signal, wait_for
from packets import Addresses, read_flows

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ("ip", "ovs-vswitchd", "tcpreplay", "ethtool", "openssl", "editcap")
Check = Callable[[Lab], str]


def public_replays(seed: int) -> dict[str, Check]:
    if "FLOWSIFT_DATA" not in os.environ:
        return {}
    data = Path(os.environ["FLOWSIFT_DATA"])
    return {
        "ndpi": lambda lab: replays.ndpi(lab, data, "auto", seed).check(points=1),
        "iscx": lambda lab: replays.iscx(lab, data, "auto", seed).check(points=1),
        "iscx_mlp": lambda lab: replays.iscx(lab, data, "mlp", seed).check(points=1),
    }


def own_replay(model: Path, captures: list[Path], lab: Lab) -> str:
    addresses, scratch = Addresses(), lab.folder / "read.pcap"
    flows = [
        it for path in captures for it in read_flows(path, path.parent.name, addresses, scratch)
    ]
    return str(replays.replay(lab, model, flows))


def passes(name: str, check: Check, lab: Lab) -> bool:
    try:
        print(f"ok      {name}: {check(lab)}", flush=True)
    except Failure as failure:
        print(f"FAILED  {name}: {failure}", flush=True)
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*")
    parser.add_argument("--program", type=Path, default=ROOT / "target/release/flowsift")
    parser.add_argument("--seed", type=int, default=0, help="which flows are trained on")
    parser.add_argument("--keep", action="store_true", help="keep the logs and the captures")
    parser.add_argument(
        "--replay",
        nargs="+",
        type=Path,
        metavar=("MODEL", "CAPTURE"),
        help="only replay these captures, each in a folder that is named for its application",
    )
    arguments = parser.parse_args()
    checks = {check.__name__: check for check in CHECKS} | public_replays(arguments.seed)
    if unknown := set(arguments.checks) - checks.keys():
        parser.error(f"there is no check {', '.join(unknown)}; they are {', '.join(checks)}")
    checks = {name: checks[name] for name in arguments.checks or checks}
    if arguments.replay:
        model, *captures = (path.resolve() for path in arguments.replay)
        checks = {"replay": functools.partial(own_replay, model, captures)}
    if missing := [tool for tool in (*TOOLS, arguments.program) if not shutil.which(tool)]:
        parser.error(f"cannot find {', '.join(map(str, missing))}; see --help")
    if os.geteuid() != 0:
        parser.error("network namespaces need root")

    stop_on_signal()
    lab = Lab(arguments.program.resolve(), Path(tempfile.mkdtemp(prefix="flowsift-testbed-")))
    served, server = lab.folder / "server.log", (sys.executable, hosts.__file__, "serve", SERVER)
    try:
        with lab.started(), lab.process("h2", *server, output=served):
            wait_for("the server", served.read_text)
            lab.connect()
            results = [passes(name, check, lab) for name, check in checks.items()]
    except Failure as failure:
        sys.exit(f"the testbed did not start: {failure}")
    finally:
        if arguments.keep:
            print(f"The files are in {lab.folder}.")
        else:
            shutil.rmtree(lab.folder)
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
