//! Plain rules, as people write them.

mod common;

use flowsift_table::{Breach, Fact, RowRules, RuleError};
use jiff::tz::TimeZone;
use proptest::prelude::*;

const TABLE: &str = "\
amount,limit,country,Days in arrears,paid,card,abroad
5000,6000,US,0,2024-05-30 23:59,4111111111111111111,true
5000.001,4000,Trinidad and Tobago,3,2024-05-31 03:00,4111111111111111112,false
,100,O'Brien,40,2024-06-01 12:00,A7,false
-12.5,,us,,,007,
";

fn breaches(rules: &str) -> Result<Vec<Breach>, RuleError> {
    let table = common::load(TABLE);
    let find =
        |name: &str| table.profile.columns.iter().position(|it| it.name.eq_ignore_ascii_case(name));
    RowRules::parse(rules)?.apply(&table, &TimeZone::UTC, find)
}

#[test]
fn each_spelling_fires_on_its_rows() {
    let cases: &[(&[&str], &[usize])] = &[
        (
            &[
                "amount > 5000",
                "AMOUNT>5,000",
                "amount > $5 000",
                "amount > 5e3",
                "\"amount > 5000\",,",
            ],
            &[1],
        ),
        (&["big: amount > 5000 # why not", "\t`amount`\u{a0}> '5000';", "amount > limit"], &[1]),
        (&["amount >= 5000", "amount ≥ 5,000.00", "amount => 5000"], &[0, 1]),
        (&["amount != 5000", "amount <> 5000", "amount not in (5000)"], &[1, 3]),
        (&["amount = -12,5", "amount == −12.5", "amount < 0", "card = 7", "paid is missing"], &[3]),
        (
            &["country = us", "country = “US”", "country IN(us, de)", "country in ['de'; 'us']"],
            &[0, 3],
        ),
        (
            &["country = Trinidad and Tobago", "country in (Trinidad and Tobago) and amount > 1"],
            &[1],
        ),
        (
            &[
                "country = O'Brien",
                "Days in arrears > 30",
                "amount is missing",
                "paid > 2024-05-31",
            ],
            &[2],
        ),
        (
            &[
                "paid < 06:00",
                "at night: paid < 6:00",
                "paid = 2024-05-31",
                "card = 4111111111111111112",
            ],
            &[1],
        ),
        (
            &[
                "paid <= 2024-05-31",
                "paid < 2024-05-31 03:01",
                "amount > 1 && limit is not missing",
            ],
            &[0, 1],
        ),
        (
            &["country = us or xx", "country is xx, US", "country in xx, us", "country is in (US)"],
            &[0, 3],
        ),
        (
            &[
                "country = Trinidad and Tobago and amount > 1",
                "country contains AND",
                "card contains 112",
            ],
            &[1],
        ),
        (&["Days in arrears between 1 and 39", "amount > 1 and limit is between 1 and 4000"], &[1]),
        (
            &[
                "Days in arrears is null",
                "country is not O'Brien and paid = NULL",
                "country = Made in Italy or amount < 0",
            ],
            &[3],
        ),
        (&["abroad = yes", "abroad = 1", "amount = 5000 and country = US"], &[0]),
        (&["amount > 1 and limit < 5000 or amount < 0", "amount < 0 OR limit = 4000"], &[1, 3]),
    ];
    for (rules, rows) in cases {
        for rule in *rules {
            let found = breaches(rule).unwrap_or_else(|error| panic!("{rule}: {error}"));
            assert_eq!(found.iter().map(|it| it.row).collect::<Vec<_>>(), *rows, "{rule}");
        }
    }
}

#[test]
fn a_breach_has_its_rule_and_exact_values() {
    let found = breaches("# Limits\r\n\r\namount < -99\rover: amount > limit\n").unwrap();
    let [Breach { row: 1, rule, facts }] = &found[..] else { panic!("{found:?}") };
    assert_eq!((rule.name.as_deref(), &*rule.text, rule.line), (Some("over"), "amount > limit", 4));
    let expected =
        [("amount".into(), Fact::Number(5000.001)), ("limit".into(), Fact::Number(4000.0))];
    assert_eq!(facts, &expected);
}

#[test]
fn what_cannot_be_meant_is_refused_with_its_line() {
    for (rule, cause) in [
        ("My rules", "is no rule"),
        ("amount between 1", "between 1 and 5"),
        ("amount contains 1", "no text"),
        ("amount >", "a value is lacking"),
        ("amount > 5.000", "may be 5 or 5000"),
        ("amount > 5k", "is no number"),
        ("1 < amount < 5", "join two comparisons"),
        ("(amount > 1 or limit > 1) and abroad = 1", "brackets"),
        ("total > 5", "no column 'total'; there are amount, limit"),
        ("country > US", "holds words"),
        ("paid > 31/05/2024", "write it as 2024-05-31"),
        ("paid > amount", "cannot be compared"),
    ] {
        let error = breaches(&format!("amount > 1\n{rule}")).unwrap_err().to_string();
        assert!(error.starts_with("line 2: ") && error.contains(cause), "{rule}: {error}");
    }
    assert!(matches!(breaches("# nothing\n"), Err(RuleError::Empty)));
    assert!(matches!(breaches(&"amount > 1\n".repeat(1001)), Err(RuleError::TooMany)));
}

proptest! {
    #![proptest_config(common::seeded(2000))]

    #[test]
    fn no_text_causes_a_panic(
        text in r#"(amount|paid|country|card| in | not in | and | or | is missing| is | between | contains |[<>=!≥:#,;()\[\]"'“”„ é5.-]|\PC){0,14}"#
    ) {
        prop_assert!(breaches(&text).into_iter().flatten().all(|breach| breach.row < 4));
    }
}
