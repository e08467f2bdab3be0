//! One workstation logs in to others, which nobody in the office otherwise does.

use std::net::IpAddr;

use crate::scene::{Parties, Scene};

fn spread(s: &mut Scene, mut visit: impl FnMut(&mut Scene, IpAddr, IpAddr)) -> Parties {
    let (count, gap) = (s.level([11, 7, 4]), s.level([10.0, 90.0, 400.0]));
    let hosts = s.workstations();
    s.every(&hosts[1..=count], gap, 0.7, |s, &dst| visit(s, hosts[0], dst));
    (Some(hosts[0]), None)
}

/// A service copied over SMB and started by RPC as PsExec does, a WinRM shell, or a desktop.
pub fn windows(s: &mut Scene) -> Parties {
    let tool_bytes = s.dice.int(60_000..=400_000);
    spread(s, |s, src, dst| match s.dice.int(1..=4) {
        1 | 2 => {
            s.meanwhile(|s| s.connect(src, dst, 135).ask(160, 108).ask(168, 172).close());
            let mut smb = s.smb(src, dst);
            smb.ask(tool_bytes, 84).ask(400..=900, 200..=500).wait(1.0, 8.0);
            smb.ask(200..=600, 500..=9000).close();
        }
        3 => {
            let mut winrm = s.connect(src, dst, 5985);
            for _ in 0..winrm.scene.dice.int(4..=12) {
                winrm.ask(1800..=9000, 900..=5000).wait(0.1, 3.0);
            }
            winrm.close();
        }
        _ => {
            let mut rdp = s.connect(src, dst, 3389);
            rdp.ask(47, 19).ask(173, 1195).ask(2600, 1800);
            for _ in 0..rdp.scene.dice.int(30..=90) {
                rdp.ask(60..=300, 200..=30_000).wait(0.1, 2.0);
            }
            rdp.reset();
        }
    })
}

/// With a stolen key: a few commands, and a tool left behind.
pub fn ssh(s: &mut Scene) -> Parties {
    let tool_bytes = s.dice.int(20_000..=900_000);
    spread(s, |s, src, dst| {
        let commands = s.dice.int(2..=6);
        s.ssh(src, dst, 22).log_in().type_commands(commands).ask(tool_bytes, 72).close();
    })
}

/// Each host is used to reach the next.
pub fn pivot(s: &mut Scene) -> Parties {
    let (hops, gap, hosts) = (s.level([8, 5, 3]), s.level([30.0, 200.0, 900.0]), s.workstations());
    s.every(hosts[..=hops].windows(2), gap, 0.3, |s, hop| {
        s.ssh(hop[0], hop[1], 22).log_in().type_commands(5).close();
    });
    (Some(hosts[0]), None)
}
