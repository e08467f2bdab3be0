//! A growing log, or the logs in a folder.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use flowsift_ingest::live::Parcel;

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
    let follow = |path, is_alone| Followed::new(path, is_alone, positions);
    let in_folder =
        |names: &[&str]| names.iter().map(|name| follow(path.join(name), false)).collect();
    let (mut flows, mut names): (Vec<_>, Vec<_>) = match path.metadata() {
        Ok(metadata) if metadata.is_dir() => (in_folder(&OF_FLOWS), in_folder(&OF_NAMES)),
        Ok(metadata) if metadata.is_file() => std::fs::File::open(&path)
            .map(|_| (vec![follow(path.clone(), true)], Vec::new()))
            .map_err(unreadable)?,
        Ok(_) => {
            return Err(unreadable(std::io::Error::other(
                "it is no plain file; pipe it to `flowsift watch -`",
            )));
        }
        Err(error)
            if error.kind() == ErrorKind::NotFound && path.parent().is_some_and(Path::is_dir) =>
        {
            (vec![follow(path.clone(), true)], Vec::new())
        }
        Err(error) => return Err(unreadable(error)),
    };
    let missing = match names.is_empty() {
        true => format!("{name} is not there; it is waited for"),
        false => format!("{name} has no conn.log or eve.json; one is waited for"),
    };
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
            has_begun |= flows.iter().any(Followed::is_open);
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
