//! Standard error: warnings and the closing summary.

use std::fmt::Display;
use std::io::{self, Write};

use flowsift_engine::learning::Account;
use flowsift_report::summary;

/// Unlike `eprintln!`, survives a closed standard error.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", flowsift_report::printable(line));
}

pub fn warn(warnings: &[impl Display]) {
    warnings.iter().for_each(|warning| say(&format!("flowsift: warning: {warning}")));
}

pub fn account(account: &Account) {
    warn(&account.warnings);
    warn(&account.cautions);
    account.intakes.iter().flat_map(summary::intake).for_each(|line| say(&line));
}
