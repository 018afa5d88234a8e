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
