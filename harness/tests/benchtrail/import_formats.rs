//! The results of github-action-benchmark, Bencher, hyperfine and criterion.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::imports::read;
use crate::outcome::Outcome;
use crate::repository::Repository;

/// Each series with its newest value.
fn newest(report: &Outcome) -> Vec<String> {
    let line = |one: &Value| {
        let texts = ["benchmark", "metric", "unit", "better"].map(|key| one[key].as_str().unwrap());
        let last = one["points"].as_array().unwrap().last().unwrap();
        format!("{} {}", texts.join(" "), last["raw"])
    };
    report.list("series").iter().map(line).collect()
}

fn history(tool: &str, benches: impl Fn(usize) -> Vec<(f64, &'static str)>) -> Outcome {
    let run = |at| {
        let bench = |(value, unit)| json!({"name": "f", "value": value, "unit": unit});
        let benches = Vec::from_iter(benches(at).into_iter().map(bench));
        json!({"commit": {"id": format!("c{at}")}, "tool": tool, "benches": benches})
    };
    let document = json!({"entries": {"t": Vec::from_iter((0..16).map(run))}});
    read(format!("window.BENCHMARK_DATA = {document}"), "json").expect(0)
}

#[test]
fn namesakes_stay_apart_when_one_goes_or_they_change_places() {
    let (small, large) = ((100.0, "ns"), (0.9, "us"));
    let gone = history("cargo", |at| {
        if at < 8 {
            vec![small, large]
        } else {
            vec![large]
        }
    });
    let swapped = history("cargo", |at| {
        if at < 8 {
            vec![small, large]
        } else {
            vec![large, small]
        }
    });
    let expected = [
        "t/f time ns lower 900.0",
        "t/f#1 of 2 time ns lower 100.0",
        "t/f#2 of 2 time ns lower 900.0",
    ];
    let rows = (0..16).map(|at| match at {
        ..8 => format!("c{at},t/f,100\nc{at},t/f,900\n"),
        _ => format!("c{at},t/f,900\n"),
    });
    let csv = read(
        format!("commit,benchmark,value (ns)\n{}", String::from_iter(rows)),
        "json",
    )
    .expect(0);
    assert_eq!(newest(&gone), expected);
    assert_eq!(newest(&swapped), expected[1..]);
    assert_eq!(newest(&csv), expected);
    for report in [gone, swapped, csv] {
        assert!(
            report
                .list("series")
                .iter()
                .all(|one| one["changes"] == json!([]))
        );
        report.says("kept apart by their places: t/f");
    }
}

#[test]
fn more_per_time_is_better_unless_the_file_says_otherwise() {
    for (tool, better) in [("jmh", "higher"), ("customSmallerIsBetter", "lower")] {
        let report = history(tool, |_| vec![(5.0, "ops/hr")]);
        assert_eq!(
            newest(&report),
            [format!("t/f throughput ops/hr {better} 5.0")]
        );
    }
}

#[test]
fn each_file_of_one_commit_gives_its_values() {
    let list = json!([
        {"name": "a", "unit": "ms", "value": 1.25, "range": "0.02"},
        {"name": "b", "unit": "MB", "value": "48"},
        {"name": "b", "unit": "MB", "value": 2},
    ]);
    let bencher = json!({"results": [
        {
            "parameters": {"command": "x", "n": 2},
            "measures": {"latency": {"median": 7, "p99": 9, "lower_value": 1}},
        },
        {"measures": {"throughput": {"value": 3}}},
    ]});
    let hyperfine_1 = json!({"results": [{
        "command": "sleep 2 0.8", "mean": 2.5, "median": 2, "exit_codes": [0],
        "parameters": {"t": "2", "n": "8"},
    }]});
    let hyperfine_2 = json!({"schema_version": 2, "results": [{
        "command": "sleep 2", "name": "nap", "measurements": [{"exit_code": 0}],
        "parameters": {"n": {"value": "8"}},
        "summary": {"time_wall_clock": {"median": 2}, "memory_peak_resident": {"median": 9}},
    }]});
    for (document, expected) in [
        (
            list,
            &[
                "a time ns lower 1250000.0",
                "b#1 of 2 value B lower 48000000.0",
                "b#2 of 2 value B lower 2000000.0",
            ][..],
        ),
        (
            bencher,
            &[
                "results throughput ops/s higher 3.0",
                "results/command=x/n=2 time ns lower 7.0",
                "results/command=x/n=2 time p99 ns lower 9.0",
            ],
        ),
        (hyperfine_1, &["sleep 2 0.8/n=8 time ns lower 2000000000.0"]),
        (
            hyperfine_2,
            &[
                "nap/n=8 time ns lower 2000000000.0",
                "nap/n=8 peak memory B lower 9.0",
            ],
        ),
    ] {
        let saved = format!("\u{feff}{document:#}").replace('\n', "\r\n");
        assert_eq!(newest(&read(saved, "json").expect(0)), expected);
    }
    let twice = r#"{"a": {"latency": {"value": 1}}, "a": {"latency": {"value": 2}}}"#;
    assert_eq!(read(twice, "json").expect(0).list("series").len(), 2);
}

#[test]
fn hyperfines_failed_runs_are_left_out() {
    let version_1 = |name, times: [u32; 3], codes: [Option<i32>; 3]| json!({"command": name, "median": 1, "times": times, "exit_codes": codes});
    let version_2 = |name, times: [u32; 3], codes: [Option<i32>; 3]| {
        let runs = [0, 1, 2].map(|at| {
            json!({"exit_code": codes[at], "time_wall_clock": {"value": times[at], "unit": "second"}})
        });
        json!({"command": name, "measurements": runs, "summary": {"time_wall_clock": {"median": 1}}})
    };
    for command in [&version_1 as &dyn Fn(_, _, _) -> Value, &version_2] {
        let broken = command("broken", [1; 3], [Some(1); 3]);
        let flaky = command("flaky", [1, 9, 1], [Some(1), Some(0), None]);
        let report = read(json!({"results": [broken, flaky]}).to_string(), "json")
            .expect(0)
            .says("are left out: broken, flaky");
        assert_eq!(newest(&report), ["flaky time ns lower 9000000000.0"]);
        read(json!({"results": [broken]}).to_string(), "json")
            .expect(2)
            .says("every run of every command failed");
    }
}

#[test]
fn criterions_folder_gives_its_newest_results_and_leaves_out_the_stale_ones() {
    let repository = Repository::new();
    let commit = repository.commit("Start");
    repository.commit("Later");
    for (folder, id, median) in [
        ("g/a_b/new", "g/a:b", 5),
        ("g/a_b/base", "g/a:b", 6),
        ("old/new", "old", 7),
    ] {
        let path = |name| format!("out/{folder}/{name}.json");
        repository.write(path("benchmark"), &json!({"full_id": id}).to_string());
        repository.write(
            path("estimates"),
            &json!({"median": {"point_estimate": median}}).to_string(),
        );
    }
    let old = fs::File::options()
        .write(true)
        .open(repository.folder.join("out/old/new/estimates.json"));
    old.unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(9000))
        .unwrap();
    repository
        .benchtrail(&["import", "out", "--commit=HEAD~1"])
        .expect(0)
        .says("are left out: old");
    repository
        .benchtrail(&["import", "out/old", "--commit=HEAD"])
        .expect(0);
    let report = repository
        .benchtrail(&["report", "--format=json"])
        .expect(0);
    assert_eq!(
        newest(&report),
        ["g/a:b time ns lower 5.0", "old time ns lower 7.0"]
    );
    assert_eq!(report.list("series")[0]["points"][0]["commit"], commit);
    assert_ne!(report.list("series")[1]["points"][0]["commit"], commit);
    repository
        .benchtrail(&["import", "src"])
        .expect(2)
        .says("none of criterion's results");
}

#[test]
fn output_that_cannot_be_imported_is_named_with_what_can() {
    let hyperfine = "command,mean,stddev,median,user,system,min,max";
    for (text, advice) in [
        (
            &*format!("{hyperfine}\r\nls,2,0.1,2,1,1,1,3"),
            "--export-json",
        ),
        (
            &format!("{hyperfine},parameter_n\nls,2,0.1,2,1,1,1,3,4"),
            "--export-json",
        ),
        (
            "| Command | Mean [ms] | Min [ms] | Max [ms] | Relative |\n| `ls` | 2 ± 1 | 1 | 3 | 1 |",
            "--export-json",
        ),
        (
            "Benchmarking parse: Analyzing\nparse    time:   [1.01 µs 1.02 µs 1.03 µs]",
            "the log of criterion, which can't be imported; import the folder `target/criterion`",
        ),
        (
            "running 1 test\ntest a ... bench:  1,234 ns/iter (+/- 5)",
            "the log of libtest",
        ),
        (
            include_str!("../fixtures/divan/0.1.21-zoo.txt"),
            "the log of divan",
        ),
    ] {
        read(text, "json").expect(2).says(advice);
    }
    read(format!("{hyperfine},commit\nls,2,0.1,2,1,1,1,3,a"), "json")
        .expect(2)
        .says("--column value=");
}
