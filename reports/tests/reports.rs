//! The renderers, on reports made by hand.

use std::fs;
use std::path::Path;

use benchtrail_reports::*;

const HOSTILE: &str = "<script>alert('x')</script> & \"=1+1\"";

fn hash(index: usize) -> String {
    format!("{index:07}").repeat(6)[..40].to_owned()
}

fn series(benchmark: &str, values: &[f64]) -> Series {
    let point =
        |(index, &value)| Point { commit: hash(index), value, interval: [value, value], ..Point::default() };
    Series {
        benchmark: benchmark.to_owned(),
        metric: TIME.to_owned(),
        unit: "ns".to_owned(),
        better: Better::Lower,
        testbed: "testbed".to_owned(),
        points: values.iter().enumerate().map(point).collect(),
        ..Series::default()
    }
}

fn report(series: Vec<Series>) -> Report {
    let commit = |index| Commit {
        commit: hash(index),
        subject: HOSTILE.to_owned(),
        date: "2026-01-01T00:00:00Z".to_owned(),
        tags: Vec::new(),
    };
    Report {
        schema: SCHEMA,
        project: HOSTILE.to_owned(),
        commits: (0..3).map(commit).collect(),
        series,
        ..Report::default()
    }
}

fn pages(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let html = files.filter(|path| path.extension().is_some_and(|extension| extension == "html"));
    html.map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn render(report: &Report) -> (String, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let overview = write_html(report, folder.path()).unwrap();
    (fs::read_to_string(overview).unwrap(), pages(folder.path()))
}

#[test]
fn any_name_gets_its_own_page_and_stays_text() {
    let long = "x".repeat(400);
    let names = [HOSTILE, "../../up", "A", "a", "日本", "中国", &format!("{long}1"), &format!("{long}2")];
    let mut report = report(names.map(|name| series(&format!("p/t/f::{name}"), &[1.0, 2.0])).into());
    report.series[0].unit = HOSTILE.to_owned();
    report.series[0].points[1].facts.insert(HOSTILE.to_owned(), HOSTILE.to_owned());
    report.failures.push(Failure {
        commit: hash(2),
        stage: "build".to_owned(),
        message: format!("{HOSTILE}\n{HOSTILE}"),
        testbed: "testbed".to_owned(),
        target: None,
        benchmark: None,
    });
    let (_, pages) = render(&report);
    assert_eq!(pages.len(), names.len() + 1);
    for page in pages {
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
        assert!(page.contains("✕ build") && page.contains("#D1242F"), "the failure is listed and drawn");
        assert!(!page.replace("http://www.w3.org/2000/svg", "").contains("http"));
    }
}

#[test]
fn odd_series_are_drawn_with_finite_numbers() {
    let all: [&[f64]; 6] = [&[], &[5.0], &[0.0, 0.0], &[0.0, 3.0], &[1e-3, 1e13, 1.0], &[-4.0, 2.0]];
    let report = report(
        all.iter().enumerate().map(|(index, values)| series(&format!("p/t/{index}"), values)).collect(),
    );
    let (_, pages) = render(&report);
    assert_eq!(pages.len(), 6);
    assert!(
        pages.iter().all(|page| page.contains("<circle") && !page.contains("NaN") && !page.contains("inf"))
    );
    assert_eq!(pages.iter().filter(|page| page.contains("logarithmic")).count(), 1);
}

#[test]
fn an_empty_report_says_what_to_do() {
    assert!(render(&report(Vec::new())).0.contains("cargo benchtrail run"));
}

#[test]
fn two_ways_to_do_one_job_share_a_chart() {
    let ids = ["p/t/fast::sort::10", "p/t/safe::sort::10", "p/t/fast::other"];
    let (overview, _) = render(&report(ids.map(|id| series(id, &[1.0, 2.0])).into()));
    let shared = overview.split_once("Side by side").unwrap().1;
    assert_eq!(shared.matches("<figure>").count(), 1);
    assert!(shared.contains("*::sort::10") && shared.contains(">fast</a>") && shared.contains(">safe</a>"));
}

#[test]
fn only_our_own_files_are_removed_or_replaced() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.html"), "mine").unwrap();
    write_html(&report(vec![series("p/t/old", &[1.0])]), folder.path()).unwrap();
    write_html(&report(vec![series("p/t/new", &[1.0])]), folder.path()).unwrap();
    let left = pages(folder.path());
    assert_eq!(left.len(), 3);
    assert!(left.contains(&"mine".to_owned()));

    let site = tempfile::tempdir().unwrap();
    fs::write(site.path().join("index.html"), "mine").unwrap();
    assert!(write_html(&report(Vec::new()), site.path()).is_err());
    assert_eq!(pages(site.path()), ["mine"]);
}

#[test]
fn csv_quotes_names_and_defuses_formulas() {
    let mut one = series("p/t/a,\"b\"", &[1.5]);
    one.metric = "=1+1".to_owned();
    let mut csv = Vec::new();
    write_csv(&report(vec![one]), &mut csv).unwrap();
    let expected = format!(
        "commit,benchmark,value,metric,unit,low,high,testbed\n{},\"p/t/a,\"\"b\"\"\",1.5,'=1+1,ns,1.5,1.5,testbed\n",
        hash(0)
    );
    assert_eq!(String::from_utf8(csv).unwrap(), expected);
}
