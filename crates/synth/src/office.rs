//! Everyday traffic of twelve workstations and their servers.

use std::net::{IpAddr, SocketAddr};

use crate::message::{Answer, dns_query};
use crate::packet::{Frame, Payload};
use crate::scene::{FILE_SERVER, PRINTER, ROUTER, Scene, Site, WEB_SERVER};
use crate::tcp::Port;

/// Fills the first `seconds` of the scene. At a `pace` of 1, each person does something about
/// every two and a half minutes.
pub fn play(s: &mut Scene, seconds: f64, pace: f64) {
    let sites: Vec<Site> = (0..80).map(|_| s.site()).collect();
    let time_server = s.outside();
    for host in s.workstations() {
        let period = s.dice.real(90.0, 240.0) / pace;
        throughout(s, seconds, period, 0.98, |s| work(s, host, &sites));
        throughout(s, seconds, 1024.0, 0.002, |s| s.ntp(host, time_server));
        throughout(s, seconds, 1800.0, 0.001, |s| renew_lease(s, host));
        throughout(s, seconds, 600.0 / pace, 0.5, |s| look_for_printer(s, host));
    }
}

fn throughout(s: &mut Scene, seconds: f64, period: f64, jitter: f64, action: impl Fn(&mut Scene)) {
    s.now = s.dice.real(0.0, period);
    while s.now < seconds {
        s.every([()], period, jitter, |s, ()| action(s));
    }
}

fn work(s: &mut Scene, host: IpAddr, sites: &[Site]) {
    match s.dice.int(1..=100) {
        1..=70 => load_page(s, host, sites),
        71..=82 => use_file_share(s, host),
        83..=89 => s.connect(host, s.local(WEB_SERVER), 80).browse(500_000),
        90..=91 => {
            let attachment = s.dice.heavy_tailed(30_000, 4_000_000);
            s.https(host, &sites[0]).ask(attachment, 400..=900).close();
        }
        92..=93 => s.connect(host, s.local(PRINTER), 9100).up(20_000..=300_000).close(),
        94..=96 => s.lookup(host, "wpad.office.test", Answer::NoSuchName),
        97..=98 => s.knock(host, s.local(WEB_SERVER), 8080, Port::Closed),
        _ => {
            let site = s.dice.pick(sites);
            s.resolve(host, &site);
            s.unanswered(host, site.ip, 443, 3);
        }
    }
}

fn load_page(s: &mut Scene, host: IpAddr, sites: &[Site]) {
    let servers = s.dice.heavy_tailed(1, 12);
    s.every(0..servers, 0.2, 0.9, |s, _| {
        // A few sites are popular, and most are rare.
        let rank = s.dice.heavy_tailed(5, 4 + sites.len() as u32).saturating_sub(5);
        s.https(host, &sites[rank as usize]).browse(8_000_000);
    });
}

fn use_file_share(s: &mut Scene, host: IpAddr) {
    let (file, saving) = (s.dice.heavy_tailed(8000, 20_000_000), s.dice.chance(0.3));
    let (up, down) = if saving { (file, 84) } else { (117, file) };
    let mut smb = s.smb(host, s.local(FILE_SERVER));
    smb.ask(200..=400, 300..=3000).ask(up, down).wait(5.0, 40.0).close();
}

fn renew_lease(s: &mut Scene, host: IpAddr) {
    s.udp_ask(SocketAddr::new(host, 68), SocketAddr::new(s.local(ROUTER), 67), 300, 300);
}

fn look_for_printer(s: &mut Scene, host: IpAddr) {
    let query = dns_query(0, "printer.local", Answer::Address(s.local(PRINTER)));
    let mdns = SocketAddr::from(([224, 0, 0, 251], 5353));
    s.emit(Frame::udp(SocketAddr::new(host, 5353), mdns, Payload::Whole(&query)));
}
