//! Classes from the names of folders.

use std::path::{Path, PathBuf};

use super::class_key;
use crate::Inputs;

/// Each path that stands for a class, with its name.
pub struct Folders(Vec<(PathBuf, String)>);

impl Folders {
    /// One folder stands for the folders in it, if it has any. A file stands for the folder it is in.
    pub fn of(inputs: &Inputs) -> Self {
        let mut below = match &inputs.given[..] {
            [root] => (inputs.paths())
                .filter_map(|path| path.parent()?.strip_prefix(root).ok()?.iter().next())
                .map(|name| root.join(name))
                .collect(),
            _ => Vec::new(),
        };
        below.sort();
        below.dedup();
        let named = |path: &PathBuf| {
            let folder = if path.is_dir() { path } else { path.parent()? };
            let full = std::path::absolute(Path::new(".").join(folder)).ok()?;
            Some((path.clone(), full.file_name()?.to_string_lossy().into_owned()))
        };
        Self(
            if below.is_empty() { &inputs.given } else { &below }
                .iter()
                .filter_map(named)
                .collect(),
        )
    }

    pub fn are_several(&self) -> bool {
        self.0.iter().any(|(_, name)| *name != self.0[0].1)
    }

    pub fn class(&self, file: &Path) -> Option<&str> {
        self.0.iter().find(|(path, _)| file.starts_with(path)).map(|(_, name)| name.as_str())
    }

    /// Whether they are plainly classes, and not days or sensors: one is benign, and another is not;
    /// or one is a `known` class.
    pub fn name_classes<'a>(&self, mut known: impl Iterator<Item = &'a String>) -> bool {
        let is_benign =
            |(_, name): &(_, String)| matches!(&*name.to_lowercase(), "benign" | "normal");
        self.0.iter().any(is_benign) && !self.0.iter().all(is_benign)
            || known.any(|class| self.0.iter().any(|(_, name)| class_key(name) == class_key(class)))
    }
}
