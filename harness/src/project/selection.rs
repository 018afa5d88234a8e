//! Which benchmarks the user means.

use regex::Regex;
use regex_automata::hybrid::dfa::DFA;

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
    /// The filter, where targets that it can't match are left out.
    pub target_filter: Option<Box<DFA>>,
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
        self.aliases
            .heirs(target)
            .any(|name| self.has_place(&name) && self.may_start_with(&name))
    }

    /// Leaves out the targets that the filter can't match. If that is all of them, none is left
    /// out, so that the message can show some ids.
    pub(crate) fn narrow_by_filter(&mut self) {
        let automaton = self
            .filter
            .as_ref()
            .and_then(|filter| DFA::new(filter.as_str()).ok());
        self.target_filter = automaton.map(Box::new);
        let mut targets = self.todays_targets.iter().chain(&self.commands);
        if !targets.any(|target| self.has_target(target)) {
            self.target_filter = None;
        }
    }

    /// Whether an id that starts so can match. Only a filter with `^` rules some out.
    pub(crate) fn may_start_with(&self, start: &str) -> bool {
        let is_ruled_out = |automaton: &DFA| {
            let cache = &mut automaton.create_cache();
            let mut state = automaton.start_state_forward(cache, &start.into()).ok()?;
            for byte in start.bytes() {
                state = automaton
                    .next_state(cache, state, byte)
                    .ok()
                    .filter(|next| !next.is_match())?;
            }
            Some(state.is_dead())
        };
        self.target_filter.as_deref().and_then(is_ruled_out) != Some(true)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_anchored_filter_leaves_targets_out() {
        let targets = ["app/parse", "app/render", "lib/parse"];
        for (filter, kept) in [
            ("^app/parse/small$", &targets[..1]),
            ("^(?i)APP", &targets[..2]),
            ("^app/parse|^app/r", &targets[..2]),
            ("app/parse/", &targets),
            ("^app/parse|small", &targets),
            ("^typo", &targets),
        ] {
            let mut selection = Selection {
                filter: Regex::new(filter).ok(),
                todays_targets: targets.map(String::from).into(),
                ..Selection::default()
            };
            selection.narrow_by_filter();
            let found = targets
                .into_iter()
                .filter(|target| selection.has_target(target));
            assert_eq!(Vec::from_iter(found), kept, "{filter}");
        }
    }
}
