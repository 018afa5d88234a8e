//! Which builds are one version of a benchmark, because it reaches no change between them.

use foldhash::{HashMap, HashSet};

use super::{BuildNumber, History, Results};

pub(crate) struct Versions<'a> {
    history: &'a History,
    /// The build that each carried result came from.
    sources: HashMap<BuildNumber, BuildNumber>,
}

impl History {
    /// A build that has since been timed stands for itself.
    pub(crate) fn versions(&self, results: &Results) -> Versions<'_> {
        let mut versions = Versions {
            history: self,
            sources: HashMap::default(),
        };
        if results.carried.is_empty() {
            return versions;
        }
        let all = results.metrics.values().flatten();
        let own = all.filter(|one| one.confirmation().is_none());
        let timed: HashSet<_> = own.map(|one| self.known(one.build).number).collect();
        for &(build, source) in &results.carried {
            let (build, source) = (self.known(build).number, versions.of(source));
            if build != source && !timed.contains(&build) {
                versions.sources.entry(build).or_insert(source);
            }
        }
        versions
    }
}

impl Versions<'_> {
    /// The build that stands for all of this one's version.
    pub(crate) fn of(&self, build: BuildNumber) -> BuildNumber {
        let mut build = self.history.known(build).number;
        while let Some(&source) = self.sources.get(&build) {
            build = source;
        }
        build
    }

    pub(super) fn carried(&self) -> impl Iterator<Item = BuildNumber> {
        self.sources.keys().copied()
    }
}
