//! Plain rules about a table's rows, such as `amount > 5000`.

mod check;
mod literal;
mod span;
mod syntax;

use std::sync::Arc;

use jiff::tz::TimeZone;
use rayon::prelude::*;

use crate::Table;
use check::{Check, Values};
use syntax::Condition;

const MOST_RULES: usize = 1000;
/// More would not be read, and would take memory for each row.
const MOST_BREACHES_A_ROW: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    #[error("line {line}: {cause}")]
    At { line: usize, cause: String },
    #[error("has no rules; write one a line, such as: amount > 5000")]
    Empty,
    #[error("has more than the {MOST_RULES} rules that are allowed")]
    TooMany,
}

#[derive(Debug)]
pub struct RowRules {
    text: String,
    rules: Vec<Arc<Rule>>,
}

#[derive(Debug)]
pub struct Rule {
    pub name: Option<String>,
    /// As it was written.
    pub text: String,
    pub line: usize,
    /// It fires if all conditions of any group hold.
    groups: Vec<Vec<Condition>>,
}

/// A rule that fired on a row.
#[derive(Debug)]
pub struct Breach {
    /// From 0.
    pub row: usize,
    pub rule: Arc<Rule>,
    /// The columns that made it fire, with their values.
    pub facts: Vec<(Arc<str>, Fact)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Missing,
    Number(f64),
    Text(Arc<str>),
    Time(jiff::civil::DateTime),
}

impl RowRules {
    pub fn parse(text: &str) -> Result<Self, RuleError> {
        let mut rules = Vec::new();
        // Old Macs end lines with a carriage return alone.
        for (written, line) in text.lines().flat_map(|line| line.split('\r')).zip(1..) {
            let rule =
                syntax::rule(written, line).map_err(|cause| RuleError::At { line, cause })?;
            rules.extend(rule.map(Arc::new));
            if rules.len() > MOST_RULES {
                return Err(RuleError::TooMany);
            }
        }
        if rules.is_empty() { Err(RuleError::Empty) } else { Ok(Self { text: text.into(), rules }) }
    }

    /// What they were parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    /// In order of rows, and then of rules. `find` gives the place of the column with a name, and
    /// times are taken on the clocks of `zone`.
    pub fn apply(
        &self,
        table: &Table,
        zone: &TimeZone,
        find: impl Fn(&str) -> Option<usize>,
    ) -> Result<Vec<Breach>, RuleError> {
        let mut values = Values::new(table, zone, &find);
        let mut bind = |rule: &Rule| {
            let mut bind_all = |group: &[Condition]| {
                group.iter().map(|it| Check::new(it, &mut values)).collect::<Result<Vec<_>, _>>()
            };
            let groups: Result<Vec<_>, _> = rule.groups.iter().map(|it| bind_all(it)).collect();
            groups.map_err(|cause| RuleError::At { line: rule.line, cause })
        };
        let bound = self.rules.iter().map(|rule| bind(rule)).collect::<Result<Vec<_>, _>>()?;
        let breaches_of = |row: usize| {
            let fired = self.rules.iter().zip(&bound).filter_map(move |(rule, groups)| {
                let group =
                    groups.iter().find(|group| group.iter().all(|check| check.holds(row)))?;
                let mut facts: Vec<_> = group.iter().flat_map(|check| check.facts(row)).collect();
                facts.dedup();
                Some(Breach { row, rule: rule.clone(), facts })
            });
            fired.take(MOST_BREACHES_A_ROW)
        };
        Ok((0..table.profile.rows as usize).into_par_iter().flat_map_iter(breaches_of).collect())
    }
}
