//! A CSV with other columns is read where it is plain, and else needs `--column`.

use crate::imports::{clean, read, read_with, rows};

#[test]
fn plain_headings_give_the_same_result() {
    let expected = read(clean(), "json").expect(0).json();
    for (header, cells) in [
        ("sha,name,mean_ms", "t/é,VALUE"),
        ("Git SHA,Test name,Time (ms),stddev_ms", "t/é,VALUE,3"),
        ("Revision,Bench,Result,Units", "t/é,VALUE,msec"),
        ("hash,case,median", "t/é,VALUE ms"),
        ("commit,t/é [ms]", "VALUE"),
    ] {
        let row = |at, value: f64| format!("c{at},{cells}\n").replace("VALUE", &value.to_string());
        let csv = format!("Version,2\n{header}\n{}", rows(row));
        assert_eq!(read(csv, "json").expect(0).json(), expected, "{header}");
    }
}

#[test]
fn each_column_of_numbers_is_a_benchmark() {
    let row = |at, value| {
        let late = if at < 3 { "n/a" } else { "7" };
        format!("{at},2026-03-{:02},someone,{value},{late}\n", at + 1)
    };
    let csv = format!(
        ",Datum,author,t/parse (us),t/serve_req_per_s\n{}",
        rows(row)
    );
    let report = read(csv, "json").expect(0).says("ignored: author");
    assert_eq!(report.changes("parse"), [("2026-03-07".to_owned(), 125)]);
    let serve = report.item("series", "serve", "throughput");
    assert_eq!(serve["better"], "higher");
    assert_eq!(serve["points"].as_array().unwrap().len(), 9);
}

#[test]
fn what_is_not_plain_gets_the_flag_that_then_works() {
    let row = |at, value| format!("c{at},t/f,{value},1\nc{at},t/g,5,1\n");
    for (header, flag) in [
        ("point,name,mean,n", "commit=NAME"),
        ("commit,name,median,mean", "value=median"),
        ("commit,name,score,threads", "value=score"),
        ("commit,kernel,value,n", "benchmark=kernel"),
    ] {
        let csv = format!("{header}\n{}", rows(row));
        read(&csv, "json")
            .expect(2)
            .says(&format!("--column {flag}"));
        let flag = flag.replace("NAME", "point");
        let options = ["--format=json", "--column", &flag, "--better=higher"];
        let series = read_with(&csv, &options)
            .expect(0)
            .item("series", "f", "value");
        assert_eq!(
            [&series["changes"][0]["commit"], &series["better"]],
            ["c6", "higher"]
        );
    }
    read_with(clean(), &["--column=value=time"])
        .expect(2)
        .says("no column `time`, but `commit`");
}

#[test]
fn a_column_whose_cells_do_not_fit_a_role_does_not_get_it() {
    for (header, early, late) in [
        ("commit,t/f,python", "3.11.12", "3.12.10"),
        ("commit,t/f,test", "5", "5"),
        ("commit,t/f,direction", "read", "write"),
        ("commit,t/f,epoch", "1", "2"),
        ("commit,t/f,subject", "a", "\"Fix\" it"),
    ] {
        let row = |at, value| format!("c{at},{value},{}\n", if at < 6 { early } else { late });
        let csv = format!("{header}\n{}", rows(row));
        let report = read_with(csv, &["--format=json", "--column=value=t/f"]).expect(0);
        assert_eq!(
            report.item("series", "f", "value")["changes"][0]["commit"],
            "c6",
            "{header}"
        );
    }
    let grown = clean().replacen("c6,", "commit,benchmark,value,unit,host\nc6,", 1);
    read(grown, "json")
        .expect(2)
        .says("row 8: it has more cells");
}

#[test]
fn a_parameter_parts_the_rows_and_bookkeeping_is_left_out() {
    let row = |at, value| format!("c{at},t/f,10,{value},true\nc{at},t/f,20,1210,true\n");
    let csv = format!(
        "commit,name,size,result,higher_is_better\n{}Total,,,9,\n",
        rows(row)
    );
    let report = read(csv, "json")
        .expect(0)
        .says("`size` has the role benchmark")
        .says("row 26 sums");
    assert_eq!(report.column("series", "benchmark"), ["t/f/10", "t/f/20"]);
    assert_eq!(report.column("series", "better"), ["higher"; 2]);

    let row = |at, value| format!("c{at},{at},2026-03-01,2026-03-02,1.80.0,{value},{value}\n");
    let csv = format!(
        "commit,pr,run_date,commit_date,rustc,tok_s,a_throughput\n{}",
        rows(row)
    );
    let report = read(csv, "json")
        .expect(0)
        .says("ignored: pr, run_date, rustc");
    assert_eq!(report.column("series", "better"), ["higher"; 2]);
}

#[test]
fn a_row_of_totals_is_left_out_whichever_column_has_its_label() {
    let row = |at, value| format!("2026-03-{:02},c{at},t/f,{value}\n", at + 1);
    for heading in ["date", "nightly"] {
        let csv = format!("{heading},commit,name,time_ms\n{}", rows(row));
        let expected = read(&csv, "json").expect(0).json();
        for total in ["Total,,,3.1", "TOTAL:,,,3.1", ",,Average,3.1", ",Sum,,3.1"] {
            let report = read(format!("{csv}{total}"), "json").expect(0);
            assert_eq!(report.says("row 14 sums").json(), expected, "{total}");
        }
    }
    let report = read("name,commit,time_ms\nsum,a,1\nmax,a,2\nparse,a,3", "json").expect(0);
    assert_eq!(
        report.column("series", "benchmark"),
        ["max", "parse", "sum"]
    );
}

/// Each series with its first value.
fn series_of(csv: &str) -> Vec<String> {
    let line = |one: &serde_json::Value| {
        let texts = ["benchmark", "metric", "unit"].map(|key| one[key].as_str().unwrap());
        format!("{} {}", texts.join(" "), one["points"][0]["value"])
    };
    let report = read(csv, "json").expect(0);
    report.list("series").iter().map(line).collect()
}

#[test]
fn a_unit_is_found_anywhere_in_a_heading() {
    for (heading, value) in [
        ("ns_per_eval", 2),
        ("us/element", 2000),
        ("vm_ms_median", 2_000_000),
        ("Time (ms) p99", 2_000_000),
    ] {
        let csv = format!("commit,name,{heading}\na,f,2");
        assert_eq!(series_of(&csv), [format!("f time ns {value}.0")]);
    }
    assert_eq!(
        series_of("commit,name,vm_us_median,vm_us_min\na,f,3,2"),
        ["f vm_us_median ns 3000.0", "f vm_us_min ns 2000.0"]
    );
}

#[test]
fn a_size_beside_a_time_is_a_parameter_in_any_order_of_the_rows() {
    let rows = |name| {
        let of_size = |size| (0..60).map(move |at| format!("c{at},{name}{size},{size}.{at:02}\n"));
        String::from_iter(of_size(10).chain(of_size(20)))
    };
    for (header, name, id) in [
        ("commit,size,time_us", "", ""),
        ("commit,name,size,time_us", "f,", "f/"),
        ("commit,name,size_bytes,time_us", "f,", "f/"),
        ("commit,name,size_kb,encode_us", "f,", "f/"),
    ] {
        assert_eq!(
            series_of(&format!("{header}\n{}", rows(name))),
            [10, 20].map(|size| format!("{id}{size} time ns {size}000.0"))
        );
    }
    assert_eq!(
        series_of("commit,size,time_us\na,10,1\nb,11,2"),
        ["size value  10.0", "time time ns 1000.0"]
    );
}
