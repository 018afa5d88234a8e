//! Fuzzing: a parser refuses a damaged text, or gives something that all later steps
//! can use.

use std::time::Duration;

use benchtrail_reports::{Comparison, Document, comparison_html};
use proptest::prelude::*;

use super::mutation::mutated;
use crate::amounts::{Percent, Quantity, Size, parse_duration};
use crate::config::{Accept, Config};
use crate::framework::self_reported::{self, Named};
use crate::framework::{self, Evidence, Output, callgrind};
use crate::process::{Ending, Finished};
use crate::selection::Selection;
use crate::{explain, git, import};

const DIVAN: [&str; 4] = [
    include_str!("../../tests/fixtures/divan/0.1.21-nasty.txt"),
    include_str!("../../tests/fixtures/divan/0.1.21-alloc.txt"),
    include_str!("../../tests/fixtures/divan/0.1.0-zoo.txt"),
    "banner\nc::f: benchmark\nc::g::1: benchmark\n",
];

const LIBTEST: &str =
    "a: benchmark\n\ntest a ... bench:   43,824.02 ns/iter (+/- 9,718.93) = 220 MB/s\n";

const CRITERION: &str = r#"{"full_id": "a", "throughput": {"Bytes": 8}}§{"iters": [1.0, 2.0, 3.0], "times": [5.0, 9.0, 15.0]}"#;

const METRICS: &str = r#"{"benchmark": "a", "metric": "latency", "unit": "ns", "samples": [1, 9, 2.5]}
{"benchmark": "a", "metric": "rate", "better": "higher", "value": 7.0, "facts": {"threads": 2}}"#;

const COMPARISON: &str = r#"{"schema": 1, "verdict": "fail", "uncommitted": false, "failures": [], "reproduce": "x",
"base": {"commit": "a", "subject": "s", "date": ""}, "head": {"commit": "b", "subject": "s", "date": ""},
"differences": [], "warnings": ["w"], "benchmarks": [{"benchmark": "p/t/a", "metric": "time", "unit": "ns",
"verdict": "regressed", "outcome": "fail", "ratio": 1.3, "interval": [1.2, 1.4], "limit": 1.05, "base": 10, "head": 13,
"pairs": 9, "seconds": 1, "reasons": ["r"], "distributions": {"base": [9, 10, 11], "head": [12, 13, 14]},
"instructions": {"from": 5, "to": 7, "functions": [{"name": "f", "from": 1, "to": 3}]}}]}"#;

fn imports() -> [String; 4] {
    let rows = |row: &dyn Fn(usize, usize) -> String, joint| {
        (0..14)
            .map(|at| row(at, 100 + at % 3 + 50 * (at / 7)))
            .collect::<Vec<_>>()
            .join(joint)
    };
    let run = |at, value| {
        format!(
            r#"{{"commit": {{"id": "{at}"}}, "benches": [{{"name": "f", "value": {value}, "unit": "us"}}]}}"#
        )
    };
    [
        format!(
            "commit,benchmark,value\n{}",
            rows(&|at, value| format!("{at},p/t/f,{value}"), "\n")
        ),
        format!(
            "Title\r\nCommit;Benchmark;Value;Unit;Date\r\n{}",
            rows(
                &|at, value| format!("{at};f;{value},5;KiB;{at}.2.2026"),
                "\r\n"
            )
        ),
        format!(
            r#"window.BENCHMARK_DATA = {{"entries": {{"suite": [{}]}}}};"#,
            rows(&run, ",")
        ),
        r#"{"t/sort": {"latency": {"value": 7.5}, "throughput": {"value": 3}}}"#.to_owned(),
    ]
}

/// After a `§` come criterion's files.
fn output(text: &str) -> Output {
    let (folder, mut parts) = (tempfile::tempdir().unwrap(), text.split('§'));
    let (ending, stdout, [wall, cpu]) = (
        Ending::Success,
        parts.next().unwrap().to_owned(),
        [Duration::ZERO; 2],
    );
    for (name, content) in ["benchmark.json", "sample.json"].into_iter().zip(parts) {
        std::fs::create_dir_all(folder.path().join("new")).unwrap();
        std::fs::write(folder.path().join("new").join(name), content).unwrap();
    }
    let process = Finished {
        ending,
        stdout,
        stderr: String::new(),
        wall,
        cpu,
        peak_bytes: 0,
        threaded_ms: 0,
        waits: false,
        is_serial: false,
    };
    Output {
        process,
        folder: Some(folder),
        self_reported: String::new(),
        edited: None,
        clock_reads: 0,
        clock_times: Vec::new(),
    }
}

/// Lists, reads and tunes as a walk would, with `text` as all that the executable ever
/// gives.
fn drive(sign: &str, listing: &str, text: &str) {
    let evidence = Evidence {
        executable: sign.as_bytes(),
        code: "benchmark_group!(all, a);",
    };
    let framework = framework::recognise(&evidence).unwrap();
    _ = framework.list(&|_, _| Ok(output(text)));
    let entry = framework
        .list(&|_, _| Ok(output(listing)))
        .unwrap()
        .remove(0);
    let rows = framework.rows(&entry, &output(text)).unwrap_or_default();
    for timed in rows
        .into_iter()
        .filter_map(|row| row.timed)
        .filter(|timed| timed.is_finite())
    {
        assert!(timed.time() > 0.0, "{timed:?}");
        let tuning = framework
            .tune(&timed, &|_, _| Ok(Some(timed.clone())))
            .unwrap();
        framework.arguments(
            &entry,
            None,
            Some(framework.sampling(&tuning, &tuning, Some(1))),
        );
    }
}

proptest! {
    #![proptest_config(super::config(200))]

    #[test]
    fn divan(text in mutated(&DIVAN)) {
        drive("DIVAN_SAMPLE_COUNT", "c::a: benchmark\n", &text);
    }

    #[test]
    fn libtest_and_bencher(text in mutated(&[LIBTEST])) {
        drive("bencher-0.1. ns/iter (+/- ", "", &text);
    }

    #[test]
    fn criterion(text in mutated(&[&format!("a: benchmark\ntime: [1 ns§{CRITERION}")])) {
        let signs = "This executable is a Criterion.rs benchmark. Benchmark only until the \
            significance level";
        drive(signs, "a: benchmark\n", &text);
    }

    #[test]
    fn counts(text in mutated(&["fn=_ZN1a1f17h0123456789abcdefE\n0x3 10\ncfn=0x10\ncalls=2 0x0\n0x4 500\nfn=0x10\n0x0 1\n\
        totals: 9\n"])) {
        let mut graph = callgrind::Graph::default();
        graph.read(&text);
        prop_assert!(callgrind::by_function(&graph).values().all(|count| count.is_finite()));
    }

    #[test]
    fn own_metrics(text in mutated(&[METRICS])) {
        prop_assert!(self_reported::read(&text, |_| Named::This).readings.iter().all(|one| one.value.is_finite()));
    }

    #[test]
    fn other_tools_files(text in mutated(&imports().each_ref().map(String::as_str))) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        if let Ok(table) = import::read(file.path(), "HEAD") {
            let mut report = table.report(&Selection::default(), crate::analysis::Smallest::in_file());
            report.causes = explain::causes(&report);
            super::assert_shows(&report);
        }
    }

    #[test]
    fn a_forks_comparison(text in mutated(&[COMPARISON])) {
        if let Ok(comparison) = serde_json::from_str::<Comparison>(&text) {
            Comparison::FORMATS.iter().for_each(|(_, write)| write(&comparison, &mut std::io::sink()).unwrap());
            comparison_html(&comparison).unwrap();
        }
    }

    #[test]
    fn config(text in mutated(&[&include_str!("../../templates/benchtrail.toml").replace("\n# ", "\n")])) {
        if let Ok(config) = Config::parse(&text) {
            config.aliases.all_names(&config.aliases.current("parser/suite/a"));
        }
    }

    #[test]
    fn typed_words(text in mutated(&["2.5%", "1.5 MiB", "2m 30s", "Benchtrail-Accept: 15% a", "ssh://a@b.c:22/d.git"])) {
        prop_assert!(text.parse::<Percent>().ok().is_none_or(|percent| percent.0.is_finite() && percent.0 >= 0.0));
        prop_assert!(git::commit_url(&text).is_none_or(|url| url.starts_with("https://") && !url.contains('@')));
        _ = (text.parse::<Quantity>(), text.parse::<Size>(), parse_duration(&text), Accept::in_message("a", &text));
    }
}
