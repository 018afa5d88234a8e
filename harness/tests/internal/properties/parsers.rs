//! What fuzzing checks: a parser refuses a damaged text, or gives something that all later
//! steps can use.

use std::time::Duration;

use benchtrail_reports::{Document, comparison_html};
use model::amounts::{Percent, Quantity, Size, parse_duration};
use model::{Comparison, Report};
use process::{Ending, Finished};
use statistics::Smallest;

use crate::build::framework::self_reported::{self, Named};
use crate::build::framework::{self, Evidence, Length, Output, callgrind};
use crate::history::import::{self, Table};
use crate::history::{History, sync};
use crate::judge::explain;
use crate::project::config::{Accept, Config};
use crate::project::git;
use crate::project::rust_source::Source;
use crate::project::selection::Selection;

const DIVAN: [&str; 4] = [
    include_str!("../../fixtures/divan/0.1.21-nasty.txt"),
    include_str!("../../fixtures/divan/0.1.21-alloc.txt"),
    include_str!("../../fixtures/divan/0.1.0-zoo.txt"),
    "banner\nc::f: benchmark\nc::g::1: benchmark\n",
];

const LIBTEST: &str =
    "a: benchmark\n\ntest a ... bench:   43,824.02 ns/iter (+/- 9,718.93) = 220 MB/s\n";

const CRITERION: &str = r#"{"full_id": "a", "throughput": {"Bytes": 8}}§{"iters": [1.0, 2.0, 3.0], "times": [5.0, 9.0, 15.0]}"#;

const CRITERION_SIGNS: &str =
    "This executable is a Criterion.rs benchmark. Benchmark only until the significance level";

const CALLGRIND: &str = "fn=_ZN1a1f17h0123456789abcdefE\n0x3 10\ncfn=0x10\ncalls=2 0x0\n0x4 500\n\
    fn=0x10\n0x0 1\ntotals: 9\n";

const GUNGRAUN: &str =
    r#"{"module_path": "a::b", "total": {"Ir": {"metrics": {"Left": {"Int": 7}}}}}"#;

const SOURCE: &str =
    "mod a { const N: u8 = 1; impl<T> B<T> for C { #[inline] fn f(x: u8) { g(x, \"s\") } } }";

const LINK_MAP: &str = "   VMA    LMA  Size Align Out     In      Symbol\n\
    \x20 1000   1000    30    16 .text\n\
    \x20 1000   1000    1a    16         a.rlib(b.o):(.text.f)\n";

const RECORDS: &str = include_str!("../../fixtures/v1/records.json");

const METRICS: &str = r#"{"benchmark": "a", "metric": "latency", "unit": "ns", "samples": [1, 9, 2.5]}
{"benchmark": "a", "metric": "rate", "better": "higher", "value": 7.0, "facts": {"threads": 2}}"#;

const COMPARISON: &str = r#"{"schema": 1, "verdict": "fail", "uncommitted": false, "failures": [], "reproduce": "x",
"base": {"commit": "a", "subject": "s", "date": ""}, "head": {"commit": "b", "subject": "s", "date": ""},
"differences": [], "warnings": ["w"], "benchmarks": [{"benchmark": "p/t/a", "metric": "time", "unit": "ns",
"verdict": "regressed", "outcome": "fail", "ratio": 1.3, "interval": [1.2, 1.4], "limit": 1.05, "base": 10, "head": 13,
"pairs": 9, "seconds": 1, "reasons": ["r"], "distributions": {"base": [9, 10, 11], "head": [12, 13, 14]},
"instructions": {"from": 5, "to": 7, "functions": [{"name": "f", "from": 1, "to": 3}]}}]}"#;

/// The first three are CSV.
fn imports() -> [String; 8] {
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
            "commit,benchmark,time_ns\n{}",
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
            "sha,When,parse (ms),print_ns\n{}",
            rows(&|at, value| format!("c{at},\"Mon, {} Mar 2026 1:00 PM -0500\",{value},4 us", at + 1), "\n")
        ),
        format!(
            r#"window.BENCHMARK_DATA = {{"entries": {{"suite": [{}]}}}};"#,
            rows(&run, ",")
        ),
        r#"{"t/sort": {"latency": {"value": 7.5}, "throughput": {"value": 3}}}"#.to_owned(),
        r#"{"a": [{"parameters": {"n": 1}, "measures": {"latency": {"median": 7, "p99": 9}}}]}"#.to_owned(),
        r#"[{"name": "a", "unit": "ms", "value": 1.5}, {"name": "a", "unit": "ms", "value": "2"}]"#.to_owned(),
        r#"{"results": [{"command": "a", "median": 0.5, "exit_codes": [0], "parameters": {"n": "1"}}]}"#.to_owned(),
    ]
}

/// After a `§` come criterion's files.
fn output(text: &str) -> Output {
    let folder = text.contains('§').then(|| tempfile::tempdir().unwrap());
    let mut parts = text.split('§');
    let (ending, stdout, [wall, cpu]) = (
        Ending::Success,
        parts.next().unwrap().to_owned(),
        [Duration::ZERO; 2],
    );
    for (name, content) in ["benchmark.json", "sample.json"].into_iter().zip(parts) {
        let new = folder.as_ref().unwrap().path().join("new");
        std::fs::create_dir_all(&new).unwrap();
        std::fs::write(new.join(name), content).unwrap();
    }
    let process = Finished {
        ending,
        stdout,
        stderr: String::new(),
        wall,
        cpu,
        peak_bytes: 0,
    };
    Output {
        had_timeout: true,
        process,
        folder,
        self_reported: String::new(),
        edited: None,
        steps: Vec::new(),
    }
}

/// Lists, follows and reads as a walk would, with `text` as all that the executable ever
/// gives.
fn drive(sign: &str, text: &str) {
    let evidence = Evidence {
        executable: sign.as_bytes(),
        code: &[Source::new("benchmark_group!(all, a);")],
    };
    let framework = framework::recognise(&evidence).unwrap();
    _ = framework.list(&|_, _| Ok(output(text)));
    _ = framework.follower()(text);
    let rows = framework.rows(&output(text)).unwrap_or_default();
    let refined = rows.into_iter().filter_map(|row| {
        framework.refine(
            row.timed.ok()?,
            &Default::default(),
            Length::Quick(Duration::ZERO),
        )
    });
    for timed in refined.filter(|timed| timed.is_finite()) {
        assert!(timed.time().is_none_or(|time| time > 0.0), "{timed:?}");
    }
}

pub(crate) struct Parser {
    pub name: &'static str,
    /// Valid texts.
    pub seeds: fn() -> Vec<String>,
    /// It panics where the parser is at fault.
    pub check: fn(&str),
}

fn seeds(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

pub(crate) const PARSERS: &[Parser] = &[
    Parser {
        name: "divan",
        seeds: || seeds(&DIVAN),
        check: |text| drive("DIVAN_SAMPLE_COUNT", text),
    },
    Parser {
        name: "libtest",
        seeds: || seeds(&[LIBTEST]),
        check: |text| drive("bencher-0.1. ns/iter (+/- ", text),
    },
    Parser {
        name: "criterion",
        seeds: || vec![format!("a: benchmark\ntime: [1 ns 2 ns 3 ns]§{CRITERION}")],
        check: |text| drive(CRITERION_SIGNS, text),
    },
    Parser {
        name: "counts",
        seeds: || seeds(&[CALLGRIND, GUNGRAUN]),
        check: counts,
    },
    Parser {
        name: "own-metrics",
        seeds: || seeds(&[METRICS]),
        check: |text| {
            let readings = self_reported::read(text, |_| Named::This).readings;
            assert!(readings.iter().all(|one| one.value.is_finite()));
        },
    },
    Parser {
        name: "code",
        seeds: || seeds(&[SOURCE, LINK_MAP]),
        check: |text| {
            explain::read_items(text);
            machine_code::read_link_map(text);
        },
    },
    Parser {
        name: "csv",
        seeds: || imports()[..3].to_vec(),
        check: |text| _ = imported(text),
    },
    Parser {
        name: "json",
        seeds: || imports()[3..].to_vec(),
        check: |text| _ = imported(text),
    },
    Parser {
        name: "report-from",
        seeds: || imports().to_vec(),
        check: |text| imported(text).iter().for_each(super::assert_shows),
    },
    Parser {
        name: "record",
        seeds: || {
            let all: Vec<serde_json::Value> = serde_json::from_str(RECORDS).unwrap();
            all.iter().map(ToString::to_string).collect()
        },
        check: record,
    },
    Parser {
        name: "comparison",
        seeds: || seeds(&[COMPARISON]),
        check: comparison,
    },
    Parser {
        name: "settings",
        seeds: || {
            let config = include_str!("../../../templates/benchtrail.toml").replace("\n# ", "\n");
            let typed = ["2.5%", "1.5 MiB", "2m 30s", "Benchtrail-Accept: 15% a"];
            seeds(&[&typed[..], &[&config, "ssh://a@b.c:22/d.git"]].concat())
        },
        check: settings,
    },
];

fn counts(text: &str) {
    let mut graph = callgrind::Graph::default();
    graph.read(text);
    assert!(
        callgrind::by_function(&graph)
            .values()
            .all(|count| count.is_finite())
    );
    let evidence = Evidence {
        executable: b"gungraun-runner --lib-bench",
        code: &[],
    };
    let gungraun = framework::recognise(&evidence).unwrap();
    _ = gungraun.rows(&output(text));
}

fn imported(text: &str) -> Option<Report> {
    let mut table = Table::default();
    import::parse(text, &mut table).ok()?;
    let order = table.order(|_| None).ok()?;
    let mut report = table.report(&order, &Selection::default(), Smallest::in_file());
    report.causes = explain::causes(&report);
    Some(report).filter(|report| !report.series.is_empty())
}

fn record(text: &str) {
    let value: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let name = sync::file::path(value["key"].as_str().unwrap_or_default());
    if let Ok((record, _)) = sync::file::read(&name, text.as_bytes()) {
        let again = sync::file::read(&name, &sync::file::write(&record).unwrap()).unwrap();
        assert_eq!((&again.0.key, again.1), (&record.key, true));
        History::default().add(record.visit);
    }
}

fn comparison(text: &str) {
    if let Ok(comparison) = serde_json::from_str::<Comparison>(text) {
        for (_, write) in Comparison::FORMATS {
            write(&comparison, &mut std::io::sink()).unwrap();
        }
        comparison_html(&comparison).unwrap();
    }
}

fn settings(text: &str) {
    if let Ok(config) = Config::parse(text) {
        config
            .aliases
            .all_names(&config.aliases.current("parser/suite/a"));
    }
    let percent = text.parse::<Percent>().ok();
    assert!(percent.is_none_or(|percent| percent.0.is_finite() && percent.0 >= 0.0));
    assert!(
        git::commit_url(text).is_none_or(|url| url.starts_with("https://") && !url.contains('@'))
    );
    _ = (text.parse::<Quantity>(), text.parse::<Size>());
    _ = (parse_duration(text), Accept::in_message("a", text));
}
