//! One metric's measurements as a graph of builds, solved for a level at each commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use model::record::Metric;
use model::{Better, INSTRUCTIONS, Mark, Pair, Percentiles, Point, TIME};
use statistics::levels::{Edge, Levels};
use statistics::redundant_links::{self, Groups};
use statistics::{Estimate, FEWEST_PAIRS, contradictions, exp, quantile};

use crate::history::{BuildNumber, History, Measured, Results, Summary, Versions};

/// Lord's range test: the mean of three values is within 1.3 of their range, 95 times
/// in 100.
const LONE_MARGIN: f64 = 2.6;

/// A clock may tick every 10 ns, and a sample may last only 2 µs. That puts a standard
/// error of this share on a build's time, which no number of pairs removes.
const CLOCK_TICK: f64 = 0.0015;

/// A commit of the line, with its build of the benchmark's target.
#[derive(Clone, Copy)]
pub(super) struct CommitBuild {
    /// Its place on the line.
    pub position: usize,
    pub build: BuildNumber,
}

/// A commit that has a point, with its build's newest measurement.
pub(super) struct Visited<'a> {
    pub position: usize,
    pub commit: &'a Arc<str>,
    pub build: BuildNumber,
    pub node: usize,
    pub measured: &'a Measured,
}

/// All that is known of one metric in one version of the benchmark.
struct Node<'a> {
    /// Its newest measurement of its own, as against being another's reference.
    own: Option<&'a Measured>,
    pairs: usize,
}

pub(super) struct Graph<'a> {
    history: &'a History,
    versions: Versions<'a>,
    pub results: &'a Results,
    pub metric: &'a Metric,
    nodes: Vec<Node<'a>>,
    pub line: Vec<Visited<'a>>,
    /// Each build always gave the same value, so the machine has no part in it.
    pub is_exact: bool,
    pub levels: Levels,
    /// The logarithm of each root's value. Absent where nothing was paired with it.
    scales: HashMap<usize, f64>,
    /// The measurements that were taken to confirm a change, by their new and their old
    /// node.
    pub repeats: HashMap<(usize, usize), Vec<&'a Measured>>,
    /// The pairings that only put a commit on the chart, and that nothing better has replaced.
    provisional: Vec<Edge>,
    /// Where there are such, a number for each node that equals those of the nodes to which better
    /// pairings link it.
    settled_groups: Vec<usize>,
}

impl<'a> Graph<'a> {
    pub(super) fn new(
        history: &'a History,
        results: &'a Results,
        metric: &'a Metric,
        commits: &'a [Arc<str>],
        builds: &[CommitBuild],
    ) -> Self {
        let (all, versions) = (&results.metrics[metric], history.versions(results));
        let (mut index, mut nodes) = (
            HashMap::with_capacity(all.len()),
            Vec::<Node>::with_capacity(all.len()),
        );
        let (mut edges, mut readings) = (
            Vec::with_capacity(all.len()),
            Vec::with_capacity(2 * all.len()),
        );
        let (mut confirms, mut provisional) = (Vec::new(), Vec::new());
        let (mut repeats, mut firsts) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        // Instruction counts differ between processors, so they are joined by their
        // ratios like times.
        let mut is_exact = metric.may_be_exact() && metric.name != INSTRUCTIONS;
        for measured in all {
            let pairs = measured.reference.map_or(0, |one| one.pairs as usize);
            let is_confirmation = measured.confirmation().is_some();
            let is_full = (measured.confirmation())
                .is_some_and(|place| results.confirmations[place].1.is_of_full_runs);
            let mut add = |build, side: Summary| {
                let node = *index.entry(versions.of(build)).or_insert(nodes.len());
                nodes.extend((node == nodes.len()).then_some(Node {
                    own: None,
                    pairs: 0,
                }));
                nodes[node].pairs += pairs;
                // By fingerprint, since another compiler may give a commit another count.
                is_exact = is_exact
                    && side.is_constant
                    && side.median == *firsts.entry(build).or_insert(side.median);
                readings.push((node, side.median, is_full));
                node
            };
            let new = add(measured.build, measured.own);
            if let Some(reference) = measured.reference {
                let old = add(reference.build, reference.side);
                let edge = measured.ratio.map(|ratio| Edge { new, old, ratio });
                match is_confirmation || pairs >= FEWEST_PAIRS {
                    true => edges.extend(edge),
                    false => provisional.extend(edge),
                }
                confirms.resize(edges.len(), is_confirmation);
                if is_confirmation {
                    repeats.entry((new, old)).or_default().push(measured);
                }
            }
            nodes[new].own = Some(measured);
        }
        let mut settled_groups = Vec::new();
        if !provisional.is_empty() {
            settled_groups = Groups::of(nodes.len(), &edges).roots();
            provisional
                .retain(|edge| !is_exact && settled_groups[edge.new] != settled_groups[edge.old]);
        }
        edges.extend(provisional.clone());
        edges.retain(|_| !is_exact);
        confirms.resize(edges.len(), false);

        let on_line = |&CommitBuild { position, build }: &CommitBuild| {
            let node = *index.get(&versions.of(build))?;
            Some(Visited {
                position,
                build,
                commit: &commits[position],
                node,
                measured: nodes[node].own?,
            })
        };
        let line: Vec<_> = builds.iter().filter_map(on_line).collect();
        let mut positions = vec![None; nodes.len()];
        line.iter()
            .for_each(|one| positions[one.node] = Some(one.position));
        let span = |edge: &Edge| {
            positions[edge.new]
                .zip(positions[edge.old])
                .map_or(usize::MAX, |(a, b)| a.abs_diff(b))
        };
        redundant_links::discount(nodes.len(), &mut edges, span);
        let to_newest = line
            .iter()
            .filter_map(|one| Some((one.node, line.last()?.node)));
        let neighbours = line.windows(2).map(|two| (two[1].node, two[0].node));
        let compared = neighbours.chain(to_newest);
        let solve = |edges: &[Edge]| Levels::solve(nodes.len(), edges, compared.clone());
        let levels = contradictions::settled(&edges, &confirms, solve);
        let scales = scales(metric, &readings, &edges, &levels);
        Self {
            history,
            versions,
            results,
            metric,
            nodes,
            line,
            is_exact,
            levels,
            scales,
            repeats,
            provisional,
            settled_groups,
        }
    }

    /// Whether only a commit's first few pairs link these two nodes.
    pub(super) fn is_provisional(&self, a: usize, b: usize) -> bool {
        !self.provisional.is_empty()
            && self.settled_groups[a] != self.settled_groups[b]
            && self.are_linked(a, b)
    }

    /// Returns what those pairs gave, if they were of these very nodes.
    pub(super) fn first_look(&self, new: usize, old: usize) -> Option<Estimate> {
        let edge = (self.provisional.iter())
            .find(|edge| [(new, old), (old, new)].contains(&(edge.new, edge.old)))?;
        let value = if edge.new == new {
            edge.ratio.value
        } else {
            -edge.ratio.value
        };
        Some(Estimate {
            value,
            ..edge.ratio
        })
    }

    /// Returns the commit whose build stands for all of a node's.
    pub(super) fn timed_at(&self, node: usize) -> Option<&Visited<'a>> {
        (self.line.iter()).find(|one| one.node == node && self.versions.of(one.build) == one.build)
    }

    /// Whether more than a few pairs were taken of these two commits' versions.
    pub(super) fn has_link(&self, old: &Visited, new: &Visited) -> bool {
        let ends = [old, new].map(|one| self.versions.of(one.build));
        self.results.metrics[self.metric].iter().any(|one| {
            one.reference.is_some_and(|other| {
                other.pairs as usize >= FEWEST_PAIRS
                    && [other.build, one.build].map(|build| self.versions.of(build)) == ends
            })
        })
    }

    /// Added to a node's level, it gives the logarithm of its value.
    pub(super) fn scale(&self, node: usize) -> Option<f64> {
        self.scales.get(&self.levels.root[node]).copied()
    }

    /// A commit's value on the chart. Where nothing was paired with it, that is its own median.
    pub(super) fn value(&self, commit: &Visited) -> f64 {
        match self.scale(commit.node) {
            Some(scale) => exp(scale + self.levels.level(commit.node).value),
            None => commit.measured.own.median,
        }
    }

    /// What the older commit gave beside the newer one, and so with the same compiler,
    /// or else by itself.
    pub(super) fn before(&self, old: &Visited, new: &Visited) -> f64 {
        let is_old = |build| self.versions.of(build) == self.versions.of(old.build);
        new.measured
            .reference
            .filter(|one| is_old(one.build))
            .map_or(old.measured.own, |one| one.side)
            .median
    }

    /// Whether these very builds were measured against each other to confirm a change.
    pub(super) fn was_repeated(&self, old: &Visited, new: &Visited) -> bool {
        let number = |build| self.history.known(build).number;
        let is_theirs = |one: &&Measured| {
            number(one.build) == new.build
                && one
                    .reference
                    .is_some_and(|other| number(other.build) == old.build)
        };
        let repeats = self.repeats.get(&(new.node, old.node));
        repeats.is_some_and(|all| all.iter().any(is_theirs))
    }

    pub(super) fn are_linked(&self, a: usize, b: usize) -> bool {
        self.levels.root[a] == self.levels.root[b]
    }

    pub(super) fn points(&self) -> Vec<Point> {
        let mut previous = None;
        let point = |visited: &Visited| {
            let (commit, node, measured) = (visited.commit, visited.node, visited.measured);
            let before = previous.replace(node);
            let raw = measured.own.median;
            // The interval is of the ratio to the newest point, which is what a reader
            // compares with.
            let mut level = self.levels.level(node);
            if let Some(newest) = self
                .line
                .last()
                .filter(|newest| self.are_linked(newest.node, node))
            {
                level.variance = self.levels.difference(node, newest.node).variance;
                if node != newest.node && !self.metric.may_be_exact() {
                    level.variance += CLOCK_TICK.powi(2);
                }
            }
            let interval = match self.scale(node) {
                Some(scale) => Estimate {
                    value: scale + level.value,
                    ..level
                }
                .interval(),
                // Nothing cancels the machine, so all that is known is how far its own
                // runs were apart.
                None if raw > 0.0 => {
                    let margin = LONE_MARGIN * f64::from(measured.own.spread);
                    [-margin, margin].map(|log| (raw * exp(log)).min(f64::MAX))
                }
                None => [raw; 2],
            };
            let (at, facts) = (
                measured.percentiles(),
                &self.history.conditions(measured).facts,
            );
            Point {
                commit: commit.clone(),
                value: self.value(visited),
                interval,
                raw,
                pairs: self.nodes[node].pairs,
                carried: before == Some(node),
                unpaired: !self.is_exact
                    && before.is_some_and(|before| !self.are_linked(before, node)),
                provisional: before.is_some_and(|before| self.is_provisional(before, node)),
                facts: (!facts.is_empty() && self.metric.name == TIME).then(|| facts.clone()),
                percentiles: (!at.is_empty()).then(|| {
                    Box::new(Percentiles {
                        p50: at[50],
                        p95: at[95],
                        p99: at[99],
                    })
                }),
            }
        };
        self.line.iter().map(point).collect()
    }

    pub(super) fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for two in self
            .line
            .windows(2)
            .filter(|two| !two[0].measured.has_conditions_of(two[1].measured))
        {
            marks.extend(
                self.differences(&two[0], &two[1])
                    .map(|(name, values)| Mark {
                        commit: two[1].commit.to_string(),
                        name: name.to_owned(),
                        from: values.old.to_owned(),
                        to: values.new.to_owned(),
                    }),
            );
        }
        marks
    }

    /// The compiler, the processor and each fact, where two commits' measurements
    /// differ in them.
    pub(super) fn differences(
        &self,
        old: &Visited,
        new: &Visited,
    ) -> impl Iterator<Item = (&'a str, Pair<&'a str>)> {
        let sides = Pair { old, new }.map(|side| self.history.conditions(side.measured));
        let names: BTreeSet<_> = sides
            .into_iter()
            .flat_map(|side| side.facts.keys())
            .collect();
        let fact = move |name: &'a String| {
            (
                name.as_str(),
                sides.map(|side| side.facts.get(name).map_or("not given", String::as_str)),
            )
        };
        let machine = [
            ("rustc", sides.map(|side| &*side.rustc)),
            ("cpu", sides.map(|side| &*side.cpu)),
        ];
        machine
            .into_iter()
            .chain(names.into_iter().map(fact))
            .filter(|(_, values)| values.differs())
    }
}

/// Every reading says what the root would have taken at that moment. Noise mostly makes
/// things worse, so the scale is the better quartile: the machine on a good day. A reading comes
/// with whether it is of full runs that overruled the quick rounds, and then only those count.
fn scales(
    metric: &Metric,
    readings: &[(usize, f64, bool)],
    edges: &[Edge],
    levels: &Levels,
) -> HashMap<usize, f64> {
    let mut implied = HashMap::<_, Vec<_>>::new();
    edges
        .iter()
        .for_each(|edge| _ = implied.entry(levels.root[edge.new]).or_default());
    let overruled = BTreeSet::from_iter(
        readings
            .iter()
            .filter(|one| one.2)
            .map(|one| levels.root[one.0]),
    );
    let counts = |&&(node, median, is_full): &&_| {
        median > 0.0 && (is_full || !overruled.contains(&levels.root[node]))
    };
    for &(node, median, _) in readings.iter().filter(counts) {
        implied
            .entry(levels.root[node])
            .and_modify(|logs| logs.push(median.ln() - levels.level(node).value));
    }
    let share = if metric.better == Better::Lower {
        0.25
    } else {
        0.75
    };
    implied
        .into_iter()
        .filter_map(|(root, logs)| Some((root, quantile(&logs, share)?)))
        .collect()
}
