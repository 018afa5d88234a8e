//! Lays one testbed's history along a line of commits, and makes its series.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use model::record::target_of;
use model::{BenchmarkId, Change, ChangeKind, CommitId, Pair, Point, Series, TIME};
use statistics::recovery::mark_recovered;
use statistics::{Estimate, departs};

use super::findings::Sensitivity;
use super::graph::{CommitBuild, Graph, Visited};
use crate::history::History;

pub(crate) struct Line<'a> {
    history: &'a History,
    commits: Vec<Arc<str>>,
    /// The commits that have a build, by target.
    builds: HashMap<&'a str, Vec<CommitBuild>>,
}

/// A step, or two neighbours between which the gate may yet find one.
pub(crate) struct Suspect {
    pub benchmark: BenchmarkId,
    pub metric: String,
    /// The positions of the measured commits on either side.
    pub between: Pair<usize>,
    /// A log ratio. It is infinite from or to zero, and zero where no step shows.
    pub size: f64,
    /// The two commits' own pairs, if they have any, don't speak against it.
    pub is_seen: bool,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Gate,
    Cause,
    Nothing,
}

impl Suspect {
    pub(crate) fn is_step(&self) -> bool {
        self.size != 0.0
    }
}

/// Long links span so many builds of a target.
const LINK_LENGTHS: [usize; 2] = [4, 16];

/// A row of comparisons gets a long link where its 95% interval is wider than this either way.
const MAX_UNLINKED_MARGIN: f64 = 0.01;

impl<'a> Line<'a> {
    /// `commits` are oldest first.
    pub(crate) fn new(history: &'a History, commits: &[CommitId]) -> Self {
        let mut builds = HashMap::<_, Vec<_>>::new();
        for (position, commit) in commits.iter().enumerate() {
            for (target, state) in history
                .commit(commit)
                .into_iter()
                .flat_map(|state| &state.targets)
            {
                if let Some(build) = state.build() {
                    builds.entry(&**target).or_default().push(CommitBuild {
                        position,
                        build: history.known(build).number,
                    });
                }
            }
        }
        Self {
            history,
            commits: commits.iter().map(|commit| (&**commit).into()).collect(),
            builds,
        }
    }

    fn graphs(&self, benchmark: &str) -> impl Iterator<Item = Graph<'_>> {
        let results = self.history.results(benchmark);
        let build_of = |(position, commit): (usize, &Arc<str>)| {
            Some(CommitBuild {
                position,
                build: self.history.build_at(commit, benchmark)?.number,
            })
        };
        let builds: Cow<[_]> = match results.is_some_and(|results| results.has_moved) {
            true => self
                .commits
                .iter()
                .enumerate()
                .filter_map(build_of)
                .collect(),
            false => self
                .builds
                .get(target_of(benchmark))
                .map_or(&[][..], Vec::as_slice)
                .into(),
        };
        let metrics = results
            .into_iter()
            .flat_map(|results| results.metrics.keys().map(move |metric| (results, metric)));
        let graphs = metrics.map(move |(results, metric)| {
            Graph::new(self.history, results, metric, &self.commits, &builds)
        });
        graphs.filter(|graph| !graph.line.is_empty())
    }

    /// One for each metric, with the time first. They lack their testbed's name.
    pub(crate) fn series(&self, benchmark: &str, smallest: f64) -> Vec<Series> {
        let series = |graph: Graph| {
            let found = graph.changes(Sensitivity {
                smallest,
                keeps_outliers: false,
            });
            let mut changes: Vec<_> = found.into_iter().map(|(_, change)| change).collect();
            // A part starts no confirmation, and a benchmark has so many that some
            // would step by chance.
            let is_detail = graph.metric.series(benchmark).is_detail();
            changes.retain(|change| {
                !is_detail || change.confirmed || change.kind == ChangeKind::Drift
            });
            mark_recovered(&mut changes);
            let mut points = graph.points();
            mark_provisional(&mut changes, &mut points);
            Series {
                changes,
                points,
                marks: if graph.metric.name == TIME {
                    graph.marks()
                } else {
                    Vec::new()
                },
                distribution: graph.line[graph.line.len() - 1]
                    .measured
                    .percentiles()
                    .to_vec(),
                ..graph.metric.series(benchmark)
            }
        };
        // divan has ten allocation metrics. Of those that stay zero, the first says it
        // all.
        let says_nothing = |series: &Series| {
            model::is_own_metric(&series.metric)
                && series.metric != "allocations"
                && series.points.iter().all(|point| point.value == 0.0)
        };
        let mut all: Vec<_> = self
            .graphs(benchmark)
            .map(series)
            .filter(|series| !says_nothing(series))
            .collect();
        all.sort_by_key(Series::rank);
        all
    }

    /// Returns the positions of the commits that should be paired directly, since a row of small
    /// comparisons links them only loosely. Each comes after the number of builds that it spans.
    pub(crate) fn missing_links(&self, benchmark: &str) -> Vec<(usize, Pair<usize>)> {
        let mut links = Vec::new();
        for graph in self.graphs(benchmark).filter(|one| one.metric.name == TIME) {
            let builds = Vec::from_iter(
                graph
                    .line
                    .chunk_by(|a, b| a.build == b.build)
                    .map(|run| &run[0]),
            );
            let rows = LINK_LENGTHS
                .iter()
                .flat_map(|&length| builds.windows(length + 1).step_by(length));
            for row in rows {
                let changes = row.windows(2).filter(|two| two[0].node != two[1].node);
                let jumps = Vec::from_iter(
                    changes.map(|two| graph.levels.difference(two[1].node, two[0].node)),
                );
                let whole = Estimate {
                    value: 0.0,
                    variance: jumps.iter().map(|jump| jump.variance).sum(),
                };
                // A measurement of a build that only has a carried result would part it from its source.
                let newest = row[row.len() - 1].node;
                let old = row[0];
                // Pairing cancels the machine only between equal work.
                if 2 * jumps.len() > row.len()
                    && whole.margin() > MAX_UNLINKED_MARGIN
                    && !jumps.iter().any(|&jump| departs(Some(jump)))
                    && graph.are_linked(old.node, newest)
                    && let Some(new) = graph.timed_at(newest)
                    && !graph.has_link(old, new)
                {
                    links.push((row.len() - 1, Pair::new(old.position, new.position)));
                }
            }
        }
        links
    }

    pub(crate) fn suspects(&self, benchmark: &BenchmarkId, smallest: f64) -> Vec<Suspect> {
        let (mut suspects, mut has_time) = (Vec::new(), false);
        for graph in self
            .graphs(benchmark)
            .filter(|graph| !graph.metric.series(benchmark).is_detail())
        {
            let is_time = graph.metric.name == TIME;
            has_time |= is_time;
            let suspect = |old: &Visited, new: &Visited, size, need| Suspect {
                benchmark: benchmark.clone(),
                metric: graph.metric.name.clone(),
                between: Pair::new(old.position, new.position),
                size,
                is_seen: (graph.again(new.node, old.node))
                    .or_else(|| graph.first_look(new.node, old.node))
                    .is_none_or(|own| !size.is_finite() || own.value / size >= 0.5),
                need,
            };
            for (old, new) in graph.line.iter().zip(&graph.line[1..]) {
                // Nothing links the two sides of a new alias or of two databases, or a
                // metric that a reference lacked, until they are paired.
                let can_link = is_time
                    || !graph.is_exact
                        && [old, new].iter().all(|one| one.measured.own.median > 0.0);
                if graph.is_provisional(old.node, new.node)
                    && !graph.repeats.contains_key(&(new.node, old.node))
                    || can_link
                        && !graph.are_linked(old.node, new.node)
                        && (is_time || !graph.repeats.contains_key(&(new.node, old.node)))
                {
                    suspects.push(suspect(old, new, 0.0, Need::Gate));
                }
            }
            for (between, change) in graph.changes(Sensitivity {
                smallest,
                keeps_outliers: true,
            }) {
                // A size in bytes may move a little at every commit.
                if change.kind != ChangeKind::Step
                    || graph.is_exact && change.magnitude() < smallest.ln_1p()
                {
                    continue;
                }
                let Pair { old, new } = between.map(|position| {
                    &graph.line[graph.line.partition_point(|one| one.position < position)]
                });
                // Format 1 has counts instead of explanations.
                let is_explained = graph
                    .confirmation(old, new)
                    .is_some_and(|found| found.explained.is_some() || found.instructions.is_some());
                let need = match graph.was_repeated(old, new) {
                    false => Need::Gate,
                    true if is_explained || !change.confirmed || change.code_has_no_part() => {
                        Need::Nothing
                    }
                    true => Need::Cause,
                };
                let ratio = (change.code_ratio.filter(|&code| code != 1.0)).or(change.ratio);
                let size = ratio
                    .filter(|&ratio| ratio >= 0.0)
                    .map_or(f64::INFINITY, f64::ln);
                suspects.push(suspect(old, new, size, need));
            }
        }
        // Causes are found from the profiles of a time.
        for one in suspects
            .iter_mut()
            .filter(|one| !has_time && one.need == Need::Cause)
        {
            one.need = Need::Nothing;
        }
        suspects
    }
}

/// A step that the gate has not confirmed is no fact, and nor is a drift across such points.
fn mark_provisional(changes: &mut [Change], points: &mut [Point]) {
    if changes.iter().all(|one| one.confirmed) {
        return;
    }
    let places: HashMap<_, _> = points
        .iter()
        .map(|point| point.commit.clone())
        .zip(0..)
        .collect();
    for change in changes.iter_mut().filter(|one| !one.confirmed) {
        let own = &mut points[places[&*change.commit]..=places[change.last_commit()]];
        own[0].provisional |= change.kind == ChangeKind::Step;
        change.is_provisional = own.iter().any(|point| point.provisional);
    }
}

#[cfg(test)]
mod tests {
    use model::Better;
    use model::record::{Confirmation, Measurement, Metric, Samples, Target, Visit};

    use super::*;

    /// Takes each pairing's new commit, its old one, their ratio, and whether it is a confirmation.
    fn paired(commits: &[&str], pairings: &[(&str, &str, f64, bool)]) -> Series {
        shuffled(commits, pairings, None)
    }

    /// Each confirmation gave this ratio in other layouts.
    fn shuffled(
        commits: &[&str],
        pairings: &[(&str, &str, f64, bool)],
        across: Option<f64>,
    ) -> Series {
        let mut history = History::default();
        let mut add = |commit: &str, reference: Option<&str>, ratio: f64, confirms: bool| {
            let noise = [0.994, 1.006, 0.998, 1.002, 0.99, 1.01, 1.0, 1.0];
            let samples = Samples {
                metric: Metric {
                    name: TIME.into(),
                    unit: "ns".into(),
                    better: Better::Lower,
                },
                values: noise.map(|noise| 1000.0 * ratio * noise).into(),
                reference_values: reference.map_or(Vec::new(), |_| vec![1000.0; noise.len()]),
                distribution: Vec::new(),
            };
            let confirmation = Confirmation {
                across_layouts: across.map(|ratio| Samples {
                    values: noise.map(|noise| 1000.0 * ratio * noise).into(),
                    ..samples.clone()
                }),
                ..Confirmation::default()
            };
            history.add(Visit {
                commit: commit.into(),
                targets: vec![Target {
                    name: "p/t".into(),
                    build: Some(commit.into()),
                    ..Target::default()
                }],
                measurements: vec![Measurement {
                    benchmark: "p/t/f".into(),
                    build: commit.into(),
                    reference: reference.map(Into::into),
                    samples: vec![samples],
                    confirmation: confirms.then_some(confirmation),
                    ..Measurement::default()
                }],
                ..Visit::default()
            });
        };
        add(commits[0], None, 1.0, false);
        for &(new, old, ratio, confirms) in pairings {
            add(new, Some(old), ratio, confirms);
        }
        let commits: Vec<_> = commits.iter().copied().map(CommitId::from).collect();
        let mut all = Line::new(&history, &commits).series("p/t/f", 0.03);
        all.remove(0)
    }

    #[test]
    fn a_step_has_the_size_of_its_two_points_whatever_its_neighbours_say() {
        // Commits d and e read too slow, by too little to be a step of their own.
        let series = paired(
            &["a", "b", "c", "d", "e"],
            &[
                ("b", "a", 1.0, false),
                ("c", "a", 0.753, false),
                ("d", "a", 0.77, false),
                ("e", "a", 0.78, false),
                ("c", "b", 0.755, true),
            ],
        );
        let [step] = &series.changes[..] else {
            panic!("{:?}", series.changes)
        };
        let [from, to] = [1, 2].map(|index| series.points[index].value);
        let (ratio, [low, high]) = (step.ratio.unwrap(), step.interval.unwrap());
        assert!((ratio - 0.754).abs() < 0.001, "{ratio}");
        assert_eq!((&*step.commit, step.from, step.to), ("c", from, to));
        assert!((ratio - to / from).abs() < 1e-12);
        assert!(step.confirmed && low < 0.75 && 0.755 < high);
    }

    #[test]
    fn a_step_that_other_layouts_undo_is_no_regression() {
        for (ratio, across, words) in [
            (1.08, 1.0, "+8.0%, code layout"),
            (0.9, 1.01, "−10.0%, code layout"),
            (1.2, 1.06, "+6.0%, slower (+20.0% in this code layout)"),
            (1.08, 1.07, "+8.0%, slower"),
        ] {
            let series = shuffled(&["a", "b"], &[("b", "a", ratio, true)], Some(across));
            assert_eq!(model::text::change(&series, &series.changes[0]), words);
        }
    }

    #[test]
    fn a_count_stays_exact_where_another_compiler_gives_a_commit_another() {
        let mut history = History::default();
        // Commit b is built again as b2, to be c's reference.
        for (commit, build, counts) in [
            ("a", "a", Some((0.0, None))),
            ("b", "b", Some((100.0, Some(("a", 0.0))))),
            ("b", "b2", None),
            ("c", "c", Some((90.0, Some(("b2", 90.0))))),
            ("d", "d", Some((91.0, Some(("c", 90.0))))),
        ] {
            let measurement = |(own, other): (f64, Option<(&str, f64)>)| Measurement {
                benchmark: "p/t/f".into(),
                build: build.into(),
                reference: other.map(|other| other.0.into()),
                samples: vec![Samples {
                    metric: Metric {
                        name: "allocations".into(),
                        unit: "count".into(),
                        better: Better::Lower,
                    },
                    values: vec![own; 4],
                    reference_values: other.map_or(Vec::new(), |other| vec![other.1; 4]),
                    distribution: Vec::new(),
                }],
                ..Measurement::default()
            };
            let targets = vec![Target {
                name: "p/t".into(),
                build: Some(build.into()),
                ..Target::default()
            }];
            history.add(Visit {
                commit: commit.into(),
                targets,
                measurements: Vec::from_iter(counts.map(measurement)),
                ..Visit::default()
            });
        }
        let series = Line::new(&history, &["a", "b", "c", "d"].map(CommitId::from))
            .series("p/t/f", 0.03)
            .remove(0);
        let steps: Vec<_> = series
            .changes
            .iter()
            .map(|step| (&*step.commit, step.from, step.to))
            .collect();
        assert_eq!(steps, [("b", 0.0, 100.0), ("d", 90.0, 91.0)]);
    }
}
