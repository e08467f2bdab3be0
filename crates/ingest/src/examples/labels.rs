//! Where labels come from, and the classes that they make.

use std::collections::HashMap;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::{Features, Part, Rules, Wanted};
use crate::{Problem, Verdict};

/// What the classifiers can take.
const MOST_CLASSES: usize = 256;

#[derive(Clone, Debug)]
pub enum Labelling {
    Nothing,
    /// The `preferred` column, or one with a usual name; or else folders, if they are plainly
    /// classes or one has a name among `or_folders`.
    Found {
        preferred: Option<String>,
        or_folders: Vec<String>,
    },
    Column(String),
    Folders,
    Rules(Arc<Rules>),
}

#[derive(Clone, Debug)]
pub struct Labels {
    /// Where they were read, if in a column.
    pub column: Option<String>,
    pub are_folders: bool,
    /// The benign class first, if there is one, and then the others by name.
    pub classes: Vec<String>,
    /// For each class, the family of attacks that it belongs to.
    pub families: Vec<String>,
    pub has_benign: bool,
    /// Each row's index into `classes`.
    pub rows: Vec<Option<u32>>,
}

impl Labels {
    pub(super) fn new(
        labelling: &Labelling,
        all: &Part,
        wanted: &Wanted,
    ) -> Result<Option<Self>, Problem> {
        let (column, schema) = all.label_column.clone().unzip();
        let are_folders = matches!(labelling, Labelling::Folders);
        if column.is_none() && !are_folders && !matches!(labelling, Labelling::Rules(_)) {
            let is_expected =
                wanted.benign.is_some() && matches!(wanted.features, Features::Found { .. });
            return if is_expected { Err(Problem::NoLabels) } else { Ok(None) };
        }
        // Argus logs have a label column, whether or not anyone has filled it.
        let is_empty = all.classes.levels().all(|name| class_key(name).is_empty());
        if is_empty && wanted.benign.is_none() && matches!(labelling, Labelling::Found { .. }) {
            return Ok(None);
        }
        if all.classes.levels().len() > 16 * MOST_CLASSES {
            return Err(Problem::ManyClasses(MOST_CLASSES));
        }
        let names: Vec<&str> = all.classes.levels().collect();
        let chosen: Option<Vec<String>> =
            wanted.benign.as_ref().map(|names| names.iter().map(|name| class_key(name)).collect());
        if matches!(wanted.features, Features::Found { .. }) {
            check_benign(wanted.benign.as_deref().unwrap_or_default(), &names)?;
        }
        let verdict = |name: &str| match (
            &chosen,
            Verdict::of(&class_key(name), None).or(Verdict::of(name, schema)),
        ) {
            (Some(chosen), _) if chosen.contains(&class_key(name)) => Some(Verdict::Benign),
            (Some(_), Some(Verdict::Benign)) => None,
            (_, usual) => usual,
        };

        // Of several benign classes, the one with a usual name speaks for all.
        let benign = names.iter().copied().filter(|name| verdict(name) == Some(Verdict::Benign));
        let benign = benign.min_by_key(|name| Verdict::of(name, None) != Some(Verdict::Benign));
        let mut others: Vec<_> =
            names.iter().copied().filter(|name| verdict(name).is_none()).collect();
        others.sort_by_cached_key(|name| class_key(name));
        others.dedup_by_key(|name| class_key(name));
        let named =
            |name: &str| if class_key(name).is_empty() { "benign".into() } else { name.to_owned() };
        let classes: Vec<String> = benign.into_iter().chain(others).map(named).collect();
        if classes.len() > MOST_CLASSES {
            return Err(Problem::ManyClasses(MOST_CLASSES));
        }

        let places: HashMap<String, u32> =
            classes.iter().map(|name| class_key(name)).zip(0..).collect();
        let place = |name: &&str| match verdict(name) {
            Some(Verdict::Benign) => Some(0),
            Some(Verdict::Unlabelled) => None,
            None => places.get(&class_key(name)).copied(),
        };
        let by_level: Vec<_> = names.iter().map(place).collect();
        let rows = all.classes.codes().map(|code| by_level[code? as usize]).collect();
        let family = |class: &String| schema.map_or(&**class, |it| (it.family)(class)).to_owned();
        let families = classes.iter().map(family).collect();
        Ok(Some(Self {
            column,
            are_folders,
            classes,
            families,
            has_benign: benign.is_some(),
            rows,
        }))
    }
}

/// The same for all spellings of a class: in any letter case, with a full stop, `1.0` as `1`, and `-` as nothing.
pub fn class_key(class: &str) -> String {
    match class.trim().replacen(',', ".", 1).parse::<f64>() {
        Ok(number) if number.is_finite() => (number + 0.0).to_string(),
        _ if matches!(class, "-" | "(empty)") => String::new(),
        _ => class.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect(),
    }
}

/// `none` may be given where no class is benign.
fn check_benign(benign: &[String], classes: &[&str]) -> Result<(), Problem> {
    let is_known = |name: &&String| {
        class_key(name) == "none" || classes.iter().any(|it| class_key(it) == class_key(name))
    };
    benign.iter().find(|name| !is_known(name)).map_or(Ok(()), |name| {
        let classes: Vec<_> = classes.iter().map(|&class| class.to_owned()).collect();
        Err(Problem::NoClass { name: name.clone(), classes: Problem::listed(&classes) })
    })
}
