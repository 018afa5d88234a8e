//! Makes one benchmark's series from its measurements.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use benchtrail_reports::{Better, Change, ChangeKind, Mark, Percentiles, Point, Series, TIME};

use super::changes::{self, Observation};
use super::levels::{Edge, Levels};
use super::ratio::{log_ratio, median, quantile};
use crate::history::{History, Measured};
use crate::record::{Metric, Samples};

/// Times closer than this are never a change: it is a fraction of a cycle.
pub(crate) const NEGLIGIBLE_NS: f64 = 0.2;

/// A commit of the line, with its build of the benchmark's target.
#[derive(Clone, Copy)]
pub(super) struct Stop<'a> {
    /// Its place on the line.
    pub position: usize,
    pub commit: &'a str,
    pub build: &'a str,
}

/// All that is known of one metric in one build.
#[derive(Default)]
struct Node<'a> {
    /// Its newest measurement of its own, as against being another's reference.
    own: Option<(&'a Measured, &'a Samples)>,
    /// Its values in each measurement, on either side.
    values: Vec<&'a [f64]>,
    pairs: usize,
}

pub(super) fn of_benchmark(benchmark: &str, testbed: &str, history: &History, stops: &[Stop]) -> Vec<Series> {
    let measurements = &history.measurements[benchmark];
    let metrics: BTreeSet<_> =
        measurements.iter().flat_map(|one| &one.measurement.samples).map(|samples| &samples.metric).collect();
    let series = metrics.into_iter().map(|metric| {
        let graph = Graph::new(metric, measurements, history, stops);
        let points = graph.points();
        Series {
            benchmark: benchmark.to_owned(),
            metric: metric.name.clone(),
            unit: metric.unit.clone(),
            better: metric.better,
            testbed: testbed.to_owned(),
            changes: graph.changes(&points),
            marks: graph.marks(),
            points,
        }
    });
    // divan has ten allocation metrics. Of those that stay zero, the first says it all.
    let says_nothing = |series: &Series| {
        crate::framework::divan::is_own_metric(&series.metric)
            && series.metric != "allocations"
            && series.points.iter().all(|point| point.value == 0.0)
    };
    let mut all: Vec<_> =
        series.filter(|series| !series.points.is_empty() && !says_nothing(series)).collect();
    all.sort_by_key(|series| series.metric != TIME);
    all
}

struct Graph<'a> {
    metric: &'a Metric,
    nodes: Vec<Node<'a>>,
    /// The commits that have a point, each with its node and that node's own measurement.
    line: Vec<(Stop<'a>, usize, &'a Measured, &'a Samples)>,
    /// Each build always gave the same value, so the machine has no part in it.
    is_exact: bool,
    levels: Levels,
    /// For each root, the logarithm of its value. Absent where nothing was paired with it.
    scales: HashMap<usize, f64>,
}

impl<'a> Graph<'a> {
    fn new(
        metric: &'a Metric,
        measurements: &'a [Measured],
        history: &'a History,
        stops: &[Stop<'a>],
    ) -> Self {
        let (mut index, mut nodes, mut edges) = (HashMap::new(), Vec::<Node>::new(), Vec::new());
        for measured in measurements {
            let measurement = &measured.measurement;
            let Some(samples) = measurement.samples.iter().find(|samples| samples.metric == *metric) else {
                continue;
            };
            let mut add = |build: &'a str, values: &'a [f64]| {
                let node = *index.entry(history.canonical(build)).or_insert(nodes.len());
                nodes.resize_with(index.len(), Node::default);
                nodes[node].values.push(values);
                nodes[node].pairs += samples.reference_values.len();
                node
            };
            let new = add(&measurement.build, &samples.values);
            if let Some(reference) =
                measurement.reference.as_ref().filter(|_| !samples.reference_values.is_empty())
            {
                let old = add(reference, &samples.reference_values);
                edges.push((new, old, samples));
            }
            nodes[new].own = Some((measured, samples));
        }

        let is_constant =
            |node: &Node| node.values.iter().copied().flatten().all(|&value| value == node.values[0][0]);
        let is_exact = metric.may_be_exact() && nodes.iter().all(is_constant);
        let paired = edges.into_iter().filter(|_| !is_exact);
        let edges: Vec<_> = paired
            .filter_map(|(new, old, samples)| {
                Some(Edge { new, old, ratio: log_ratio(&samples.values, &samples.reference_values)? })
            })
            .collect();
        let on_line = |&stop: &Stop<'a>| {
            let node = *index.get(stop.build)?;
            nodes[node].own.map(|(measured, samples)| (stop, node, measured, samples))
        };
        let line: Vec<_> = stops.iter().filter_map(on_line).collect();
        let to_newest = line.iter().filter_map(|one| Some((one.1, line.last()?.1)));
        let levels = Levels::solve(
            nodes.len(),
            &edges,
            line.windows(2).map(|two| (two[1].1, two[0].1)).chain(to_newest),
        );

        // Every reading says what the root would have taken at that moment. Noise mostly makes
        // things worse, so the scale is the better quartile: the machine on a good day.
        let mut implied = HashMap::<_, Vec<_>>::new();
        for node in edges.iter().flat_map(|edge| [edge.new, edge.old]).collect::<BTreeSet<_>>() {
            let logs = nodes[node]
                .values
                .iter()
                .filter_map(|values| median(values))
                .filter(|&value| value > 0.0)
                .map(f64::ln);
            implied
                .entry(levels.root[node])
                .or_default()
                .extend(logs.map(|log| log - levels.level(node).value));
        }
        let share = if metric.better == Better::Lower { 0.25 } else { 0.75 };
        let scales =
            implied.into_iter().filter_map(|(root, logs)| Some((root, quantile(&logs, share)?))).collect();
        Self { metric, nodes, line, is_exact, levels, scales }
    }

    /// Turns a node's log level into its value.
    fn scale(&self, node: usize) -> Option<f64> {
        self.scales.get(&self.levels.root[node]).map(|log| log.exp())
    }

    fn points(&self) -> Vec<Point> {
        let mut previous = None;
        let point = |&(stop, node, measured, samples): &(Stop, usize, &Measured, &Samples)| {
            let before = previous.replace(node);
            let raw = median(&samples.values).unwrap_or_default();
            // The interval is of the ratio to the newest point, which is what a reader compares with.
            let mut level = self.levels.level(node);
            if let Some(newest) =
                self.line.last().filter(|newest| self.levels.root[newest.1] == self.levels.root[node])
            {
                level.variance = self.levels.difference(node, newest.1).variance;
            }
            let (value, interval) = match self.scale(node) {
                Some(scale) => (scale * level.value.exp(), level.interval().map(|end| scale * end)),
                None => (raw, [raw; 2]),
            };
            let at = |share| quantile(&samples.distribution, share);
            Point {
                commit: stop.commit.to_owned(),
                value,
                interval,
                raw,
                pairs: self.nodes[node].pairs,
                carried: before == Some(node),
                unpaired: !self.is_exact
                    && before.is_some_and(|before| self.levels.root[before] != self.levels.root[node]),
                facts: if self.metric.name == TIME {
                    measured.measurement.facts.clone()
                } else {
                    BTreeMap::new()
                },
                percentiles: (|| Some(Percentiles { p50: at(0.5)?, p95: at(0.95)?, p99: at(0.99)? }))(),
            }
        };
        self.line.iter().map(point).collect()
    }

    fn changes(&self, points: &[Point]) -> Vec<Change> {
        let change = |index: usize, from: f64, to: f64, interval| {
            let (before, after) = (self.line[index - 1].0, self.line[index].0);
            Change {
                commit: after.commit.to_owned(),
                previous: before.commit.to_owned(),
                unmeasured: after.position - before.position - 1,
                kind: ChangeKind::Step,
                ratio: Some(to / from).filter(|ratio| ratio.is_finite() && from > 0.0),
                interval,
                from,
                to,
            }
        };
        if self.is_exact {
            let moved = (1..points.len()).filter(|&index| points[index].value != points[index - 1].value);
            return moved
                .map(|index| change(index, points[index - 1].value, points[index].value, None))
                .collect();
        }

        // Commits that share a build are one observation.
        let firsts: Vec<_> = (0..points.len()).filter(|&index| !points[index].carried).collect();
        let mut changes = Vec::new();
        for run in firsts.chunk_by(|_, &next| !points[next].unpaired) {
            let node = |place: usize| self.line[run[place]].1;
            let Some(scale) = self.scale(node(0)) else { continue };
            let observe = |place: usize| Observation {
                level: self.levels.level(node(place)),
                jump: self.levels.difference(node(place), node(place.saturating_sub(1))),
            };
            for step in changes::steps(&(0..run.len()).map(observe).collect::<Vec<_>>()) {
                let from = scale * step.from.exp();
                let to = from * step.size.value.exp();
                if self.metric.name != TIME || (to - from).abs() >= NEGLIGIBLE_NS {
                    changes.push(change(run[step.index], from, to, Some(step.size.interval())));
                }
            }
        }
        changes
    }

    fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for two in self.line.windows(2) {
            let (old, new) = (two[0].2, two[1].2);
            let names: BTreeSet<_> =
                old.measurement.facts.keys().chain(new.measurement.facts.keys()).collect();
            let facts = names.into_iter().map(|name| {
                (
                    &**name,
                    [old, new]
                        .map(|side| side.measurement.facts.get(name).map_or("not given", String::as_str)),
                )
            });
            let machine = [("rustc", [&*old.rustc, &*new.rustc]), ("cpu", [&*old.cpu, &*new.cpu])];
            for (name, [from, to]) in machine.into_iter().chain(facts).filter(|(_, [from, to])| from != to) {
                marks.push(Mark {
                    commit: two[1].0.commit.to_owned(),
                    name: name.to_owned(),
                    from: from.to_owned(),
                    to: to.to_owned(),
                });
            }
        }
        marks
    }
}
