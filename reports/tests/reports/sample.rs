//! Makes reports, and writes their pages.

use std::fs;
use std::path::PathBuf;

use benchtrail_reports::*;
use model::*;
use tempfile::TempDir;

pub(crate) const HOSTILE: &str = "</script><img src=x onerror=alert('x')> & \"=1+1\"";

pub(crate) fn hash(index: usize) -> String {
    format!("{index:07}").repeat(6)[..40].to_owned()
}

/// With a step wherever a value is over a tenth from the one before.
pub(crate) fn series(benchmark: &str, values: &[f64]) -> Series {
    let point = |(index, &value): (usize, &f64)| Point {
        commit: hash(index).into(),
        value,
        interval: [value * 0.99, value * 1.01],
        raw: value * 1.2,
        ..Point::default()
    };
    let step = |index: usize| {
        let (from, to) = (values[index - 1], values[index]);
        let (commit, previous, ratio) = (
            hash(index),
            hash(index - 1),
            (from > 0.0).then_some(to / from),
        );
        ((to - from).abs() > 0.1 * from.abs()).then(|| Change {
            commit,
            previous,
            ratio,
            from,
            to,
            ..Change::default()
        })
    };
    Series {
        benchmark: benchmark.to_owned(),
        metric: TIME.to_owned(),
        unit: "ns".to_owned(),
        testbed: "testbed".to_owned(),
        points: values.iter().enumerate().map(point).collect(),
        changes: (1..values.len()).filter_map(step).collect(),
        ..Series::default()
    }
}

/// A size in bytes, with a step at each difference.
pub(crate) fn size(benchmark: &str, values: &[f64]) -> Series {
    let mut one = series(benchmark, values);
    for point in &mut one.points {
        (point.interval, point.raw) = ([point.value; 2], point.value);
    }
    let step = |index: usize| Change {
        commit: hash(index),
        previous: hash(index - 1),
        ratio: Some(values[index] / values[index - 1]),
        from: values[index - 1],
        to: values[index],
        ..Change::default()
    };
    let steps = (1..values.len()).filter(|&index| values[index] != values[index - 1]);
    Series {
        metric: SIZE.to_owned(),
        unit: "B".to_owned(),
        changes: steps.map(step).collect(),
        ..one
    }
}

pub(crate) fn report(series: Vec<Series>) -> Report {
    let length = series
        .iter()
        .map(|series| series.points.len())
        .max()
        .unwrap_or(0);
    let commit = |index| Commit {
        commit: hash(index),
        subject: format!("Commit {index} {HOSTILE}"),
        date: "2026-01-01T00:00:00Z".to_owned(),
        tags: Vec::from_iter((index == 1).then(|| HOSTILE.to_owned())),
    };
    let cause = |index| Cause {
        commit: hash(index),
        previous: hash(index - 1),
        files: vec![HOSTILE.to_owned()],
        ..Cause::default()
    };
    Report {
        schema: SCHEMA,
        smallest_change: 0.03,
        project: HOSTILE.to_owned(),
        commits: (0..length).map(commit).collect(),
        causes: (1..length).map(cause).collect(),
        series,
        ..Report::default()
    }
}

pub(crate) fn failure(index: usize) -> Failure {
    Failure {
        commit: hash(index),
        stage: "build".to_owned(),
        message: format!("{HOSTILE}\n{HOSTILE}"),
        testbed: "testbed".to_owned(),
        target: None,
        benchmark: None,
    }
}

pub(crate) struct Site(pub TempDir);

impl Site {
    pub(crate) fn of(report: &Report) -> Self {
        let site = Self(
            tempfile::Builder::new()
                .prefix("sub path ")
                .tempdir()
                .unwrap(),
        );
        write_html(report, site.0.path()).unwrap();
        site
    }

    pub(crate) fn files(&self, extension: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        files
            .filter(|path| path.extension().is_some_and(|found| found == extension))
            .collect()
    }

    /// The page whose file's name starts so.
    #[track_caller]
    pub(crate) fn page(&self, start: &str) -> String {
        let is_it = |path: &PathBuf| {
            path.file_name()
                .unwrap()
                .to_string_lossy()
                .starts_with(start)
        };
        fs::read_to_string(self.files("html").into_iter().find(is_it).unwrap()).unwrap()
    }
}

#[track_caller]
pub(crate) fn assert_in_order(page: &str, words: &[&str]) {
    words.iter().fold(page, |rest, word| {
        rest.split_once(word)
            .unwrap_or_else(|| panic!("no `{word}` in its place:\n{page}"))
            .1
    });
}
