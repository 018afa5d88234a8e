//! One value, as every format hands it over.

use model::Better;

/// A text is empty where the file doesn't say.
#[derive(Clone, Default)]
pub(super) struct Entry<'a> {
    pub commit: &'a str,
    pub subject: &'a str,
    pub date: &'a str,
    pub benchmark: &'a str,
    pub metric: &'a str,
    pub unit: &'a str,
    pub testbed: &'a str,
    pub better: Option<Better>,
    pub value: f64,
}
