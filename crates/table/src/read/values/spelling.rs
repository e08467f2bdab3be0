//! How one column writes its numbers and times.

use jiff::tz::TimeZone;

use super::{Evidence, Readings, epoch, numbers, times};
use crate::{Cell, DateOrder, DecimalMark, Kind, Options, ReadError};

/// Why a cell is not what its column holds. Each has an excerpt of the cell.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("'{0}' is not a number")]
    Number(String),
    #[error("'{0}' is not a whole number of zero or more")]
    Count(String),
    #[error("'{0}' is not a date or time")]
    Time(String),
    #[error("'{0}' could have decimals or thousands; give --decimal point or --decimal comma")]
    DecimalMark(String),
    #[error(
        "'{0}' could have the day or the month first; give --date-order dmy or --date-order mdy"
    )]
    DateOrder(String),
}

/// Where a convention is not settled, a value is read only if it has one possible meaning.
#[derive(Clone, Debug)]
pub struct Spelling {
    pub(crate) mark: Option<DecimalMark>,
    pub(crate) order: Option<DateOrder>,
    /// Whether a plain 1.234 has a decimal point, short of evidence to the contrary.
    trusts_points: bool,
    /// Whether a number that is a time counts days, as in a spreadsheet.
    counts_days: bool,
    zone: TimeZone,
}

impl Default for Spelling {
    fn default() -> Self {
        Self::new(&Options::default(), true)
    }
}

impl Spelling {
    pub(crate) fn new(options: &Options, trusts_points: bool) -> Self {
        let zone = options.zone();
        Self {
            mark: options.decimal_mark,
            order: options.date_order,
            trusts_points,
            counts_days: false,
            zone,
        }
    }

    /// Settles what is still open by the evidence.
    pub(crate) fn informed(&self, evidence: &Evidence) -> Self {
        let marks = [DecimalMark::Point, DecimalMark::Comma];
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
        Self { mark: self.mark.or(evidence.mark.winner(marks)), ..self.clone() }
            .or_order(evidence.order.winner(orders))
    }

    /// A spreadsheet writes a date as a number when its cell has no date format.
    pub(crate) fn with_days_if_among(self, sample: &[Cell]) -> Self {
        let numbers = sample.iter().filter(|cell| !is_gap(**cell));
        let mut days = numbers.map(|cell| self.number(*cell).ok().flatten()).peekable();
        let counts_days =
            days.peek().is_some() && days.all(|day| day.is_some_and(epoch::is_likely_day));
        Self { counts_days, ..self }
    }

    pub(crate) fn or_order(self, order: Option<DateOrder>) -> Self {
        Self { order: self.order.or(order), ..self }
    }

    /// Fails if the column has a value that this spelling leaves open.
    pub(crate) fn check(&self, name: &str, kind: Kind, own: &Evidence) -> Result<(), ReadError> {
        let (open, cause): (_, fn(_) -> _) = match kind {
            Kind::Number if self.mark.is_none() => (&own.mark.first_open, Unreadable::DecimalMark),
            Kind::Time if self.order.is_none() => (&own.order.first_open, Unreadable::DateOrder),
            _ => return Ok(()),
        };
        open.clone().map_or(Ok(()), |(line, value)| {
            Err(ReadError::Ambiguous { line, column: name.into(), cause: cause(value) })
        })
    }

    /// `None` for a missing cell, and for words such as NaN, Infinity, N/A and #DIV/0!.
    #[inline]
    pub fn number(&self, cell: Cell) -> Result<Option<f64>, Unreadable> {
        if let (Cell::Text(text), true) = (cell, self.reads_points())
            && let Some(value) = numbers::plain(text)
        {
            return Ok(Some(value));
        }
        settle(cell, self.number_readings(cell), Unreadable::Number, Unreadable::DecimalMark)
    }

    /// A whole number of zero or more.
    #[inline(always)]
    pub fn count(&self, cell: Cell) -> Result<Option<u64>, Unreadable> {
        match cell {
            Cell::Missing => Ok(None),
            Cell::Text(text) if let Some(value) = numbers::digits(text) => Ok(Some(value)),
            Cell::Integer(value @ 0..) => Ok(Some(value as u64)),
            _ => self.unusual_count(cell),
        }
    }

    fn unusual_count(&self, cell: Cell) -> Result<Option<u64>, Unreadable> {
        let is_count =
            |value: &f64| value.fract() == 0.0 && (0.0..=u64::MAX as f64).contains(value);
        let counts = self.number_readings(cell).map(|value| Some(value.filter(is_count)? as u64));
        settle(cell, counts, Unreadable::Count, Unreadable::DecimalMark)
    }

    /// Nanoseconds since the epoch. A number counts from the epoch, in a unit that goes by its size.
    #[inline]
    pub fn time(&self, cell: Cell) -> Result<Option<i64>, Unreadable> {
        match self.epoch_time(cell) {
            Some(time) => Ok(Some(time)),
            None => settle(cell, self.time_readings(cell), Unreadable::Time, Unreadable::DateOrder)
                // A spreadsheet may have put thousands separators into an epoch number.
                .or_else(|fault| {
                    self.certain_number(cell)
                        .and_then(|number| epoch::from_float(number, &self.zone))
                        .map(Some)
                        .ok_or(fault)
                }),
        }
    }

    /// Whether whatever a program would read as a number means just that.
    pub(crate) fn reads_points(&self) -> bool {
        self.mark.map_or(self.trusts_points, |mark| mark == DecimalMark::Point)
    }

    /// The decimal mark, if no later evidence can change it.
    pub(crate) fn certain_mark(&self) -> Option<u8> {
        if self.reads_points() { Some(b'.') } else { self.mark.map(|_| b',') }
    }

    pub(crate) fn certain_time(&self, cell: Cell) -> Option<i64> {
        let [one, other] = self.time_readings(cell);
        one.filter(|_| one == other)
    }

    /// A number that no later evidence can change, and that loses nothing of the cell.
    #[inline]
    pub(crate) fn certain_number(&self, cell: Cell) -> Option<f64> {
        match cell {
            _ if is_code(cell) => None,
            Cell::Text(text)
                if self.reads_points()
                    && let Some(value) = numbers::plain(text) =>
            {
                Some(value)
            }
            _ => {
                let [one, other] = self.number_readings(cell);
                one.filter(|_| one == other)
            }
        }
    }

    #[inline]
    pub(crate) fn number_readings(&self, cell: Cell) -> Readings<f64> {
        let readings = match cell {
            Cell::Text(text) => match numbers::plain(text).filter(|_| self.reads_points()) {
                // A point counts as evidence for the rest of the file.
                Some(value) => [Some(value), (!text.contains(&b'.')).then_some(value)],
                None => numbers::readings(text),
            },
            Cell::Integer(value) => [Some(value as f64); 2],
            Cell::Number(value) => [value.is_finite().then_some(value); 2],
            Cell::Missing | Cell::Time(_) => [None; 2],
        };
        self.mark.map_or(readings, |mark| [readings[mark as usize]; 2])
    }

    pub(crate) fn time_readings(&self, cell: Cell) -> Readings<i64> {
        let readings = match cell {
            Cell::Text(text) => times::readings(text, &self.zone),
            Cell::Time(time) => [Some(time); 2],
            _ => [None; 2],
        };
        self.order.map_or(readings, |order| [readings[order as usize]; 2])
    }

    #[inline]
    pub(crate) fn epoch_time(&self, cell: Cell) -> Option<i64> {
        match cell {
            _ if self.counts_days => epoch::from_days(self.number(cell).ok()??, &self.zone),
            Cell::Text(text) => epoch::from_digits(text, &self.zone)
                .or_else(|| epoch::from_exponent(text, &self.zone)),
            Cell::Integer(value) => epoch::from_integer(value, &self.zone),
            Cell::Number(value) => epoch::from_float(value, &self.zone),
            Cell::Missing | Cell::Time(_) => None,
        }
    }
}

#[inline]
pub(crate) fn is_code(cell: Cell) -> bool {
    match cell {
        Cell::Text(text) => numbers::is_code(text),
        Cell::Integer(value) => value.unsigned_abs() > numbers::MAX_EXACT,
        _ => false,
    }
}

pub(crate) fn is_gap(cell: Cell) -> bool {
    match cell {
        Cell::Missing => true,
        Cell::Text(text) => numbers::is_gap_word(text),
        Cell::Number(value) => !value.is_finite(),
        Cell::Integer(_) | Cell::Time(_) => false,
    }
}

fn settle<T: PartialEq>(
    cell: Cell,
    readings: Readings<T>,
    neither: fn(String) -> Unreadable,
    both: fn(String) -> Unreadable,
) -> Result<Option<T>, Unreadable> {
    match readings {
        [Some(one), Some(other)] if one != other => Err(both(cell.excerpt())),
        [None, None] if !is_gap(cell) => Err(neither(cell.excerpt())),
        [one, other] => Ok(one.or(other)),
    }
}
