//! Which benchmarks the user means.

use regex::Regex;

/// An empty list selects everything.
pub(crate) struct Selection {
    pub packages: Vec<String>,
    pub benches: Vec<String>,
    pub filter: Option<Regex>,
}

impl Selection {
    /// Takes `package/target`, or an id that starts with it.
    pub(crate) fn has_target(&self, id: &str) -> bool {
        let mut lists = [&self.packages, &self.benches].into_iter().zip(id.split('/'));
        lists.all(|(list, name)| list.is_empty() || list.iter().any(|listed| listed == name))
    }

    pub(crate) fn has_benchmark(&self, id: &str) -> bool {
        self.has_target(id) && self.filter.as_ref().is_none_or(|filter| filter.is_match(id))
    }

    /// Whether a listed entry can yield a selected benchmark. Only a run shows its thread counts.
    pub(crate) fn may_have_entry(&self, entry: &str) -> bool {
        let names_threads = self.filter.as_ref().is_some_and(|filter| filter.as_str().contains('='));
        self.has_benchmark(entry)
            || names_threads && (1..=256).any(|count| self.has_benchmark(&format!("{entry}::t={count}")))
    }
}
