//! A growing log, or the logs in a folder.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use flowsift_ingest::live::{Parcel, Role};

use super::Reading;
use super::rotation::{Followed, LogPosition};
use crate::Error;
use crate::metrics::Metric;
use crate::state::Bookmark;
use crate::status::{Concern, Status};

const NAP: Duration = Duration::from_millis(100);
/// In a folder: the logs that list flows, and those that name their servers.
const OF_FLOWS: [&str; 3] = ["conn.log", "conn.json", "eve.json"];
const OF_NAMES: [&str; 6] = ["dns.log", "ssl.log", "quic.log", "dns.json", "ssl.json", "quic.json"];

pub fn open(path: &Path, positions: &[LogPosition], status: &Status) -> Result<Reading, Error> {
    let name = path.display().to_string();
    let unreadable = |cause| Error::Read(name.clone(), cause);
    // Links are not resolved, since Zeek's `current` is one.
    let path = std::path::absolute(path).map_err(unreadable)?;
    let in_folder = |names: &[&str], role| {
        names.iter().map(|name| Followed::new(path.join(name), role, positions)).collect()
    };
    let is_folder = is_folder(&path).map_err(unreadable)?;
    let (mut flows, mut names): (Vec<_>, Vec<_>) = match is_folder {
        true => (in_folder(&OF_FLOWS, Role::Mixed), in_folder(&OF_NAMES, Role::Aside)),
        false => (vec![Followed::new(path.clone(), Role::Alone, positions)], Vec::new()),
    };
    let missing = match is_folder {
        true => format!("{name} has no conn.log or eve.json; one is waited for"),
        false => format!("{name} is not there; it is waited for"),
    };
    let folder = if is_folder { path.clone() } else { path.with_file_name("") };
    status.add(Metric::Dropped, "bad rows", 0);
    status.say(format!("Following {name}."));

    Ok(Box::new(move |inbox, status| {
        let mut has_begun = false;
        while !status.is_stopping() {
            let (mut parcel, mut has_read) = (Parcel::default(), false);
            for log in &mut flows {
                has_read |= log.read(&mut parcel, status)?;
            }
            // Names go ahead of the flows that they are for, but not far.
            let reached = flows.iter().filter_map(Followed::reached).max().filter(|_| has_read);
            for log in &mut names {
                while reached.is_none_or(|reached| log.reached() < Some(reached))
                    && log.read(&mut parcel, status)?
                {
                    has_read = true;
                    if reached.is_none() || parcel.bytes() > 16 << 20 {
                        break;
                    }
                }
            }

            // Zeek makes a log only with its first row, so after a rotation there may be none.
            has_begun = folder.is_dir() && (has_begun || flows.iter().any(Followed::was_found));
            let fault = flows.iter().chain(&names).find_map(|log| log.fault.clone());
            status.set_trouble(Concern::Source, fault.or((!has_begun).then(|| missing.clone())));
            if has_read {
                let logs = flows.iter().chain(&names).filter_map(Followed::position).collect();
                inbox.fill(|load| {
                    load.parcel.append(parcel);
                    load.bookmark = Some(Bookmark { logs, ..Bookmark::default() });
                });
            } else {
                std::thread::sleep(NAP);
            }
        }
        Ok(())
    }))
}

/// Fails unless it is a folder, a file that can be read, or a file that may yet come.
fn is_folder(path: &Path) -> io::Result<bool> {
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => Ok(true),
        Ok(metadata) if metadata.is_file() => std::fs::File::open(path).map(|_| false),
        Ok(_) => Err(io::Error::other("it is no plain file; pipe it to `flowsift watch -`")),
        Err(error)
            if error.kind() == ErrorKind::NotFound && path.parent().is_some_and(Path::is_dir) =>
        {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}
