//! A log that comes in pieces. Each run of whole lines is read as a small file, under the header
//! that came before it.

use std::io::Cursor;
use std::path::Path;

use flowsift_flow::Nanos;
use flowsift_table::{Container, Input, Reader};
use memchr::{memchr, memchr_iter, memrchr};
use serde::{Deserialize, Serialize};

use super::Parcel;
use crate::entry;
use crate::log::{Log, mapping};
use crate::schema::{Schema, Worth};
use crate::{Error, Intake, Options, Problem, Purpose, Unused, Warning};

const LONGEST_LINE: usize = 16 << 20;
const LONGEST_HEADER: usize = 1 << 16;

/// What is asked of a log's first rows.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It has to be one that lists flows.
    Alone,
    /// It may be several logs in one, and has to begin with one that is known.
    #[default]
    Mixed,
    /// It is beside the flows, which are read whatever it holds.
    Aside,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LogLines {
    name: String,
    role: Role,
    /// Zeek's latest directives, or the row of names.
    header: String,
    /// Those that have been read.
    lines: u64,
    /// The latest time in the last piece.
    pub reached: Option<Nanos>,
    #[serde(skip)]
    unfinished: Vec<u8>,
    #[serde(skip)]
    is_in_long_line: bool,
    #[serde(skip)]
    known: Option<(&'static Schema, Container)>,
    #[serde(skip)]
    was_known: bool,
}

fn count_lines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

impl LogLines {
    pub fn new(name: String, role: Role) -> Self {
        Self { name, role, ..Self::default() }
    }

    /// For the file that takes this one's place. Zeek writes no header to one that was only emptied.
    pub fn successor(&self) -> Self {
        let directives = Some(&self.header).filter(|header| header.starts_with('#'));
        Self {
            header: directives.cloned().unwrap_or_default(),
            was_known: self.was_known || self.lines > 0,
            ..Self::new(self.name.clone(), self.role)
        }
    }

    /// How many of the bytes so far wait for the end of their line.
    pub fn unread(&self) -> usize {
        self.unfinished.len()
    }

    /// Fails only if the text is of no use from its start.
    pub fn feed(&mut self, mut bytes: &[u8], parcel: &mut Parcel) -> Result<(), Error> {
        if self.is_in_long_line {
            let Some(end) = memchr(b'\n', bytes) else { return Ok(()) };
            (bytes, self.is_in_long_line) = (&bytes[end + 1..], false);
        }
        if self.unfinished.is_empty() {
            // A writer that does not append leaves a hole in a file that was emptied.
            bytes = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
            if self.lines == 0 && bytes.starts_with(b"{") {
                self.header.clear();
            }
        }
        let (whole, rest) = bytes.split_at(memrchr(b'\n', bytes).map_or(0, |end| end + 1));
        if !whole.is_empty() {
            let text =
                [self.header.as_bytes(), &std::mem::take(&mut self.unfinished), whole].concat();
            self.read(text, parcel)?;
        }
        self.unfinished.extend_from_slice(rest);
        if self.unfinished.len() > LONGEST_LINE {
            (self.unfinished, self.is_in_long_line) = (Vec::new(), true);
            self.pass_over(1, format!("it is longer than {} MB", LONGEST_LINE >> 20), parcel);
            self.lines += 1;
        }
        Ok(())
    }

    /// Reads a last line that has no end, or lines that end with carriage returns alone.
    pub fn finish(&mut self, parcel: &mut Parcel) -> Result<(), Error> {
        self.unfinished.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        if self.unfinished.is_empty() { Ok(()) } else { self.feed(b"\n", parcel) }
    }

    /// `text` is the header, and then whole lines.
    fn read(&mut self, text: Vec<u8>, parcel: &mut Parcel) -> Result<(), Error> {
        let fresh = &text[self.header.len()..];
        let (lines, above) = (count_lines(fresh), count_lines(self.header.as_bytes()));
        let is_row = |line: &&[u8]| !matches!(line.trim_ascii(), [] | [b'#', ..]);
        let rows = fresh.split(|&byte| byte == b'\n').filter(is_row);
        let has_rows = rows.clone().next().is_some();
        let top: Vec<_> = rows
            .take(8)
            .map(|row| String::from_utf8_lossy(&row[..row.len().min(LONGEST_HEADER)]).into_owned())
            .collect();
        self.note_directives(fresh);

        let outcome = if has_rows {
            self.read_rows(text, &top, self.lines.saturating_sub(above), parcel)
        } else {
            Ok(())
        };
        match outcome {
            Ok(()) => {}
            // Suricata may begin with events of its own.
            Err(problem)
                if self.was_known
                    || self.role == Role::Aside
                    || top.iter().any(|row| row.contains("\"event_type\"")) =>
            {
                self.pass_over(lines, problem.to_string(), parcel);
            }
            Err(problem) => return Err(Error { input: self.name.clone(), problem }),
        }
        self.lines += lines;
        Ok(())
    }

    fn read_rows(
        &mut self,
        text: Vec<u8>,
        top: &[String],
        lines_before: u64,
        parcel: &mut Parcel,
    ) -> Result<(), Problem> {
        let mut options = Options::default();
        options.table.container = self.known.map(|(_, container)| container);
        let mut reader = Reader::open(Input::Stream(Box::new(Cursor::new(text))), &options.table)?;
        let schema = Schema::of(&mut reader, self.known.map(|(schema, _)| schema));
        if self.known.is_none() {
            self.check(schema, &reader, &options)?;
            (self.known, self.was_known) = (Some((schema, reader.container())), true);
        }
        if reader.container() == Container::Delimited
            && reader.has_header()
            && self.header.is_empty()
        {
            let names =
                top.iter().find(|row| reader.names().iter().take(3).all(|name| row.contains(name)));
            self.header = names.map(|row| format!("{row}\n")).unwrap_or_default();
        }

        let log = Log {
            name: self.name.clone(),
            reader,
            schema,
            origin: 0,
            options: &options,
            purpose: Purpose::Traffic,
        };
        let mut intake = Intake::default();
        log.read_piece(lines_before, &mut intake, |entries| {
            self.reached =
                entry::split(&entries.bytes).map(|(place, _)| place).max().or(self.reached);
            parcel.entries.append(entries);
        })?;
        parcel.rows.merge(&intake.rows);
        parcel.warnings.extend(intake.warnings.into_iter().filter(Warning::is_loss));
        Ok(())
    }

    /// What a table of unknown make means is guessed from all its rows, and a piece has too few.
    fn check(&self, schema: &Schema, reader: &Reader, options: &Options) -> Result<(), Problem> {
        if schema.is_guessed() {
            return Err(Problem::NotLive(
                "no capture, and no Zeek, EVE or other known flow log".into(),
            ));
        }
        match schema.worth(
            reader,
            Path::new(&self.name),
            &mapping::choose(schema, reader, options)?,
        ) {
            (Worth::Nothing | Worth::Names, Some(problem))
                if self.role == Role::Alone && !schema.mixes_events() =>
            {
                Err(problem)
            }
            _ => Ok(()),
        }
    }

    fn note_directives(&mut self, text: &[u8]) {
        let starts = memchr_iter(b'#', text).filter(|&at| at == 0 || text[at - 1] == b'\n');
        for line in starts.filter_map(|at| Some(&text[at..=at + memchr(b'\n', &text[at..])?])) {
            let directives = [
                "#separator",
                "#set_separator",
                "#empty_field",
                "#unset_field",
                "#path",
                "#fields",
                "#types",
            ];
            let Some(directive) = directives.iter().find(|it| line.starts_with(it.as_bytes()))
            else {
                continue;
            };
            let others =
                self.header.split_inclusive('\n').filter(|old| !old.starts_with(directive));
            self.header = match *directive {
                "#separator" => String::new(),
                _ => others.collect(),
            };
            self.header.push_str(&String::from_utf8_lossy(line));
        }
    }

    fn pass_over(&self, count: u64, cause: String, parcel: &mut Parcel) {
        parcel.rows.rows += count;
        parcel.rows.add(Unused::Bad, count);
        let examples = vec![(self.lines + 1, cause)];
        parcel.warnings.push(Warning::BadRows { input: self.name.clone(), count, examples });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::live::Joiner;

    const NAMES: [&str; 7] =
        ["ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "conn_state"];

    /// Twenty connections, to the ports from 1 up: as Zeek writes them, as JSON, and as CSV.
    fn log(form: usize) -> Vec<u8> {
        let cells =
            |port| format!("17000000{port:02}.5 C{port} 10.0.0.1 50000 10.0.0.2 {port} REJ");
        let member = |(name, cell)| format!("\"{name}\":\"{cell}\"");
        let row = |port| match form {
            0 => cells(port).replace(' ', "\t") + "\n",
            1 => format!(
                "{{{}}}\n",
                NAMES
                    .iter()
                    .zip(cells(port).split(' '))
                    .map(|(name, cell)| member((name, cell.to_owned())))
                    .collect::<Vec<_>>()
                    .join(",")
            ),
            _ => cells(port).replace(' ', ",") + "\r\n",
        };
        let headers = [
            format!("#separator \\x09\n#path\tconn\n#fields\t{}\n", NAMES.join("\t")),
            String::new(),
            NAMES.join(",") + "\r\n",
        ];
        (headers[form].clone() + &(1..=20).map(row).collect::<String>()).into_bytes()
    }

    fn ports(text: &[u8], cuts: &[Index]) -> Result<Vec<u16>, Error> {
        let mut cuts: Vec<_> =
            cuts.iter().map(|cut| cut.index(text.len())).chain([0, text.len()]).collect();
        cuts.sort_unstable();
        let (mut lines, mut parcel, mut flows) =
            (LogLines::default(), Parcel::default(), Vec::new());
        cuts.windows(2).try_for_each(|cut| lines.feed(&text[cut[0]..cut[1]], &mut parcel))?;
        lines.finish(&mut parcel)?;
        Joiner::new(Default::default()).unwrap().push(&mut parcel, &mut flows);
        Ok(flows.iter().filter_map(|flow| Some(flow.ports?.dst)).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn cuts_change_nothing(form in 0..3_usize, cuts in prop::collection::vec(any::<Index>(), 0..30)) {
            prop_assert_eq!(ports(&log(form), &cuts).unwrap(), (1..=20).collect::<Vec<_>>());
        }

        #[test]
        fn damage_adds_no_flows(form in 0..3_usize, cuts: [Index; 4], damage: [(Index, u8); 3]) {
            let mut text = log(form);
            damage.iter().for_each(|(at, byte)| *at.get_mut(&mut text) = *byte);
            prop_assert!(ports(&text, &cuts).map_or(0, |ports| ports.len()) <= 20);
        }
    }
}
