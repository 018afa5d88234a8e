//! Another tool's commits are read oldest first, however its file has them.

use serde_json::{Value, json};

use crate::imports::{read, read_with, rows};
use crate::repository::Repository;

fn newest_first(date: impl Fn(usize) -> String) -> String {
    let all = rows(|index, value| format!("c{index},t/f,{value} ms,\"{}\"\n", date(index + 8)));
    let lines: Vec<_> = all.lines().rev().collect();
    format!("commit,benchmark,value,Timestamp\n{}", lines.join("\n"))
}

/// Each run has its commit, that one's day, and its value.
fn data_js(runs: impl Iterator<Item = (String, usize, f64)>, path: &str) -> String {
    let run = |((id, day, value), place): ((String, usize, f64), u64)| {
        let timestamp = format!("2026-03-{:02}T12:00:00+02:00", day + 1);
        let url = format!("https://forge.example/a/b/{path}");
        json!({
            "commit": {"id": id, "timestamp": timestamp, "url": url},
            "date": 1_780_000_000_000 + 1000 * place,
            "benches": [{"name": "f", "value": value, "unit": "ns/iter"}],
        })
    };
    let runs: Vec<Value> = runs.zip(0..).map(run).collect();
    format!(
        "window.BENCHMARK_DATA = {}",
        json!({"entries": {"t": runs}})
    )
}

fn value(index: usize) -> f64 {
    if index < 6 { 100.0 } else { 150.0 }
}

#[test]
fn a_csv_that_is_newest_first_reads_forward_with_any_dates() {
    let spellings: [fn(usize) -> String; 8] = [
        |day| format!("Sun Mar {day} 12:00:00 2026 +0100"),
        |day| format!("{day} Mar 2026 12:00:00 -0800"),
        |day| format!("{}", 1_772_000_000 + day * 86_400),
        |day| format!("{day}-Mar-2026"),
        |day| format!("202603{day:02}"),
        |day| format!("3/{day}/26 1:00 PM"),
        // Several commits have one day, and only the rows tell which number is the month.
        |day| format!("{:02}.{:02}.2026", 1 + day % 10 / 2, 1 + day / 10),
        // By their clocks alone, these would be oldest first.
        |day| format!("2026-03-18T12:{:02}:00+{:02}:00", 59 - day, 20 - day),
    ];
    for date in spellings {
        let report = read(newest_first(date), "json").expect(0);
        assert_eq!(report.changes("f"), [("c6".to_owned(), 125)], "{}", date(8));
        assert_eq!(report.stderr, "");
    }
}

#[test]
fn dates_that_are_numbers_are_found_under_other_headings() {
    let csv = newest_first(|day| (1_772_000_000 + day * 86_400).to_string());
    for heading in ["time", "run_date", "Commit timestamp"] {
        let report = read(csv.replace("Timestamp", heading), "json").expect(0);
        assert_eq!(report.changes("f"), [("c6".to_owned(), 125)], "{heading}");
    }
}

#[test]
fn a_column_of_times_and_falling_versions_give_the_order_too() {
    let two_columns =
        newest_first(|hour| format!("2026-03-01\",\"{hour}:00")).replace("Timestamp", "date,time");
    let unnamed = newest_first(|day| format!("202603{day:02}")).replace("Timestamp", "nightly");
    let versions = newest_first(|_| String::new()).replace("\nc", "\nv1.");
    for (csv, commit, said) in [
        (two_columns, "c6", ""),
        (unnamed, "c6", "the role date"),
        (versions, "v1.6", "count down"),
    ] {
        let report = read(csv, "json").expect(0).says(said);
        assert_eq!(report.changes("f"), [(commit.to_owned(), 125)]);
    }
}

#[test]
fn dates_that_leave_the_order_open_are_named() {
    for ([a, b], cause) in [
        (["last week", "today"], "the date `last week` can't be read"),
        (["01/02/2026", "02/01/2026"], "are ambiguous"),
        (["13/02/2026", "02/14/2026"], "day and month in two orders"),
    ] {
        let csv = format!("commit,benchmark,value,date\na,f,1,{a}\nb,f,2,{b}");
        read(&csv, "json")
            .expect(2)
            .says(cause)
            .says("--column date=");
        let without = read_with(&csv, &["--format=json", "--column=date="]).expect(0);
        assert_eq!(without.column("commits", "commit"), ["a", "b"]);
    }
}

#[test]
fn a_late_run_of_an_old_commit_takes_that_commits_place() {
    let runs = (3..12).chain(0..3).chain([1]);
    let runs = runs.map(|index| (format!("c{index}"), index, value(index)));
    let report = read(data_js(runs, "commit/1"), "json")
        .expect(0)
        .says("sorted by");
    assert_eq!(report.changes("f"), [("c6".to_owned(), 150)]);
    assert_eq!(report.column("commits", "commit")[..2], ["c0", "c1"]);
}

#[test]
fn a_pull_requests_timestamp_is_not_its_commits() {
    let runs = (0..12).map(|index| (format!("c{index}"), 11 - index, value(index)));
    let report = read(data_js(runs, "pull/1/commits/2"), "json").expect(0);
    assert_eq!(report.changes("f"), [("c6".to_owned(), 150)]);
}

#[test]
fn in_a_clone_a_file_and_its_import_agree_though_the_dates_mislead() {
    let repository = Repository::new();
    let commits: Vec<_> = (0..12).map(|_| repository.commit("Work")).collect();
    let runs = (4..12).chain(0..4);
    let runs = runs.map(|index| (commits[index].clone(), index * 5 % 12, value(index)));
    repository.write("data.js", &data_js(runs, "commit/1"));
    repository.benchtrail(&["import", "data.js"]).expect(0);
    for source in ["--from=data.js", "HEAD"] {
        let report = repository
            .benchtrail(&["report", source, "--format=json"])
            .expect(0);
        assert_eq!(report.changes("f"), [(commits[6].clone(), 150)]);
    }
}

#[test]
fn a_named_time_zone_counts_with_its_offset() {
    let csv = |date| {
        format!(
            "commit,benchmark,value,started\na,f,1,2026-03-18T12:59Z\nb,f,1,\"{date}\"\n\
             c,f,1,2026-03-18T13:01Z"
        )
    };
    for date in [
        "Wed Mar 18 06:00:00 PDT 2026",
        "Wed Mar 18 02:00:00 PM CET 2026",
        "Wed, 18 Mar 2026 08:00:00 EST",
        "2026-03-19 02:00 NZDT",
        "2026-03-18 23:30:00 ACDT",
        "3/18/2026 9:00 a.m. (EDT)",
        "22:00 JST 18.03.2026",
        "2026-03-18 14:00 GMT+1",
        "2026-03-18 18:30:00.123456789 +0530 IST",
        "2026-03-18 09:00 America/New_York",
        "2026-03-18T14:00:00[Europe/Berlin]",
        "2026-03-18T14:00:00+01:00[Europe/Berlin]",
    ] {
        let report = read(csv(date), "json").expect(0);
        assert_eq!(
            report.column("commits", "commit"),
            ["a", "b", "c"],
            "{date}"
        );
        assert!(!report.stderr.contains("started"), "{}", report.stderr);
    }
    for date in [
        "Wed Mar 18 07:00:00 CST 2026",
        "2026-03-18 18:30 IST",
        "2026-03-18 14:00 (Central European Time)",
        "2026-03-18 14:00 Europe/Atlantis",
    ] {
        read(csv(date), "json")
            .expect(2)
            .says(&format!("`{date}` has an ambiguous or unknown time zone"));
    }
}
