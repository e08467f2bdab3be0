//! Which columns of a table without labels name things, and measure nothing.

use std::collections::HashSet;

use flowsift_table::{Cell, Column, Reader, Table};

use crate::inspect::{ends_with_word, is_named_id, is_named_number};

/// A column of these may also hold sums of money or kinds, so its values have to tell.
const PARTIES: [&str; 25] = [
    "Account",
    "Acct",
    "Applicant",
    "Card",
    "Claim",
    "Client",
    "Customer",
    "Email",
    "Employee",
    "Iban",
    "Invoice",
    "Loan",
    "Member",
    "Num",
    "Nummer",
    "nummer",
    "Order",
    "Phone",
    "Policy",
    "Receipt",
    "Ref",
    "Reference",
    "Routing",
    "Ssn",
    "Transaction",
];
/// These are categories, though written in digits.
const CODES: [&str; 8] = ["Bin", "Code", "Mcc", "Naics", "Plz", "Postcode", "Zip", "Zipcode"];
/// Counts and sums of money seldom all have one length, or all so many digits.
const SHORTEST_CODES: [usize; 2] = [4, 8];
/// With more, they are no kinds of account or card.
const MOST_KINDS: usize = 20;
/// Fewer values than this may run on, or mostly differ, by chance.
const FEWEST_TO_TELL: u64 = 10;

/// Whether a column's first values are digits that name something, and so have to keep their
/// leading zeros and last digits.
pub fn holds_codes(reader: &Reader, name: &str) -> bool {
    let is_code = is_named_id(name) || ends_with_word(name, &CODES);
    if !is_code && !is_named_number(name) && !ends_with_word(name, &PARTIES) {
        return false;
    }
    let mut texts: Vec<_> = reader.sample(name).iter().map(Cell::to_string).collect();
    texts.retain(|text| !text.is_empty());
    let differ = texts.iter().collect::<HashSet<_>>().len() * 2 > texts.len();
    let lengths = || texts.iter().map(String::len);
    let shortest = SHORTEST_CODES[usize::from(lengths().min() != lengths().max())];
    // Sums of one length, such as loans of 1,000 to 9,000, are round.
    let are_round = texts.iter().all(|text| text.ends_with('0'));
    texts.iter().all(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
        && (is_code
            || is_named_number(name) && differ
            || lengths().min() >= Some(shortest) && !are_round)
}

pub fn names_its_rows(table: &Table, place: usize) -> bool {
    let column = &table.profile.columns[place];
    let (name, filled) = (&column.name, table.profile.rows - column.missing);
    let is_telling = match &table.columns[place] {
        // Running numbers, of which some may have been cancelled.
        Column::Numbers(_) => column.numbers.is_some_and(|all| {
            all.is_whole && all.is_increasing && all.max - all.min < 2.0 * filled as f64
        }),
        Column::Categories(all) => {
            let is_of_parties = is_named_number(name) || ends_with_word(name, &PARTIES);
            let (levels, is_free_text) =
                (all.levels().len(), all.levels().len() as u64 * 2 > filled);
            !column.has_units
                && (is_free_text && levels > MOST_KINDS / 2 || is_of_parties && levels > MOST_KINDS)
        }
        Column::Times(_) => false,
    };
    is_named_id(name) || is_telling && filled >= FEWEST_TO_TELL
}
