//! Standard input: a capture, or the lines of a log.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc;

use flowsift_flow::Decoder;
use flowsift_ingest::live::{LogLines, Parcel, Piped, PipedCapture, Role};

use super::{Reading, count_packets, finish_packets};
use crate::inbox::Inbox;
use crate::status::Status;
use crate::{Error, spawn};

const NAME: &str = "standard input";
/// What a pipe holds.
const READ_BYTES: usize = 64 << 10;
const READS_AT_ONCE: usize = 64;

pub fn open(status: &Status) -> Reading {
    status.say(format!("Watching {NAME}."));
    Box::new(|inbox, status| match Piped::open()? {
        Piped::Capture(capture) => read_capture(*capture, inbox, status),
        Piped::Text(text) => read_log(text, inbox, status),
    })
}

fn unreadable(cause: io::Error) -> Error {
    Error::Read(NAME.into(), cause)
}

fn read_capture(mut capture: PipedCapture, inbox: &Inbox, status: &Status) -> Result<(), Error> {
    let mut decoder = Decoder::default();
    while !status.is_stopping() && capture.wait() {
        let read = inbox.fill(|load| {
            let before = decoder.counts().frames;
            let read = capture.read(|frame| decoder.push(frame, &mut load.batch), &mut load.parcel);
            load.frames += (decoder.counts().frames - before) as usize;
            load.time = Some(decoder.time());
            read
        });
        read.map_err(unreadable)?;
        count_packets(&decoder, status);
    }
    finish_packets(&mut decoder, inbox, status);
    Ok(())
}

/// Another thread reads ahead, so that all that has come is parsed at once.
fn read_log(
    mut text: impl Read + Send + 'static,
    inbox: &Inbox,
    status: &Status,
) -> Result<(), Error> {
    let (send, pieces) = mpsc::sync_channel(READS_AT_ONCE);
    spawn("pipe", move || {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            match text.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => {
                    let has_failed = read.is_err();
                    if send.send(read.map(|length| buffer[..length].to_vec())).is_err()
                        || has_failed
                    {
                        return;
                    }
                }
            }
        }
    })?;

    let mut log = LogLines::new(NAME.into(), Role::Mixed);
    let mut parse = |bytes: Option<&[u8]>| {
        let mut parcel = Parcel::default();
        match bytes {
            Some(bytes) => log.feed(bytes, &mut parcel),
            None => log.finish(&mut parcel),
        }
        .map(|()| inbox.fill(|load| load.parcel.append(parcel)))
    };
    let mut is_last = false;
    while !is_last {
        // What has been read ahead is still taken.
        is_last = status.is_stopping();
        let Ok(first) = pieces.recv() else { return Ok(parse(None)?) };
        let mut bytes = Vec::new();
        let mut at_hand = [first].into_iter().chain(pieces.try_iter().take(READS_AT_ONCE));
        let read = at_hand.try_for_each(|piece| piece.map(|piece| bytes.extend(piece)));
        parse(Some(&bytes))?;
        read.map_err(unreadable)?;
    }
    Ok(())
}
