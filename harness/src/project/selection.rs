//! Which benchmarks the user means.

use regex::Regex;

use crate::project::config::Aliases;

/// An empty list selects everything.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    pub packages: Vec<String>,
    pub benches: Vec<String>,
    pub filter: Option<Regex>,
    /// The slow ones, where they are left out.
    pub left_out: Option<Regex>,
    /// The targets of all of the config's commands.
    pub commands: Vec<String>,
    /// The bench targets of the working tree.
    pub todays_targets: Vec<String>,
    /// Those of them that run only because they are named.
    pub brought_in: Vec<String>,
    pub aliases: Aliases,
}

impl Selection {
    pub(crate) fn has_any_command(&self) -> bool {
        self.commands.iter().any(|target| self.has_target(target))
    }

    pub(crate) fn with_slow(&self) -> Self {
        Self {
            left_out: None,
            ..self.clone()
        }
    }

    /// Takes `package/target`, as some commit calls it.
    pub(crate) fn has_target(&self, target: &str) -> bool {
        self.aliases.heirs(target).any(|name| self.has_place(&name))
    }

    /// Whether the package and the target at the start of an id are selected.
    pub(crate) fn has_place(&self, id: &str) -> bool {
        let mut lists = [&self.packages, &self.benches]
            .into_iter()
            .zip(id.split('/'));
        lists.all(|(list, name)| list.is_empty() || list.iter().any(|listed| listed == name))
    }

    pub(crate) fn has_benchmark(&self, id: &str) -> bool {
        self.has_place(id)
            && self.matches(id)
            && !self.left_out.as_ref().is_some_and(|slow| slow.is_match(id))
    }

    /// By the filter alone, for another tool's ids.
    pub(crate) fn matches(&self, id: &str) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| filter.is_match(id))
    }

    /// Whether a listed entry can yield a selected benchmark. Only a run shows its
    /// thread counts.
    pub(crate) fn may_have_entry(&self, entry: &str) -> bool {
        let names_threads = self
            .filter
            .as_ref()
            .is_some_and(|filter| filter.as_str().contains('='));
        self.has_benchmark(entry)
            || names_threads
                && (1..=256).any(|count| self.has_benchmark(&format!("{entry}::t={count}")))
    }
}
