//! Whether a table's rows are examples as they stand.

use flowsift_table::Reader;

use super::Labelling;
use super::table_labels::likely_label;
use crate::Options;
use crate::log::find_column;
use crate::log::mapping::{self, Mapping};
use crate::schema::{Schema, Worth};

/// What a look at the first rows tells.
pub struct Shape {
    pub is_log: bool,
    /// Each row is a whole flow.
    pub is_two_way: bool,
    pub has_labels: bool,
}

impl Shape {
    pub const TRAFFIC: Self = Self { is_log: true, is_two_way: false, has_labels: false };

    pub fn of(
        worth: Worth,
        reader: &Reader,
        schema: &'static Schema,
        options: &Options,
        labelling: &Labelling,
    ) -> Self {
        let fields = (worth > Worth::Names).then(|| mapping::choose(schema, reader, options).ok());
        let mapping = fields.flatten().map(|fields| Mapping::new(schema, reader, &fields, options));
        let is_one_way = matches!(&mapping, Some(Ok(mapping)) if mapping.is_one_way);
        let lists_packets = matches!(&mapping, Some(Ok(mapping)) if mapping.lists_packets());
        let last_feature = schema.last_feature.and_then(|name| find_column(reader.names(), name));
        Self {
            is_log: mapping.is_some() && (schema.is_log || is_one_way || lists_packets),
            is_two_way: mapping.is_some() && !is_one_way && !schema.mixes_events(),
            has_labels: likely_label(reader, schema, labelling).is_some()
                || last_feature.is_some_and(|name| Some(name) != reader.names().last()),
        }
    }
}
