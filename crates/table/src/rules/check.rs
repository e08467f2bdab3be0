//! One condition, held against a table's columns.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::Fact;
use super::literal::{self, Moment, Word};
use super::syntax::{Condition, Operator};
use crate::{Column, Table};

const MOST_LISTED: usize = 12;

/// A column that can be read in any order.
struct Unpacked {
    name: Arc<str>,
    cells: Cells,
}

enum Cells {
    Numbers(Vec<f64>),
    Times(Vec<Option<DateTime>>),
    Words {
        codes: Vec<Option<u32>>,
        levels: Vec<(Arc<str>, Word)>,
    },
    /// It has no kind that a rule could be wrong about.
    Empty,
}

impl Cells {
    fn fact(&self, row: usize) -> Option<Fact> {
        match self {
            Self::Numbers(_) => self.number(row).map(Fact::Number),
            Self::Times(all) => all[row].map(Fact::Time),
            Self::Words { .. } => self.word(row).map(|(text, _)| Fact::Text(text.clone())),
            Self::Empty => None,
        }
    }

    fn number(&self, row: usize) -> Option<f64> {
        match self {
            Self::Numbers(all) => Some(all[row]).filter(|number| !number.is_nan()),
            _ => self.word(row)?.1.number,
        }
    }

    fn word(&self, row: usize) -> Option<&(Arc<str>, Word)> {
        let Self::Words { codes, levels } = self else { return None };
        levels.get(codes[row]? as usize)
    }

    fn has_numbers(&self) -> bool {
        match self {
            Self::Words { levels, .. } => levels.iter().any(|(_, word)| word.number.is_some()),
            other => !matches!(other, Self::Times(_)),
        }
    }
}

/// Unpacks each column that rules name, once.
pub struct Values<'a> {
    table: &'a Table,
    zone: &'a TimeZone,
    find: &'a dyn Fn(&str) -> Option<usize>,
    unpacked: HashMap<usize, Arc<Unpacked>>,
}

impl<'a> Values<'a> {
    pub fn new(
        table: &'a Table,
        zone: &'a TimeZone,
        find: &'a dyn Fn(&str) -> Option<usize>,
    ) -> Self {
        Self { table, zone, find, unpacked: HashMap::default() }
    }

    fn column(&mut self, name: &str) -> Option<Arc<Unpacked>> {
        let place = (self.find)(name)?;
        let (profile, column) =
            (self.table.profile.columns.get(place)?, &self.table.columns[place]);
        let on_clock = |time: Option<i64>| {
            Some(self.zone.to_datetime(Timestamp::from_nanosecond(time?.into()).ok()?))
        };
        let unpack = || match column {
            _ if profile.missing == self.table.profile.rows => Cells::Empty,
            Column::Numbers(all) => Cells::Numbers(all.iter().collect()),
            Column::Times(all) => Cells::Times(all.iter().map(on_clock).collect()),
            Column::Categories(all) => Cells::Words {
                codes: all.iter().collect(),
                levels: all.levels().map(|text| (text.into(), Word::new(text))).collect(),
            },
        };
        let named = || Arc::new(Unpacked { name: profile.name.as_str().into(), cells: unpack() });
        Some(self.unpacked.entry(place).or_insert_with(named).clone())
    }

    fn lacks(&self, name: &str) -> String {
        let all = &self.table.profile.columns;
        let names: Vec<_> = all.iter().take(MOST_LISTED).map(|it| &*it.name).collect();
        let more = if all.len() > MOST_LISTED { ", ..." } else { "" };
        format!("there is no column '{name}'; there are {}{more}", names.join(", "))
    }
}

enum Against {
    Numbers(Vec<f64>),
    Moments(Vec<Moment>),
    Words(HashSet<String>),
    /// In lower case.
    Part(String),
    Column(Arc<Unpacked>),
}

pub struct Check {
    column: Arc<Unpacked>,
    operator: Operator,
    against: Against,
}

impl Check {
    pub fn new(condition: &Condition, values: &mut Values<'_>) -> Result<Self, String> {
        let Condition { column: name, operator, operands } = condition;
        let column = values.column(name).ok_or_else(|| values.lacks(name))?;
        let texts = || operands.iter().map(|operand| &*operand.text);
        let is_value = |text: &str| match &column.cells {
            Cells::Words { levels, .. } if levels.iter().any(|(level, _)| **level == *text) => true,
            _ => literal::number(text).is_ok(),
        };
        let other = operands
            .first()
            .filter(|it| it.is_bare && *operator != Operator::Contains && !is_value(&it.text));
        let is_order = matches!(operator, Operator::Compare(_));
        let is_time = |it: &Unpacked| matches!(it.cells, Cells::Times(_));
        let against = match (&column.cells, other.and_then(|it| values.column(&it.text))) {
            (_, Some(other)) => {
                let is_empty = |it: &Unpacked| matches!(it.cells, Cells::Empty);
                let are_numbers = column.cells.has_numbers() && other.cells.has_numbers();
                let is_ordered = is_time(&column) || are_numbers;
                let do_fit = is_time(&column) == is_time(&other) && (is_ordered || !is_order);
                if !do_fit && !is_empty(&column) && !is_empty(&other) {
                    return Err(format!("'{name}' cannot be compared so with '{}'", other.name));
                }
                Against::Column(other)
            }
            (Cells::Empty, _) => Against::Numbers(Vec::new()),
            (Cells::Words { .. }, _) if *operator == Operator::Contains => {
                Against::Part(texts().collect::<String>().to_lowercase())
            }
            _ if *operator == Operator::Contains => {
                return Err(format!("'{name}' holds no text to search"));
            }
            (Cells::Times(_), _) => {
                Against::Moments(texts().map(Moment::parse).collect::<Result<_, _>>()?)
            }
            (Cells::Words { .. }, _) if !is_order => {
                let bare = operands.iter().filter(|it| it.is_bare && !is_value(&it.text));
                let listed =
                    bare.flat_map(|it| it.text.split([',', ';'])).flat_map(|it| it.split(" or "));
                let listed = listed.flat_map(|it| it.split(" OR ")).map(str::trim);
                Against::Words(texts().chain(listed).map(|text| Word::new(text).key).collect())
            }
            (cells, _) if !cells.has_numbers() => {
                return Err(format!("'{name}' holds words, which can only be equal or not"));
            }
            _ => Against::Numbers(texts().map(literal::number).collect::<Result<_, _>>()?),
        };
        Ok(Self { column, operator: *operator, against })
    }

    /// A gap is neither equal nor unequal to anything.
    pub fn holds(&self, row: usize) -> bool {
        match self.operator {
            Operator::Missing => self.column.cells.fact(row).is_none(),
            Operator::Present => self.column.cells.fact(row).is_some(),
            Operator::Compare(outcomes) => {
                self.compare(row).is_some_and(|it| outcomes.contains(&it))
            }
            Operator::AnyOf | Operator::Contains => self.compare(row).is_some_and(Ordering::is_eq),
            Operator::NoneOf => self.compare(row).is_some_and(Ordering::is_ne),
        }
    }

    /// Against a list, it is equal if it is so to any.
    fn compare(&self, row: usize) -> Option<Ordering> {
        let cells = &self.column.cells;
        let time = |cells: &Cells| if let Cells::Times(all) = cells { all[row] } else { None };
        let sameness = |is_same: bool| if is_same { Ordering::Equal } else { Ordering::Less };
        let is_order = matches!(self.operator, Operator::Compare(_));
        match &self.against {
            Against::Numbers(all) => {
                let own = cells.number(row)?;
                all.iter().filter_map(|other| own.partial_cmp(other)).min_by_key(|it| it.is_ne())
            }
            Against::Moments(all) => {
                let own = time(cells)?;
                all.iter().map(|moment| moment.place(own)).min_by_key(|it| it.is_ne())
            }
            Against::Words(all) => Some(sameness(all.contains(&cells.word(row)?.1.key))),
            Against::Part(part) => Some(sameness(cells.word(row)?.0.to_lowercase().contains(part))),
            Against::Column(other) => match (cells.word(row), other.cells.word(row), time(cells)) {
                (Some(own), Some(other), _) if !is_order => {
                    Some(sameness(own.1.key == other.1.key))
                }
                (.., Some(own)) => Some(own.cmp(&time(&other.cells)?)),
                _ => cells.number(row)?.partial_cmp(&other.cells.number(row)?),
            },
        }
    }

    pub fn facts(&self, row: usize) -> impl Iterator<Item = (Arc<str>, Fact)> {
        let other = if let Against::Column(other) = &self.against { Some(other) } else { None };
        let fact = move |it: &Arc<Unpacked>| {
            (it.name.clone(), it.cells.fact(row).unwrap_or(Fact::Missing))
        };
        [&self.column].into_iter().chain(other).map(fact)
    }
}
