//! One metric's measurements as a graph of builds, solved for a level at each commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use benchtrail_reports::{Better, INSTRUCTIONS, Mark, Percentiles, Point, TIME};

use super::levels::{Edge, Levels};
use crate::history::{History, Measured, Side, Summary};
use crate::record::Metric;
use crate::statistics::quantile;

/// A commit of the line, with its build of the benchmark's target.
#[derive(Clone, Copy)]
pub(super) struct Stop<'a> {
    /// Its place on the line.
    pub position: usize,
    pub commit: &'a str,
    pub build: &'a str,
}

/// A commit that has a point, with its build's newest measurement.
pub(super) struct Visited<'a> {
    pub stop: Stop<'a>,
    pub node: usize,
    pub measured: &'a Measured,
    pub summary: &'a Summary,
}

/// All that is known of one metric in one build.
#[derive(Default)]
struct Node<'a> {
    /// Its newest measurement of its own, as against being another's reference.
    own: Option<(&'a Measured, &'a Summary)>,
    /// Its values in each measurement, on either side.
    sides: Vec<Side>,
    pairs: usize,
}

pub(super) struct Graph<'a> {
    pub metric: &'a Metric,
    nodes: Vec<Node<'a>>,
    pub line: Vec<Visited<'a>>,
    /// Each build always gave the same value, so the machine has no part in it.
    pub is_exact: bool,
    pub levels: Levels,
    /// For each root, the logarithm of its value. Absent where nothing was paired with it.
    scales: HashMap<usize, f64>,
    /// The measurements that were taken to confirm a change, by their new and their old node.
    pub repeats: HashMap<(usize, usize), Vec<(&'a Measured, &'a Summary)>>,
}

impl<'a> Graph<'a> {
    pub(super) fn new(
        metric: &'a Metric,
        all: &'a [Measured],
        history: &'a History,
        stops: &[Stop<'a>],
    ) -> Self {
        let (mut index, mut nodes, mut edges) = (HashMap::new(), Vec::<Node>::new(), Vec::new());
        let mut repeats = HashMap::<_, Vec<_>>::new();
        for measured in all {
            let Some(summary) = measured.summaries.iter().find(|summary| *summary.metric == *metric) else {
                continue;
            };
            let mut add = |build: &'a str, side| {
                let node = *index.entry(history.canonical(build)).or_insert(nodes.len());
                nodes.resize_with(index.len(), Node::default);
                nodes[node].sides.push(side);
                nodes[node].pairs += summary.pairs;
                node
            };
            let new = add(&measured.build, summary.own);
            if let Some((reference, side)) = measured.reference.as_ref().zip(summary.reference) {
                let old = add(reference, side);
                edges.extend(summary.ratio.map(|ratio| Edge { new, old, ratio }));
                if measured.inquiry.is_some() {
                    repeats.entry((new, old)).or_default().push((measured, summary));
                }
            }
            nodes[new].own = Some((measured, summary));
        }

        let is_constant = |node: &Node| {
            node.sides.iter().all(|side| side.is_constant && side.median == node.sides[0].median)
        };
        // Instruction counts differ between processors, so they are joined by their ratios like times.
        let is_exact = metric.may_be_exact() && metric.name != INSTRUCTIONS && nodes.iter().all(is_constant);
        edges.retain(|_| !is_exact);
        let on_line = |&stop: &Stop<'a>| {
            let node = *index.get(stop.build)?;
            nodes[node].own.map(|(measured, summary)| Visited { stop, node, measured, summary })
        };
        let line: Vec<_> = stops.iter().filter_map(on_line).collect();
        let to_newest = line.iter().filter_map(|one| Some((one.node, line.last()?.node)));
        let neighbours = line.windows(2).map(|two| (two[1].node, two[0].node));
        let levels = Levels::solve(nodes.len(), &edges, neighbours.chain(to_newest));
        let scales = scales(metric, &nodes, &edges, &levels);
        Self { metric, nodes, line, is_exact, levels, scales, repeats }
    }

    /// Turns a node's log level into its value.
    pub(super) fn scale(&self, node: usize) -> Option<f64> {
        self.scales.get(&self.levels.root[node]).map(|log| log.exp())
    }

    pub(super) fn are_linked(&self, a: usize, b: usize) -> bool {
        self.levels.root[a] == self.levels.root[b]
    }

    pub(super) fn points(&self) -> Vec<Point> {
        let mut previous = None;
        let point = |&Visited { stop, node, measured, summary }: &Visited| {
            let before = previous.replace(node);
            let raw = summary.own.median;
            // The interval is of the ratio to the newest point, which is what a reader compares with.
            let mut level = self.levels.level(node);
            if let Some(newest) = self.line.last().filter(|newest| self.are_linked(newest.node, node)) {
                level.variance = self.levels.difference(node, newest.node).variance;
            }
            let (value, interval) = match self.scale(node) {
                Some(scale) => (scale * level.value.exp(), level.interval().map(|end| scale * end)),
                None => (raw, [raw; 2]),
            };
            let at = &summary.percentiles;
            Point {
                commit: stop.commit.to_owned(),
                value,
                interval,
                raw,
                pairs: self.nodes[node].pairs,
                carried: before == Some(node),
                unpaired: !self.is_exact && before.is_some_and(|before| !self.are_linked(before, node)),
                facts: if self.metric.name == TIME { (*measured.facts).clone() } else { BTreeMap::new() },
                percentiles: (!at.is_empty()).then(|| Percentiles { p50: at[50], p95: at[95], p99: at[99] }),
            }
        };
        self.line.iter().map(point).collect()
    }

    pub(super) fn marks(&self) -> Vec<Mark> {
        let marks = |two: &[Visited<'a>]| {
            let commit = two[1].stop.commit;
            let mark = move |(name, [from, to]): (&str, [&str; 2])| Mark {
                commit: commit.to_owned(),
                name: name.to_owned(),
                from: from.to_owned(),
                to: to.to_owned(),
            };
            differences(two[0].measured, two[1].measured).map(mark)
        };
        self.line.windows(2).flat_map(marks).collect()
    }
}

/// The compiler, the processor and each fact, where two measurements differ in them.
pub(super) fn differences<'a>(
    old: &'a Measured,
    new: &'a Measured,
) -> impl Iterator<Item = (&'a str, [&'a str; 2])> {
    let names: BTreeSet<_> = old.facts.keys().chain(new.facts.keys()).collect();
    let fact = move |name: &'a String| {
        (name.as_str(), [old, new].map(|side| side.facts.get(name).map_or("not given", String::as_str)))
    };
    let machine = [("rustc", [&*old.rustc, &*new.rustc]), ("cpu", [&*old.cpu, &*new.cpu])];
    machine.into_iter().chain(names.into_iter().map(fact)).filter(|(_, [from, to])| from != to)
}

/// Every reading says what the root would have taken at that moment. Noise mostly makes
/// things worse, so the scale is the better quartile: the machine on a good day.
fn scales(metric: &Metric, nodes: &[Node], edges: &[Edge], levels: &Levels) -> HashMap<usize, f64> {
    let mut implied = HashMap::<_, Vec<_>>::new();
    for node in edges.iter().flat_map(|edge| [edge.new, edge.old]).collect::<BTreeSet<_>>() {
        let (medians, level) = (nodes[node].sides.iter().map(|side| side.median), levels.level(node).value);
        let logs = medians.filter(|&median| median > 0.0).map(|median| median.ln() - level);
        implied.entry(levels.root[node]).or_default().extend(logs);
    }
    let share = if metric.better == Better::Lower { 0.25 } else { 0.75 };
    implied.into_iter().filter_map(|(root, logs)| Some((root, quantile(&logs, share)?))).collect()
}
