//! The trees as XGBoost's JSON, and the rows as the trees want them.

use hessboost::prelude::{BoostedModel, ModelFormat};
use hessboost::tree::RegTree;
use serde_json::Value;

use super::params::MOST_DEPTH;

/// Far beyond any leaf that training gives, and far from overflowing when summed.
const MOST_LEAF_VALUE: f32 = 1e15;
/// Values are held within this of 0, as the last bin ends at twice the largest and must be finite.
const FARTHEST: f32 = f32::MAX / 4.0;

/// The `used` columns of each row, with NaN for every gap.
pub(super) fn narrowed<'a>(
    rows: impl ExactSizeIterator<Item = &'a [f32]>,
    used: &[u32],
) -> Vec<f32> {
    let mut values = Vec::with_capacity(rows.len() * used.len());
    rows.for_each(|row| values.extend(used.iter().map(|&column| row[column as usize])));
    for value in &mut values {
        *value = if value.is_finite() { value.clamp(-FARTHEST, FARTHEST) } else { f32::NAN };
    }
    values
}

pub(super) fn to_json(model: BoostedModel) -> Option<String> {
    let mut json = serde_json::from_slice(&model.encode(ModelFormat::XgboostJson).ok()?).ok()?;
    shorten(&mut json);
    Some(json.to_string())
}

/// The numbers are single-precision, but come with the digits of doubles.
fn shorten(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        Value::Number(number) if number.is_f64() => {
            let single = number.as_f64().unwrap_or_default() as f32;
            let short = single.to_string().parse::<f64>().ok();
            if let Some(short) = short.filter(|&short| short as f32 == single) {
                *json = short.into();
            }
        }
        _ => {}
    }
}

/// `None` unless the trees are such as training gives for so many columns and classes.
pub(super) fn from_json(json: &str, columns: usize, classes: usize) -> Option<BoostedModel> {
    let outputs = if classes == 2 { 1 } else { classes };
    let model = BoostedModel::decode(json, ModelFormat::XgboostJson).ok()?;
    let is_sound = (model.n_features(), model.n_outputs()) == (columns, outputs)
        && model.base_scores().iter().all(|base| base.abs() <= MOST_LEAF_VALUE)
        && model.tree_weights().all(|weight| weight == 1.0)
        && model.trees().iter().all(is_plain);
    is_sound.then_some(model)
}

fn is_plain(tree: &RegTree) -> bool {
    !tree.is_vector_leaf()
        && !tree.has_categorical_splits()
        && tree.depth() <= MOST_DEPTH
        && tree
            .nodes()
            .iter()
            .all(|node| node.leaf_value.abs() <= MOST_LEAF_VALUE && node.sum_hess >= 0.0)
}
