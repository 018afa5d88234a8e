//! Finds the series that belong on one chart, from their ids and the config alone.

use std::collections::{BTreeMap, HashSet};
use std::io;

use rayon::prelude::*;
use serde_json::Value;

use super::chart::{self, Chart, Dot, MOST_LINES, Plot, Trace};
use super::folder::{Folder, stem};
use super::plots;
use super::site::{Benchmark, Site, newest};
use crate::Series;

/// They sort by how much they tell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kinship {
    /// The config holds one against the other.
    Configured,
    /// Their paths differ in one segment before the last: other ways to do one job.
    Ways,
    Testbeds,
    /// They differ in the last segment, which is mostly an argument or a thread count.
    Arguments,
}

pub(super) struct Group {
    pub kinship: Kinship,
    /// The members' pages.
    pub files: Vec<String>,
    /// Of its charts.
    pub views: Vec<Value>,
    pub script_file: String,
}

type Member<'s, 'a> = (String, &'s Benchmark<'a>);

/// It writes their scripts.
pub(super) fn groups(site: &Site, out: &Folder) -> io::Result<Vec<Group>> {
    let mut found = BTreeMap::<_, Vec<Member>>::new();
    for benchmark in &site.benchmarks {
        let Series { benchmark: id, testbed, metric, unit, relative_to, .. } = benchmark.main();
        let mut join = |kinship, title: String, testbed: &str, member| {
            found.entry((kinship, title, testbed.to_owned(), metric, unit)).or_default().push(member)
        };
        join(Kinship::Testbeds, id.clone(), "", (testbed.clone(), benchmark));
        if let Some(other) = relative_to.as_ref().and_then(|other| site.benchmark(other, testbed)) {
            let (title, labels) = differing(&other.main().benchmark, id);
            labels
                .into_iter()
                .zip([other, benchmark])
                .for_each(|member| join(Kinship::Configured, title.clone(), testbed, member));
        }
        let parts = segments(id);
        for index in (1..parts.len()).filter(|_| parts.len() > 2) {
            let kinship = if index + 1 == parts.len() { Kinship::Arguments } else { Kinship::Ways };
            let (label, rest) = (name(parts[index]), &parts[index][name(parts[index]).len()..]);
            let title = format!("{}*{rest}{}", parts[..index].concat(), parts[index + 1..].concat());
            join(kinship, title, testbed, (label.to_owned(), benchmark));
        }
    }

    let (mut chosen, mut configured) = (Vec::new(), HashSet::new());
    for ((kinship, title, testbed, ..), members) in found.iter().filter(|(_, members)| members.len() > 1) {
        for members in members.chunks(members.len().div_ceil(members.len().div_ceil(MOST_LINES))) {
            let mut files: Vec<_> = members.iter().map(|(_, benchmark)| benchmark.file.clone()).collect();
            files.sort();
            if !configured.contains(&files) {
                configured.extend((*kinship == Kinship::Configured).then(|| files.clone()));
                let testbed = site.testbed(testbed).filter(|name| !name.is_empty());
                let (id, title) = (
                    stem(title, &files.concat()),
                    testbed.map_or(title.clone(), |name| format!("{title} on {name}")),
                );
                chosen.push((*kinship, files, Plot { id, title, ..Plot::default() }, members));
            }
        }
    }
    let draw = |(kinship, files, named, members): (_, _, Plot, _)| {
        let script_file = format!("{}.js", named.id);
        let charts = charts(site, kinship, named, members)?;
        out.write(&script_file, chart::script(&charts))?;
        Ok(Group { kinship, files, views: charts.into_iter().map(|chart| chart.view).collect(), script_file })
    };
    chosen.into_par_iter().map(draw).collect()
}

fn charts(site: &Site, kinship: Kinship, named: Plot, members: &[Member]) -> io::Result<Vec<Chart>> {
    let trace = |(label, benchmark): &Member| {
        // In a long history, bands would only blur the lines.
        let interval = |dot: Dot| if site.axis.len() <= 200 { dot.interval } else { [dot.value; 2] };
        let plain = |dot: Dot| Dot { interval: interval(dot), raw: dot.value, ..dot };
        let dots = plots::dots(site, benchmark, benchmark.main()).into_iter().map(plain).collect();
        Trace { label: label.clone(), file: Some(benchmark.file.clone()), dots, is_faint: false }
    };
    let main = members[0].1.main();
    let mut plot = Plot {
        caption: main.metric.clone(),
        unit: main.unit.clone(),
        traces: members.iter().map(trace).collect(),
        ..named
    };
    let ratio = match (kinship, &plot.traces[..]) {
        (Kinship::Ways, [a, b]) if newest(main).value > newest(members[1].1.main()).value => {
            ratio(&plot.id, a, b)
        }
        (Kinship::Ways | Kinship::Configured, [a, b]) => ratio(&plot.id, b, a),
        _ => None,
    };
    // So that one way has one colour on every chart.
    plot.traces.sort_by_cached_key(|trace| natural(&trace.label));
    [plot].into_iter().chain(ratio).map(|plot| plot.draw(site)).collect()
}

fn ratio(id: &str, over: &Trace, under: &Trace) -> Option<Plot> {
    let dot = |dot: &Dot| {
        let other = under.dots[under.dots.binary_search_by_key(&dot.x, |other| other.x).ok()?];
        let ratio = Some(dot.value / other.value).filter(|ratio| ratio.is_finite())?;
        Some(Dot { is_apart: dot.is_apart || other.is_apart, ..Dot::plain(dot.x, ratio) })
    };
    let label = format!("{} over {}", over.label, under.label);
    let dots: Vec<_> = over.dots.iter().filter_map(dot).collect();
    (!dots.is_empty()).then(|| Plot {
        id: format!("{id}-ratio"),
        title: label.clone(),
        caption: "of the two levels, which were not paired with each other".to_owned(),
        unit: "×".to_owned(),
        traces: vec![Trace { label, dots, ..Trace::default() }],
        ..Plot::default()
    })
}

/// An id's levels in the tree, each with the separator after it. The first is `package/target/`, or an imported suite.
pub(super) fn segments(id: &str) -> Vec<&str> {
    let head = id.split("::").next().unwrap_or(id);
    let start = head.match_indices('/').take(2).last().map_or(0, |(slash, _)| slash + 1);
    let (mut all, mut from, mut depth) = (vec![&id[..start]], start, 0_usize);
    for (at, c) in id.char_indices().skip_while(|&(at, _)| at < start) {
        // A type or an argument may hold separators of its own.
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            '/' | ':' if depth == 0 && at + 1 < id.len() && (c == '/' || id[from..=at].ends_with("::")) => {
                all.push(&id[std::mem::replace(&mut from, at + 1)..=at])
            }
            _ => {}
        }
    }
    all.push(&id[from..]);
    all
}

/// A segment without its separator.
pub(super) fn name(segment: &str) -> &str {
    segment.strip_suffix("::").or(segment.strip_suffix('/')).unwrap_or(segment)
}

/// What two ids share, with `*` for the rest, and that rest of each.
fn differing(a: &str, b: &str) -> (String, [String; 2]) {
    let [a, b] = [a, b].map(segments);
    let same = |pairs: &mut dyn Iterator<Item = (&&str, &&str)>| pairs.take_while(|(a, b)| a == b).count();
    let before = same(&mut a.iter().zip(&b));
    let after = same(&mut a[before..].iter().rev().zip(b[before..].iter().rev()));
    let [own, other] = [&a, &b].map(|all| all[before..all.len() - after].concat());
    let title =
        format!("{}*{}{}", a[..before].concat(), &own[name(&own).len()..], a[a.len() - after..].concat());
    (title, [own, other].map(|rest| name(&rest).to_owned()))
}

/// `time by stage` and `decode`, of `time by stage/decode`.
pub(super) fn whole_and_part(series: &Series) -> Option<(&str, &str)> {
    series.metric.split_once('/')
}

/// A key that sorts 9 before 10.
pub(super) fn natural(text: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        key.extend(if run[0].is_ascii_digit() { vec![b'0', run.len().min(255) as u8] } else { Vec::new() });
        // Separators first, so that a level's benchmarks stay together.
        key.extend(run.iter().map(|&byte| if b":/".contains(&byte) { 0 } else { byte }));
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_cut_only_at_its_own_separators() {
        assert_eq!(segments("p/t/sort::Vec<a::B>::10"), ["p/t/", "sort::", "Vec<a::B>::", "10"]);
        assert_eq!(segments("suite/name"), ["suite/", "name"]);
        assert_eq!(segments("a::b/c"), ["", "a::", "b/", "c"]);
        assert_eq!(
            differing("p/t/fast::f::1", "p/t/safe::f::1"),
            ("p/t/*::f::1".into(), ["fast".into(), "safe".into()])
        );
    }
}
