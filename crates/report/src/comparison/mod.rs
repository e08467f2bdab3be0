//! How well models did. An evaluation is shown as a comparison with one method and one run.

pub mod json;
pub mod text;

use flowsift_engine::comparison::Split;

/// As `--split` takes it.
fn split_name(split: &Split) -> String {
    match split {
        Split::Random => "random".into(),
        Split::Time(None) => "time".into(),
        Split::Time(Some(column)) => format!("time:{column}"),
        Split::Group(column) => format!("group:{column}"),
        Split::Family => "family".into(),
        Split::TestFile => "test".into(),
    }
}
