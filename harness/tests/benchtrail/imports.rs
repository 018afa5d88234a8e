//! `report --from`: other tools' numbers, with no repository.

use std::process::Command;

use serde_json::json;

use crate::outcome::Outcome;

pub(crate) fn read_with(content: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("history"), content).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-benchtrail"));
    command.args(["report", "--from=history"]).args(options);
    Outcome::of(command.current_dir(&folder))
}

pub(crate) fn read(content: impl AsRef<[u8]>, format: &str) -> Outcome {
    read_with(content, &["--format", format])
}

/// A step of +25% at `c6`, in milliseconds.
pub(crate) fn rows(row: impl Fn(usize, f64) -> String) -> String {
    (0..12)
        .map(|index| {
            row(
                index,
                if index < 6 { 1200.0 } else { 1500.0 } + index as f64 % 3.0 * 1.5,
            )
        })
        .collect()
}

pub(crate) fn clean() -> String {
    "commit,benchmark,value,unit\n".to_owned()
        + &rows(|index, value| format!("c{index},t/é,{value},ms\n"))
}

#[test]
fn a_csv_reads_the_same_however_it_was_saved() {
    let expected = read(clean(), "json").expect(0);
    assert_eq!(expected.changes("é"), [("c6".to_owned(), 125)]);
    assert_eq!(expected.list("series")[0]["points"][0]["value"], 1.2e9);
    let german = |index, value: f64| {
        format!(
            "ms;1.{};\" t/é\";c{index};\r\n;;;;\r\n",
            format!("{:.1}", value - 1000.0).replace('.', ",")
        )
    };
    let utf16 = format!("\u{feff}{}", clean().replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let forms: [Vec<u8>; 5] = [
        format!(
            "\u{feff}sep=;\r\nOur benchmarks\r\n\r\nUnit; VALUE;Benchmark;Commit;\r\n{}",
            rows(german)
        )
        .into(),
        clean().replace("c0,t/é,1200,ms", "c0,t/é,1.2,s").into(),
        (clean() + &clean()).replace('\n', "\r").into(),
        read(clean(), "csv").stdout.into(),
        utf16,
    ];
    for form in forms {
        assert_eq!(
            read(&form, "json").expect(0).json(),
            expected.json(),
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
    read(clean(), "html")
        .expect(0)
        .says("t/é: +25.0%, slower")
        .says("Report: ");
}

#[test]
fn what_cannot_be_read_is_named_with_its_row() {
    for (from, to, cause) in [
        (
            "1201.5,",
            "fast,",
            "row 3: the value `fast` is not a number",
        ),
        (
            "c1,t/é,1201.5",
            "\n\nc1,t/é,1201,5",
            "row 5: it has more cells than the header",
        ),
        (
            "1201.5,ms",
            "1201.5,",
            "row 3: `t/é` has a unit in some rows and none in others",
        ),
        ("1201.5,", "-1,", "row 3: the time of `t/é` is negative"),
        ("c1,", "1.23E+45,", "row 3: a spreadsheet made the commit"),
        ("c1,", ",", "row 3: it has no commit"),
        ("value", "score", "no column `value`"),
        ("c3,", "c3,\"", "line 5 has a quote that is never closed"),
        (
            "c11,t/é,1503,",
            "c11,t/é,1503,\"",
            "line 13 has a quote that is never closed",
        ),
        (
            "t/é,1201.5,ms\nc2,",
            "\"t/é,1201.5,ms\nc2,\"",
            "line 3 has a quote that is never closed",
        ),
    ] {
        read(clean().replacen(from, to, 1), "json")
            .expect(2)
            .says(cause);
    }
    read("commit;benchmark;value\na;b;1,234", "json")
        .expect(2)
        .says("row 2: `1,234` may have");
    read(b"commit,benchmark,value\na,\xe9,1", "json")
        .expect(2)
        .says("not UTF-8");
    read("commit,benchmark,value", "json")
        .expect(2)
        .says("no values");
    read(clean().replacen("1201.5", "", 1), "json")
        .expect(0)
        .says("no value, and are left out: 3");
}

#[test]
fn what_may_have_been_misread_is_named() {
    read("commit\tbenchmark\tvalue\na\tf\t900\nb\tf\t1.085", "json")
        .expect(2)
        .says("`1.085` may have");
    for (csv, warning) in [
        (
            "commit,benchmark,value,host\na,f,1,x",
            "columns are ignored: host",
        ),
        (
            "commit,benchmark,value,date\na,f,1,2/13/2024\nb,f,1,2/14/2024\nc,f,1,1/5/2024",
            "sorted by",
        ),
        (
            "commit,benchmark,value,unit\na,f,1,rps\nb,f,1,QPS",
            "a series for each unit: f (QPS and rps)",
        ),
    ] {
        read(csv, "json").expect(0).says(warning);
    }
}

#[test]
fn a_noisy_series_can_leave_zero() {
    let rows = (0..20).map(|index| {
        format!(
            "c{index},t/f,{}\n",
            if index < 8 { 0 } else { 100 + index % 3 }
        )
    });
    let steps = read(
        format!("commit,benchmark,time_ns\n{}", rows.collect::<String>()),
        "json",
    )
    .expect(0)
    .steps("f");
    assert_eq!(
        (steps.len(), &steps[0]["commit"], &steps[0]["from"]),
        (1, &json!("c8"), &json!(0.0))
    );
}

#[test]
fn a_count_needs_no_statistics() {
    let csv = "commit,benchmark,metric,value\na,t/f,allocations,0\nb,t/f,allocations,0\nc,t/f,allocations,2";
    let step = &read(csv, "json")
        .expect(0)
        .item("series", "f", "allocations")["changes"][0];
    assert_eq!(
        [&step["commit"], &step["to"], &step["interval"]],
        [&json!("c"), &json!(2.0), &json!(null)]
    );
}

#[test]
fn a_data_js_with_repeats_and_mixed_units() {
    let run = |(index, factor): (usize, f64)| {
        let (value, unit) = if index < 6 {
            (900.0, "ns/iter")
        } else {
            (1.8, "us/iter")
        };
        json!({
            "commit": {"id": format!("{index:040x}"), "message": "Subject\n\nBody", "timestamp": "2024-01-02T03:04:05-08:00"},
            "tool": "cargo",
            "benches": [
                {"name": "parse", "value": value * factor, "unit": unit},
                {"name": "serve", "value": if index < 6 { "2000" } else { "1000" }, "unit": "QPS"},
            ],
        })
    };
    let runs: Vec<_> = (0..12)
        .flat_map(|index| [1.0, 9.0, 1.0].map(|factor| (index, factor)))
        .map(run)
        .collect();
    let document = json!({"repoUrl": "https://forge.example/a/b", "entries": {"suite": runs}});
    let report = read(format!("window.BENCHMARK_DATA = {document:#};\n"), "json").expect(0);
    assert_eq!(report.changes("parse"), [(format!("{:040x}", 6), 200)]);
    assert_eq!(
        report.item("series", "serve", "throughput")["better"],
        "higher"
    );
    assert_eq!(report.column("commits", "subject"), ["Subject"; 12]);
    assert_eq!(
        report.json()["commit_url"],
        "https://forge.example/a/b/commit/"
    );
    read("window.BENCHMARK_DATA = {\"entries\": {", "json")
        .expect(2)
        .says("line 1");
}

#[test]
fn the_newest_value_alone_is_a_jump_that_awaits_confirming() {
    let csv = clean() + "c12,t/é,7500,ms\n";
    let series = &read(&csv, "json").expect(0).list("series")[0];
    assert_eq!(series["jump"]["commit"], "c12");
    assert_eq!(series["changes"].as_array().unwrap().len(), 1);
    let printed = read(&csv, "html").expect(0).stdout;
    assert!(
        printed.contains("×5.0 at c12, which awaits confirming"),
        "{printed}"
    );
    assert_eq!(
        read(clean(), "json").expect(0).list("series")[0]["jump"],
        json!(null)
    );
}

#[test]
fn a_time_of_zero_among_long_ones_is_a_failed_run() {
    let row = |index, _| {
        format!(
            "c{index},t/a,{},s\n",
            if (4..8).contains(&index) { 0 } else { 2 }
        )
    };
    let csv = "commit,benchmark,value,unit\n".to_owned() + &rows(row) + "c11,t/a,0,s";
    let report = read(csv, "json").expect(0).says("t/a (5 of 13 runs)");
    let series = &report.list("series")[0];
    assert_eq!(series["points"].as_array().unwrap().len(), 8);
    assert_eq!(series["points"][7]["value"], 2e9);
    assert_eq!(series["changes"], json!([]));
    assert_eq!(
        report.column("failures", "commit"),
        ["c4", "c5", "c6", "c7"]
    );
}

#[test]
fn a_testbed_is_judged_by_its_own_commits() {
    let own = rows(|index, value| format!("c{index},t/f,{value},a\n"));
    let other: String = (0..40).map(|index| format!("c{index},t/f,5,b\n")).collect();
    let csv = format!("commit,benchmark,value,testbed\n{own}{other}");
    let printed = read_with(csv, &["--testbed=a"]).expect(0).stdout;
    assert!(
        printed.contains("are open (series: 1, commits: 12,"),
        "{printed}"
    );
}

#[test]
fn values_that_end_worse_and_cannot_be_judged_get_no_tick() {
    let negative = rows(|index, value| format!("c{index},t/f,{},dB\n", value - 2000.0));
    for rows in ["a,f,100,ms\nb,f,200,ms\nc,f,201,ms", &negative] {
        let site = tempfile::tempdir().unwrap();
        let out = format!("--out={}", site.path().display());
        read_with(format!("commit,benchmark,value,unit\n{rows}"), &[&out]).expect(0);
        let page = std::fs::read_to_string(site.path().join("index.html")).unwrap();
        assert!(
            page.contains("Too early to tell") && !page.contains("✓ No open"),
            "{rows}"
        );
    }
}

#[test]
fn a_value_with_no_unit_is_a_plain_number_until_the_user_gives_one() {
    let csv = clean().replace(",unit", "").replace(",ms", "");
    let plain = read(&csv, "json").expect(0).says("these have no unit");
    let series = plain.item("series", "é", "value");
    assert_eq!(
        [&series["unit"], &series["points"][0]["value"]],
        [&json!(""), &json!(1200.0)]
    );
    let timed = read_with(&csv, &["--format=json", "--unit=ms"]).expect(0);
    assert_eq!(timed.json(), read(clean(), "json").json());
    assert_eq!(timed.stderr, "");

    let csv = "commit,benchmark,metric,value\na,f,time,2\na,f,allocations,3";
    let both = read_with(csv, &["--format=json", "--unit=us"]).expect(0);
    assert_eq!(both.column("series", "unit"), ["ns", ""]);
}
