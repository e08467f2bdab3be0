"""A learning switch on os-ken that installs one entry for each TCP flow. Usage: PORT"""

import importlib
import sys
from typing import Any

# It has no type annotations, and is imported by name so that the linters need not have it.
cfg, app_manager, events, handler = (
    importlib.import_module(f"os_ken.{name}")
    for name in ("cfg", "base.app_manager", "controller.ofp_event", "controller.handler")
)
packet, ethernet, ipv4, tcp = (
    importlib.import_module(f"os_ken.lib.packet.{name}")
    for name in ("packet", "ethernet", "ipv4", "tcp")
)


class Switch(app_manager.OSKenApp):  # type: ignore[misc, name-defined]
    OFP_VERSIONS = (4,)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.ports: dict[tuple[int, str], int] = {}

    @handler.set_ev_cls(events.EventOFPPacketIn, handler.MAIN_DISPATCHER)  # type: ignore[untyped-decorator]
    def packet_in(self, event: Any) -> None:
        message = event.msg
        switch, in_port = message.datapath, message.match["in_port"]
        make, constants = switch.ofproto_parser, switch.ofproto
        frame = packet.Packet(message.data)
        link, ip, segment = map(frame.get_protocol, (ethernet.ethernet, ipv4.ipv4, tcp.tcp))
        self.ports[switch.id, link.src] = in_port
        actions = [
            make.OFPActionOutput(self.ports.get((switch.id, link.dst), constants.OFPP_FLOOD))
        ]
        if segment:
            match = make.OFPMatch(
                in_port=in_port,
                eth_dst=link.dst,
                eth_type=link.ethertype,
                ipv4_src=ip.src,
                ipv4_dst=ip.dst,
                ip_proto=ip.proto,
                tcp_src=segment.src_port,
                tcp_dst=segment.dst_port,
            )
            steps = [make.OFPInstructionActions(constants.OFPIT_APPLY_ACTIONS, actions)]
            switch.send_msg(
                make.OFPFlowMod(switch, idle_timeout=10, match=match, instructions=steps)
            )
        switch.send_msg(
            make.OFPPacketOut(switch, message.buffer_id, in_port, actions, message.data)
        )


if __name__ == "__main__":
    importlib.import_module("os_ken.controller.controller")
    cfg.CONF(["--ofp-listen-host", "127.0.0.1", "--ofp-tcp-listen-port", sys.argv[1]])
    app_manager.AppManager.run_apps(["os_ken_switch", "os_ken.controller.ofp_handler"])
