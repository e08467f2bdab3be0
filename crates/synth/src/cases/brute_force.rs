//! Password guessing, in the manner of Hydra. Counts are of connections.

use std::net::IpAddr;

use crate::scene::{FILE_SERVER, Parties, Scene, WEB_SERVER};

/// The server takes a few seconds to refuse each password. Padding hides most of its length.
pub fn guess_ssh(
    s: &mut Scene,
    src: IpAddr,
    dst: IpAddr,
    port: u16,
    count: u32,
    gap: f64,
) -> Parties {
    let most_guesses = s.dice.pick(&[1, 3, 6]);
    s.every(0..count, gap, 0.4, |s, _| {
        let mut ssh = s.ssh(src, dst, port);
        for _ in 0..ssh.scene.dice.int(most_guesses / 2 + 1..=most_guesses) {
            let password = ssh.scene.dice.pick(&[84, 84, 100]);
            ssh.up(password).wait(1.7, 3.5).down(52);
        }
        ssh.close();
    });
    (Some(src), Some(dst))
}

fn ssh_run(s: &mut Scene, port: u16, counts: [u32; 3], gaps: [f64; 3]) -> Parties {
    let (src, count) = (s.intruder(), s.about(counts));
    guess_ssh(s, src, s.local(WEB_SERVER), port, count, s.level(gaps))
}

pub fn ssh(s: &mut Scene) -> Parties {
    ssh_run(s, 22, [600, 80, 15], [0.4, 3.0, 10.0])
}

pub fn ssh_odd_port(s: &mut Scene) -> Parties {
    let port = s.dice.pick(&[902, 2022, 2222, 10_022, 22_022]);
    ssh_run(s, port, [600, 80, 20], [0.4, 3.0, 10.0])
}

/// Paced to stay under a lock-out rule.
pub fn ssh_slow(s: &mut Scene) -> Parties {
    ssh_run(s, 22, [120, 50, 24], [45.0, 130.0, 300.0])
}

/// The last guess works, and the intruder looks around.
pub fn ssh_break_in(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([300, 60, 15]), s.level([0.5, 3.0, 10.0]));
    let (src, dst, commands) = (s.intruder(), s.local(WEB_SERVER), s.about([40, 20, 8]));
    let parties = guess_ssh(s, src, dst, 22, count, gap);
    s.ssh(src, dst, 22).log_in().type_commands(commands).close();
    parties
}

pub fn ftp(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([600, 80, 15]), s.level([0.5, 3.0, 12.0]));
    let (src, dst, guesses) = (s.intruder(), s.local(FILE_SERVER), s.dice.pick(&[1, 3]));
    s.every(0..count, gap, 0.4, |s, _| {
        let mut ftp = s.connect(src, dst, 21);
        ftp.down(20);
        for _ in 0..guesses {
            ftp.ask(12, 34).up(11..=20).wait(2.5, 3.5).down(22);
        }
        ftp.close();
    });
    (Some(src), Some(dst))
}

/// Negotiation, TLS, and an NTLM exchange that fails, after which the client resets.
pub fn rdp(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([1000, 100, 20]), s.level([0.3, 3.0, 15.0]));
    let (src, dst) = (s.intruder(), s.local(FILE_SERVER));
    s.every(0..count, gap, 0.4, |s, _| {
        let mut rdp = s.connect(src, dst, 3389);
        rdp.ask(43..=51, 19).ask(173, 1195).ask(182, 51).ask(86, 280);
        rdp.up(620..=660).wait(0.02, 0.2).down(44).reset();
    });
    (Some(src), Some(dst))
}

/// Each POST differs by its password, and gets the same page back.
pub fn web_form(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([2000, 300, 60]), s.level([0.15, 0.7, 2.0]));
    let (src, dst) = (s.intruder(), s.local(WEB_SERVER));
    let (post, page) = (s.dice.int(250..=600), s.dice.int(1500..=7000));
    s.every(0..count, gap, 0.4, |s, _| {
        s.connect(src, dst, 80).up(post..=post + 12).wait(0.08, 0.25).down(page).close();
    });
    (Some(src), Some(dst))
}

/// A few passwords on each of many hosts, none of which works.
pub fn spray(s: &mut Scene) -> Parties {
    let (hosts, count, src) = (s.level([40, 12, 4]), s.about([30, 16, 12]), s.workstation());
    s.every(0..hosts, 20.0, 0.5, |s, index| {
        guess_ssh(s, src, s.local(20 + index), 22, count, 5.0);
    });
    (Some(src), None)
}
