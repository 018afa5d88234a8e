//! What the files hold, with no script run.

use std::fs;

use benchtrail_reports::*;
use model::*;

use crate::sample::{HOSTILE, Site, assert_in_order, failure, hash, report, series};

#[test]
fn the_overview_leads_with_open_regressions_worst_first() {
    let mut all = vec![
        series("p/t/mild", &[10.0, 12.0, 12.0, 12.0]),
        series("p/t/grave", &[10.0, 10.0, 20.0, 20.0]),
        series("p/t/mended", &[10.0, 10.0, 90.0, 10.0]),
        series("p/t/swapped", &[10.0, 350.0, 350.0, 350.0]),
        series("p/t/gone", &[10.0]),
    ];
    all[2].changes[0].recovered_at = Some(hash(3));
    all[3].changes[0].code_ratio = Some(1.0);
    let mut report = report(all);
    report.failures.push(failure(1));
    assert_in_order(
        &Site::of(&report).page("index"),
        &[
            "2 benchmarks have an open regression",
            "p/t/grave",
            "+100.0%, slower",
            "Commit 2",
            "Open regressions",
            "grave",
            "mild",
            "Improvements",
            "mended",
            "Undone",
            "mended",
            "redefined",
            "Failures",
            "Gaps",
            "gone",
            "has no result after",
            "Benchmarks",
        ]
        .map(|word| word.strip_prefix("p/t/").unwrap_or(word)),
    );
}

#[test]
fn a_commit_says_why_and_links_to_its_forge() {
    let mut report = report(vec![
        series("p/t/f", &[10.0, 20.0]),
        series("p/t/g", &[10.0, 10.1]),
    ]);
    let functions = vec![Function {
        name: "app::parse<T>".to_owned(),
        from: 10.0,
        to: 350.0,
    }];
    report.series[0].changes[0].instructions = Some(Instructions {
        from: 400.0,
        to: 740.0,
        functions,
    });
    report.commit_url = Some("https://forge.example/commit/".to_owned());
    let page = Site::of(&report).page(&format!("commit-{}", hash(1)));
    assert_in_order(
        &page,
        &[
            "forge.example",
            "+100.0%, slower",
            "+85.0%",
            "+340",
            "app::parse&lt;T&gt;",
            "Files",
            "Results",
            "+1.0%",
        ],
    );

    report.commit_url = Some("javascript:alert(1)//".to_owned());
    assert!(!Site::of(&report).page("commit-").contains("javascript"));
}

#[test]
fn any_name_gets_its_own_page_and_stays_text() {
    let long = "x".repeat(400);
    let names = [
        HOSTILE,
        "../../up",
        "A",
        "a",
        "日本",
        "中国",
        &format!("1{long}"),
        &format!("2{long}"),
    ];
    let mut report = report(
        names
            .map(|name| series(&format!("p/t/f::{name}"), &[1.0, 2.0]))
            .into(),
    );
    report.series[0].unit = HOSTILE.to_owned();
    report.series[0].points[1].facts = Some(std::sync::Arc::new(
        [(HOSTILE.to_owned(), HOSTILE.to_owned())].into(),
    ));
    report.series[0].changes[0]
        .notes
        .push(model::Note::Uncounted(HOSTILE.to_owned()));
    report.commits.push(Commit {
        commit: format!("../{HOSTILE}"),
        ..Commit::default()
    });
    report.failures.push(failure(1));
    let site = Site::of(&report);
    assert_eq!(site.files("html").len(), names.len() + 3 + 3);
    for page in site
        .files("html")
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
    {
        assert!(
            page.contains("&lt;img") && !page.contains("<img") && !page.contains("http"),
            "{page}"
        );
    }
}

#[test]
fn odd_series_are_drawn_with_finite_numbers() {
    let all: [&[f64]; 7] = [
        &[],
        &[5.0],
        &[0.0, 0.0],
        &[0.0, 3.0],
        &[1e-3, 1e13, 1.0],
        &[-4.0, 2.0],
        &[1e-300, 1e300],
    ];
    let site = Site::of(&report(
        all.iter()
            .zip(0..)
            .map(|(values, index)| series(&format!("p/t/{index}"), values))
            .collect(),
    ));
    for index in 1..all.len() {
        let page = site.page(&format!("p-t-{index}"));
        assert!(
            page.contains("<polyline") && page.contains(r#"class="value""#),
            "{page}"
        );
        assert!(
            !page.contains("NaN") && !page.contains("inf") && !page.contains("none%"),
            "{page}"
        );
        assert_eq!(page.contains(r#""logarithmic">"#), [4, 6].contains(&index));
    }
    assert!(
        Site::of(&report(Vec::new()))
            .page("index")
            .contains("cargo benchtrail run")
    );
}

#[test]
fn related_series_share_a_chart() {
    let one = |id, value| series(id, &[value, value]);
    let part = |name: &str| Series {
        metric: format!("time by kind/{name}"),
        ..one("p/t/fast::sort::9", 1.0)
    };
    let elsewhere = Series {
        testbed: "arm".to_owned(),
        ..one("p/t/fast::sort::9", 3.0)
    };
    let configured = Series {
        relative_to: Some("p/t/safe::sort::9".to_owned()),
        ..one("p/t/plain", 1.0)
    };
    let mut all = vec![
        one("p/t/fast::sort::9", 2.0),
        one("p/t/fast::sort::10", 2.0),
        one("p/t/safe::sort::9", 5.0),
    ];
    all.extend([part("attention"), part("MLP"), configured]);
    all[0].distribution = vec![1.0, 2.0, 3.0];
    all[0].points[1].percentiles = Some(
        Percentiles {
            p50: 2.0,
            p95: 3.0,
            p99: 3.0,
        }
        .into(),
    );
    let page = Site::of(&report(all.clone())).page("p-t-fast-sort-9");
    let expected = [
        "*::sort::9",
        "safe over fast",
        "2.5 ×",
        "fast::sort::*",
        ">9<",
        ">10<",
        "p50 2 ns",
        "time percentiles",
        "stacked",
        "MLP",
    ];
    assert_in_order(&page, &expected);

    all.push(elsewhere);
    let site = Site::of(&report(all));
    assert!(site.page("p-t-fast-sort-9").contains(">arm</a>"));
    assert!(site.page("p-t-plain").contains("plain over safe::sort::9"));
}

#[test]
fn only_our_own_files_are_removed_or_replaced() {
    let site = Site::of(&report(vec![series("p/t/old", &[1.0, 1.0])]));
    fs::write(site.0.path().join("notes.html"), "mine").unwrap();
    write_html(&report(vec![series("p/t/new", &[1.0])]), site.0.path()).unwrap();
    assert_eq!(
        (
            site.files("html").len(),
            site.files("csv").len(),
            &*site.page("notes")
        ),
        (6, 1, "mine")
    );

    let foreign = Site(tempfile::tempdir().unwrap());
    fs::write(foreign.0.path().join("index.html"), "mine").unwrap();
    assert!(write_html(&report(Vec::new()), foreign.0.path()).is_err());
    assert_eq!(
        (foreign.files("html").len(), &*foreign.page("index")),
        (1, "mine")
    );
}

#[test]
fn csv_quotes_names_and_defuses_formulas() {
    let one = Series {
        metric: "=1+1".to_owned(),
        ..series("p/t/a,\"b\"", &[100.0])
    };
    let mut report = report(vec![one]);
    report.series[0].points[0].commit = "@x".into();
    let mut csv = Vec::new();
    let (_, write) = Report::FORMATS
        .iter()
        .find(|format| format.0 == "csv")
        .unwrap();
    write(&report, &mut csv).unwrap();
    let row = r#"'@x,"p/t/a,""b""",100.0,'=1+1,ns,99.0,101.0,lower,testbed"#;
    assert_eq!(
        String::from_utf8(csv).unwrap(),
        format!("commit,benchmark,value,metric,unit,low,high,better,testbed\n{row}\n")
    );
}

#[test]
fn a_huge_report_lists_only_its_newest_results_and_charts_all() {
    let values: Vec<_> = (0..30)
        .map(|index| if index < 3 { 100.0 } else { 200.0 })
        .collect();
    let mut report = report(vec![series("p/t/a", &values)]);
    report.series.resize(40_000, Series::default());
    let site = Site::of(&report);
    let [old, new] = [3, 10].map(|index| site.page(&format!("commit-{}", hash(index))));
    assert_in_order(
        &old,
        &["What it changed", "Only newer commits list their results"],
    );
    assert_in_order(&new, &["Results", "200 ns"]);
    assert_in_order(
        &site.page("p-t-a"),
        &["+100.0%", "the newest 20 commits, as CSV"],
    );
    assert_eq!(
        fs::read_to_string(&site.files("csv")[0])
            .unwrap()
            .lines()
            .count(),
        21
    );
}
