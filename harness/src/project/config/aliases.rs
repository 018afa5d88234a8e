//! `[[alias]]`: the names that benchmarks once had.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use crate::error::Usage;

/// Each side is a whole id, or its start up to a `/` or `::`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Alias {
    /// The old id, or its start up to a `/` or `::`.
    pub from: String,
    /// The new id, or its start.
    pub to: String,
}

impl Alias {
    /// Where `f` became `f::small`, an `f::large` is new, and no former name.
    fn rename(&self, id: &str, old: &str, new: &str) -> Option<String> {
        let is_nested = rest(&self.to, &self.from).is_some();
        rest(id, old)
            .filter(|rest| rest.is_empty() || !is_nested)
            .map(|rest| format!("{new}{rest}"))
    }
}

fn rest<'a>(id: &'a str, start: &str) -> Option<&'a str> {
    id.strip_prefix(start).filter(|rest| {
        rest.is_empty() || ["/", "::", "#"].iter().any(|mark| rest.starts_with(mark))
    })
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Aliases(Rc<[Alias]>);

impl Aliases {
    pub(super) fn new(all: impl IntoIterator<Item = Alias>) -> Result<Self> {
        let trimmed = |id: &str| id.trim_end_matches(['/', ':']).to_owned();
        let aliases = Self(
            all.into_iter()
                .map(|one| Alias {
                    from: trimmed(&one.from),
                    to: trimmed(&one.to),
                })
                .collect(),
        );
        for Alias { from, to } in aliases.0.iter() {
            let is_as_deep = |id: &str| id.matches('/').count().min(2);
            ensure!(
                is_as_deep(from) == is_as_deep(to),
                "the alias from `{from}` to `{to}` must join two packages, two \
                 targets or two benchmarks"
            );
            let current = aliases.current(from);
            ensure!(
                current != *from && aliases.step(&current).is_none(),
                "the alias from `{from}` leads in a circle"
            );
        }
        Ok(aliases)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The longest match counts.
    fn step(&self, id: &str) -> Option<String> {
        let renamed = self
            .0
            .iter()
            .filter_map(|one| Some((one.from.len(), one.rename(id, &one.from, &one.to)?)));
        Some(renamed.max()?.1)
    }

    /// Today's name.
    pub(crate) fn current(&self, id: &str) -> String {
        let names = std::iter::successors(Some(id.to_owned()), |name| self.step(name));
        names.take(self.0.len() + 1).last().unwrap_or_default()
    }

    /// Today's name, and then the earlier ones.
    pub(crate) fn all_names(&self, id: &str) -> Vec<String> {
        let (mut names, mut next) = (vec![id.to_owned()], 0);
        while let Some(name) = names
            .get(next)
            .cloned()
            .filter(|_| next <= self.0.len().pow(2))
        {
            let earlier = self
                .0
                .iter()
                .filter_map(|one| one.rename(&name, &one.to, &one.from));
            names.extend(earlier.filter(|earlier| self.step(earlier).as_ref() == Some(&name)));
            next += 1;
        }
        names
    }

    /// Today's names for a target, and for the parts that have left it.
    pub(crate) fn heirs<'a>(&'a self, target: &'a str) -> impl Iterator<Item = String> {
        let parts = self
            .0
            .iter()
            .map(|one| &*one.from)
            .filter(move |from| rest(from, target).is_some());
        parts.chain([target]).map(|name| self.current(name))
    }

    /// Takes one commit's ids. Two benchmarks under one name would be taken for a change.
    pub(crate) fn check(&self, ids: impl Iterator<Item = impl AsRef<str>>) -> Result<()> {
        let mut seen = HashMap::new();
        for id in ids.take_while(|_| !self.is_empty()) {
            let id = id.as_ref();
            if let Some(other) = seen
                .insert(self.current(id), id.to_owned())
                .filter(|other| other != id)
            {
                bail!(Usage(format!(
                    "an [[alias]] joins {other} and {id}, and one commit has both; \
                     remove or narrow it"
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aliases(all: &[[&str; 2]]) -> Result<Aliases> {
        Aliases::new(all.iter().map(|[from, to]| Alias {
            from: from.to_string(),
            to: to.to_string(),
        }))
    }

    #[test]
    fn names_are_followed_whole_part_by_whole_part() {
        let aliases =
            aliases(&[["p/t/a", "p/t/b"], ["old", "p"], ["p/t/f", "p/t/f::small"]]).unwrap();
        let ids = ["old/t/a::1", "p/t/ab", "older/t/a", "p/t/f", "p/t/f::large"];
        assert_eq!(
            ids.map(|id| aliases.current(id)),
            [
                "p/t/b::1",
                "p/t/ab",
                "older/t/a",
                "p/t/f::small",
                "p/t/f::large"
            ]
        );
        assert_eq!(
            aliases.all_names("p/t/b"),
            ["p/t/b", "p/t/a", "old/t/b", "old/t/a"]
        );
    }

    #[test]
    fn a_circle_or_a_change_of_depth_is_refused() {
        assert!(aliases(&[["a", "b"], ["b", "a"]]).is_err() && aliases(&[["a", "a"]]).is_err());
        assert!(aliases(&[["a/t", "b"]]).is_err());
    }
}
