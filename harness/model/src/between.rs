//! What changed between two stored commits. Serialised, it is the JSON of `report A..B`.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use crate::{
    Better, Cause, Change, Commit, Culprit, Movement, Pair, Report, SCHEMA, Series, TIME, Verdict,
    blamed, text, word,
};

/// The result of `report A..B`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Between {
    pub schema: u32,
    pub from: Commit,
    pub to: Commit,
    /// One for each testbed.
    pub suites: Vec<Suite>,
    /// Each metric that is no detail, worst first.
    pub benchmarks: Vec<BetweenRow>,
    /// The commits or ranges with a step, oldest first.
    pub causes: Vec<BetweenCause>,
}

/// All of a testbed's benchmarks together, each by its main metric.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Suite {
    pub testbed: String,
    /// The geometric mean of their ratios. Above 1 is worse, also where higher is better.
    pub ratio: Option<f64>,
    /// How many have a ratio.
    pub compared: usize,
    pub regressed: usize,
    pub improved: usize,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BetweenRow {
    pub benchmark: String,
    pub metric: String,
    pub unit: String,
    pub better: Better,
    pub testbed: String,
    #[serde(flatten)]
    pub movement: Movement,
    /// The steps and drifts that were found between the two.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BetweenCause {
    #[serde(flatten)]
    pub cause: Cause,
    pub subject: String,
    /// The likeliest of each benchmark, once each.
    pub culprits: Vec<Culprit>,
    /// Each benchmark with the size of its step, in words.
    #[serde(skip)]
    pub moved: Vec<String>,
}

impl Report {
    /// Between the commits with these indexes.
    pub fn between(&self, ends: Pair<usize>) -> Between {
        let places = self.commits.iter().map(|commit| &*commit.commit);
        let places: HashMap<_, usize> = places.zip(0..).collect();
        let place = |commit: &str| places.get(commit).copied().unwrap_or(usize::MAX);
        let is_inside =
            |previous: &str, last: &str| place(previous) < ends.new && place(last) > ends.old;

        let (mut rows, mut suites) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (series, is_main) in self.headline_series() {
            let Some(movement) = self.movement(series, ends, place) else {
                continue;
            };
            if is_main {
                let suite = suites.entry(&series.testbed).or_default();
                suite.push((series, movement));
            }
            let changes = series.changes.iter();
            let changes = changes.filter(|one| is_inside(&one.previous, one.last_commit()));
            let row = BetweenRow {
                benchmark: series.benchmark.clone(),
                metric: series.metric.clone(),
                unit: series.unit.clone(),
                better: series.better,
                testbed: series.testbed.clone(),
                movement,
                changes: changes.cloned().collect(),
            };
            rows.push((series.worsening(movement.rise()), row));
        }
        rows.sort_by(|(a, one), (b, other)| {
            let by_verdict = one.movement.verdict.cmp(&other.movement.verdict);
            by_verdict.then(b.total_cmp(a))
        });

        let mut causes = self.steps_by_cause();
        causes.retain(|(cause, _)| is_inside(&cause.previous, &cause.commit));
        let causes = causes.into_iter().map(|(cause, all)| BetweenCause {
            cause: cause.clone(),
            subject: self.commits[place(&cause.commit)].subject.clone(),
            culprits: Vec::from_iter(blamed(&all).iter().map(|one| one.culprit().clone())),
            moved: Vec::from_iter(all.iter().map(|moved| text::moved(moved[0].0, moved[0].1))),
        });
        Between {
            schema: SCHEMA,
            from: self.commits[ends.old].clone(),
            to: self.commits[ends.new].clone(),
            suites: Vec::from_iter(suites.iter().map(|(name, all)| Suite::of(name, all))),
            benchmarks: rows.into_iter().map(|(_, row)| row).collect(),
            causes: causes.collect(),
        }
    }

    /// Those that have a point and are no detail, each with whether it is its benchmark's
    /// main one.
    pub fn headline_series(&self) -> impl Iterator<Item = (&Series, bool)> {
        let is_same =
            |a: &Series, b: &Series| (&a.benchmark, &a.testbed) == (&b.benchmark, &b.testbed);
        self.series.chunk_by(is_same).flat_map(|metrics| {
            let mut all: Vec<_> = metrics
                .iter()
                .filter(|one| !one.points.is_empty())
                .collect();
            all.sort_by_key(|series| (series.rank(), series.is_detail()));
            let all = all.into_iter().enumerate();
            all.filter(|(index, series)| *index == 0 || !series.is_detail())
                .map(|(index, series)| (series, index == 0))
        })
    }

    /// `None` where neither commit has a point.
    fn movement(
        &self,
        series: &Series,
        ends: Pair<usize>,
        place: impl Fn(&str) -> usize,
    ) -> Option<Movement> {
        let find = |end| (series.points).binary_search_by_key(&end, |point| place(&point.commit));
        let (verdict, from, to) = match (find(ends.old), find(ends.new)) {
            (Ok(old), Ok(new)) => {
                return Some(series.movement(Pair { old, new }, self.smallest_change));
            }
            (Err(_), Err(_)) => return None,
            (Err(0), Ok(new)) => (Verdict::Added, None, Some(new)),
            (Ok(old), Err(next)) if next == series.points.len() => {
                (Verdict::Removed, Some(old), None)
            }
            (old, new) => (Verdict::Inconclusive, old.ok(), new.ok()),
        };
        let [from, to] = [from, to].map(|index| Some(series.level(index?).value));
        Some(Movement {
            verdict,
            from,
            to,
            ..Movement::default()
        })
    }
}

impl Suite {
    pub fn of(testbed: &str, all: &[(&Series, Movement)]) -> Self {
        let log = |(series, movement): &(&Series, Movement)| {
            let ratio = movement.ratio.filter(|&ratio| ratio > 0.0)?;
            Some(series.worsening(ratio.ln()))
        };
        let logs: Vec<_> = all.iter().filter_map(log).collect();
        let count = |verdict| all.iter().filter(|one| one.1.verdict == verdict).count();
        Self {
            testbed: testbed.to_owned(),
            ratio: (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp()),
            compared: logs.len(),
            regressed: count(Verdict::Regressed),
            improved: count(Verdict::Improved),
        }
    }

    /// `3 slower and 1 faster; +4.2% in the geometric mean of 40 benchmarks`.
    pub fn headline(&self) -> String {
        let mean = self.ratio.map_or(String::new(), |ratio| {
            let all = text::count(self.compared, "benchmark");
            format!("; {} in the geometric mean of {all}", text::ratio(ratio))
        });
        format!(
            "{} slower and {} faster{mean}",
            self.regressed, self.improved
        )
    }
}

impl Between {
    /// `v1.0..v1.1`, by their tags where they have any.
    pub fn range(&self) -> String {
        format!("{}..{}", self.from.name(), self.to.name())
    }

    /// Each suite's headline, after its testbed where there are several.
    pub fn headlines(&self) -> impl Iterator<Item = (Option<&str>, String)> {
        let suites = self.suites.iter();
        suites.map(|suite| (self.testbed(&suite.testbed), suite.headline()))
    }

    fn testbed<'a>(&self, name: &'a str) -> Option<&'a str> {
        (self.suites.len() > 1).then_some(name)
    }

    pub const HEADINGS: [&str; 7] = [
        "Verdict",
        "Benchmark",
        "Before",
        "After",
        "Change",
        "95% interval",
        "Where",
    ];

    pub fn cells(&self, row: &BetweenRow) -> [String; 7] {
        let Movement {
            verdict, from, to, ..
        } = row.movement;
        let mut name = text::abridged(&row.benchmark);
        if row.metric != TIME {
            name += &format!(" ({})", row.metric);
        }
        if let Some(testbed) = self.testbed(&row.testbed) {
            name += &format!(" on {testbed}");
        }
        let shown = |value: Option<f64>| {
            value.map_or("no result".to_owned(), |value| {
                text::quantity(value, &row.unit)
            })
        };
        // The change leaves out what a redefinition or the layout did, and the two values don't.
        let is_divided = |one: &Change| one.ratio.and(one.code_ratio).is_some();
        let part = match row.movement.ratio.is_some() && row.changes.iter().any(is_divided) {
            true => " for the code alone",
            false => "",
        };
        let values = Pair::new(from, to);
        let Pair { old, new } = match values.transpose() {
            Some(both) => text::pair(both, &row.unit),
            None => values.map(shown),
        };
        [
            word(verdict),
            name,
            old,
            new,
            text::movement(&row.movement, &row.unit) + part,
            row.movement.interval.map_or(String::new(), text::interval),
            text::listed(row.changes.iter().map(text::place)),
        ]
    }
}

impl BetweenCause {
    /// Its commit or range.
    pub fn place(&self) -> String {
        let cause = &self.cause;
        text::range(&cause.previous, &cause.commit, cause.unmeasured)
    }

    /// Its subject, unless any commit of a range may be the one.
    pub fn title(&self) -> String {
        match self.cause.unmeasured {
            0 => self.subject.clone(),
            others => format!("(one of {} commits)", others + 1),
        }
    }
}
