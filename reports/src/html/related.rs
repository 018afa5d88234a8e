//! Finds the series that belong on one chart, from their ids and the config alone.

use std::collections::{BTreeMap, HashSet};
use std::io;

use model::{Series, text};
use rayon::prelude::*;

use super::chart::{self, Chart, ChartView, Dot, MOST_LINES, Plot, Trace};
use super::folder::{Folder, stem};
use super::ids::{differing, name, natural_sort_key, segments};
use super::plots;
use super::site::{Benchmark, Site};

/// Why benchmarks share a chart. They sort most informative first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    /// The config holds one against the other.
    Configured,
    /// Their paths differ in one segment before the last: other ways to do one job.
    Alternatives,
    Testbeds,
    /// They differ in the last segment, which is mostly an argument or a thread count.
    Arguments,
}

pub(super) struct Group<'a> {
    pub relation: Relation,
    pub title: String,
    /// The members' pages.
    pub files: Vec<String>,
    /// Of its charts.
    pub views: Vec<ChartView<'a>>,
    pub script_file: String,
}

type Member<'s, 'a> = (String, &'s Benchmark<'a>);

/// It writes their scripts.
pub(super) fn groups<'a>(site: &'a Site, out: &Folder) -> io::Result<Vec<Group<'a>>> {
    let mut found = BTreeMap::<_, Vec<Member>>::new();
    // Two labels that the config holds against each other, the upper one first.
    let mut over_under = HashSet::new();
    for benchmark in &site.benchmarks {
        let Series {
            benchmark: id,
            testbed,
            metric,
            unit,
            relative_to,
            ..
        } = benchmark.main();
        let mut join = |relation, title: String, testbed: &str, member| {
            found
                .entry((relation, title, testbed.to_owned(), metric, unit))
                .or_default()
                .push(member)
        };
        join(
            Relation::Testbeds,
            id.clone(),
            "",
            (testbed.clone(), benchmark),
        );
        if let Some(other) = relative_to
            .as_ref()
            .and_then(|other| site.benchmark(other, testbed))
        {
            let (title, labels) = differing(&other.main().benchmark, id);
            over_under.insert([labels[1].clone(), labels[0].clone()]);
            labels
                .into_iter()
                .zip([other, benchmark])
                .for_each(|member| join(Relation::Configured, title.clone(), testbed, member));
        }
        let parts = segments(id);
        for index in (1..parts.len()).filter(|_| parts.len() > 2) {
            let relation = if index + 1 == parts.len() {
                Relation::Arguments
            } else {
                Relation::Alternatives
            };
            let (label, rest) = (
                name(parts[index]),
                &parts[index][name(parts[index]).len()..],
            );
            let title = format!(
                "{}*{rest}{}",
                parts[..index].concat(),
                parts[index + 1..].concat()
            );
            join(relation, title, testbed, (label.to_owned(), benchmark));
        }
    }

    let (mut chosen, mut configured) = (Vec::new(), HashSet::new());
    for ((relation, title, testbed, ..), members) in
        found.iter().filter(|(_, members)| members.len() > 1)
    {
        let chart_count = members.len().div_ceil(MOST_LINES);
        for members in members.chunks(members.len().div_ceil(chart_count)) {
            let mut files: Vec<_> = members
                .iter()
                .map(|(_, benchmark)| benchmark.file.clone())
                .collect();
            files.sort();
            if !configured.contains(&files) {
                configured.extend((*relation == Relation::Configured).then(|| files.clone()));
                let testbed = site.testbed(testbed).filter(|name| !name.is_empty());
                let (id, title) = (
                    stem(title, &files.concat()),
                    testbed.map_or(title.clone(), |name| format!("{title} on {name}")),
                );
                chosen.push((
                    *relation,
                    files,
                    Plot {
                        id,
                        title,
                        ..Plot::default()
                    },
                    members,
                ));
            }
        }
    }
    let draw = |(relation, files, named, members): (_, _, Plot, _)| {
        let script_file = format!("{}.js", named.id);
        let title = named.title.clone();
        let charts = charts(site, (relation, &over_under), named, members)?;
        out.write(&script_file, chart::script(&charts)?)?;
        Ok(Group {
            relation,
            title,
            files,
            views: charts.into_iter().map(|chart| chart.view).collect(),
            script_file,
        })
    };
    chosen.into_par_iter().map(draw).collect()
}

fn charts<'a>(
    site: &'a Site,
    (relation, over_under): (Relation, &HashSet<[String; 2]>),
    named: Plot,
    members: &[Member],
) -> io::Result<Vec<Chart<'a>>> {
    let trace = |(label, benchmark): &Member| {
        // In a long history, bands would only blur the lines.
        let interval = |dot: Dot| {
            if site.axis.len() <= 200 {
                dot.interval
            } else {
                [dot.value; 2]
            }
        };
        let plain = |dot: Dot| Dot {
            interval: interval(dot),
            raw: dot.value,
            ..dot
        };
        let dots = plots::dots(site, benchmark, benchmark.main())
            .into_iter()
            .map(plain)
            .collect();
        Trace {
            label: label.clone(),
            file: Some(benchmark.file.clone()),
            dots,
            is_faint: false,
        }
    };
    let main = members[0].1.main();
    let mut plot = Plot {
        caption: main.metric.clone(),
        unit: main.unit.clone(),
        traces: members.iter().map(trace).collect(),
        ..named
    };
    let ratio = match (relation, members) {
        (Relation::Configured, [under, over]) => {
            ratio(site, &plot.id, [over, under], over.1.main().max_ratio)
        }
        // By the config or else by their names, so that all charts of a pair face one way.
        (Relation::Alternatives, [a, b]) => {
            let is_configured = over_under.contains(&[a.0.clone(), b.0.clone()]);
            ratio(
                site,
                &plot.id,
                if is_configured { [a, b] } else { [b, a] },
                None,
            )
        }
        _ => None,
    };
    // So that one alternative has one colour on every chart.
    plot.traces
        .sort_by_cached_key(|trace| natural_sort_key(&trace.label));
    [plot]
        .into_iter()
        .chain(ratio)
        .map(|plot| plot.draw(site))
        .collect()
}

fn ratio(site: &Site, id: &str, both: [&Member; 2], limit: Option<f64>) -> Option<Plot> {
    let [over, under] = both.map(|(_, one)| plots::dots(site, one, one.main()));
    let dot = |dot: &Dot| {
        let other = under[under.binary_search_by_key(&dot.x, |one| one.x).ok()?];
        let ratio = Some(dot.value / other.value).filter(|ratio| ratio.is_finite())?;
        let [a, b] = [dot, &other].map(|one| (one.interval[1] / one.value).ln().max(0.0));
        let reach = a.hypot(b).exp();
        Some(Dot {
            starts_segment: dot.starts_segment || other.starts_segment,
            interval: [ratio / reach, ratio * reach],
            ..Dot::plain(dot.x, ratio)
        })
    };
    let label = format!("{} over {}", both[0].0, both[1].0);
    let dots: Vec<_> = over.iter().filter_map(dot).collect();
    if dots.is_empty() {
        return None;
    }
    let [a, b] = both.map(|(_, one)| one.main().current());
    let now = text::quantity(a / b, "×");
    Some(Plot {
        id: format!("{id}-ratio"),
        title: label.clone(),
        caption: format!("{now} now, of two levels that were not paired with each other"),
        unit: "×".to_owned(),
        traces: vec![Trace {
            label,
            dots,
            ..Trace::default()
        }],
        limit,
        ..Plot::default()
    })
}
