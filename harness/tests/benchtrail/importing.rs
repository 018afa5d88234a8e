//! `import`.

use serde_json::json;

use crate::repository::Repository;

fn with_history() -> (Repository, Vec<String>) {
    let repository = Repository::new();
    let commits: Vec<_> = (0..10).map(|_| repository.commit("Work")).collect();
    let row = |(index, commit): (usize, &String)| {
        format!(
            "{commit:.9},old/parse,{}\n",
            if index < 5 { 100 } else { 150 }
        )
    };
    repository.write(
        "old.csv",
        &format!(
            "commit,benchmark,time_ns\n{}",
            commits.iter().enumerate().map(row).collect::<String>()
        ),
    );
    (repository, commits)
}

#[test]
fn other_tools_values_are_kept_as_such_and_twice_is_the_same_as_once() {
    let (repository, commits) = with_history();
    let run = json!({"commit": {"id": "f".repeat(40)}, "benches": [{"name": "x", "value": 1, "unit": "ns"}]});
    repository.write(
        "data.js",
        &format!(
            "window.BENCHMARK_DATA = {}",
            json!({"entries": {"suite": [run]}})
        ),
    );
    repository.write(
        "bmf.json",
        r#"{"t/sort": {"latency": {"value": 7.5, "lower_value": 1}, "throughput": {"value": 3}}}"#,
    );
    let import = || {
        repository
            .benchtrail(&[
                "import",
                "old.csv",
                "data.js",
                "bmf.json",
                "--commit=HEAD~1",
            ])
            .expect(0)
    };
    import()
        .says("Added 11 records")
        .says("1 of 11 commits are not among HEAD's first parents");
    let report = || {
        repository
            .benchtrail(&["report", "--format=json"])
            .expect(0)
    };
    let first = report();
    import().says("Added 0 records");
    assert_eq!(report().json(), first.json());
    repository.write(
        "wrong.csv",
        &format!("commit,benchmark,time_ns\n{},old/parse,1", commits[0]),
    );
    repository.benchtrail(&["import", "wrong.csv"]).expect(0);
    import().says("Added 1 record,");
    assert_eq!(report().json(), first.json());

    assert_eq!(first.changes("parse"), [(commits[5].clone(), 150)]);
    assert_eq!(
        first.item("series", "sort", "time")["points"][0]["commit"],
        commits[8]
    );
    assert_eq!(
        first.item("series", "sort", "throughput")["better"],
        "higher"
    );
    assert_eq!(
        [
            &first.list("testbeds")[0]["imported"],
            &first.json()["commits_off_line"]
        ],
        [&json!(true), &json!(1)]
    );
    let walk = repository.walk(&["--last=1"]).says("Measuring 1 commit");
    assert_eq!(walk.list("testbeds").len(), 2);

    let runner = repository.publish().shallow_runner("runner", "main");
    repository.benchtrail(&["sync"]).expect(0);
    runner
        .benchtrail(&["sync"])
        .expect(0)
        .says("Took 14 records");
}

#[test]
fn one_bad_file_leaves_the_database_as_it_was() {
    let (repository, _) = with_history();
    repository
        .write("named.csv", "commit,benchmark,value\nnightly-7,f,1")
        .write("bad.json", r#"{"f": 1}"#);
    rusqlite::Connection::open(repository.folder.join("other.db"))
        .unwrap()
        .execute_batch("CREATE TABLE t (x)")
        .unwrap();
    for (file, cause) in [
        ("named.csv", "git knows no commit `nightly-7`"),
        ("bad.json", "neither in the Bencher Metric Format"),
        ("other.db", "another program"),
        ("missing.db", "No such file"),
    ] {
        repository
            .benchtrail(&["import", "old.csv", file])
            .expect(2)
            .says(cause)
            .says("nothing was imported");
    }
    assert!(!repository.folder.join(".benchtrail").exists());
}

#[test]
fn a_rate_is_no_part_and_its_direction_can_be_corrected() {
    let (repository, commits) = with_history();
    for (better, verdict) in [
        ("lower", "No regression is open"),
        ("higher", "These regressions are open"),
        ("lower", "No regression"),
    ] {
        let row = |(index, commit): (usize, &String)| {
            format!("{commit},f,req/s,{better},{}\n", 150 - 50 * (index / 5))
        };
        let rows: String = commits.iter().enumerate().map(row).collect();
        repository.write(
            "rate.csv",
            &format!("commit,benchmark,metric,better,value\n{rows}"),
        );
        repository.benchtrail(&["import", "rate.csv"]).expect(0);
        repository
            .benchtrail(&["report"])
            .expect(0)
            .says(verdict)
            .says("series: 1,");
    }
}

#[test]
fn the_figure_since_the_last_tag_leaves_a_jump_out_as_its_line_does() {
    let (repository, commits) = with_history();
    repository.git(&["tag", "v1", &commits[2]]);
    let more = Vec::from_iter((0..10).map(|_| repository.commit("Work")));
    let rows = commits
        .iter()
        .chain(&more)
        .map(|commit| format!("{commit},f,100\n"));
    let newest = repository.commit("Jump");
    repository.write(
        "jump.csv",
        &format!(
            "commit,benchmark,time_ns\n{}{newest},f,500",
            String::from_iter(rows)
        ),
    );
    repository.write(
        "first.csv",
        &format!("commit,benchmark,time_ns\n{newest},f,1"),
    );
    repository
        .benchtrail(&["import", "first.csv", "jump.csv"])
        .expect(0)
        .says("replace an earlier file's");
    repository
        .benchtrail(&["report", "--out=../site"])
        .expect(0);
    let page = std::fs::read_to_string(repository.beside("site/index.html")).unwrap();
    let cards = page.split("The whole suite").next().unwrap();
    assert!(
        cards.contains("v1") && cards.contains("0.0%") && !cards.contains("×5"),
        "{cards}"
    );
}

#[test]
fn the_spellings_of_a_rate_make_one_series_in_a_file_and_across_imports() {
    let (repository, commits) = with_history();
    let import = |name: &str, rows: &[(usize, &str)]| {
        let rows = rows
            .iter()
            .map(|(at, rate)| format!("{},f,{rate}\n", commits[*at]));
        let csv = format!("commit,benchmark,value,unit\n{}", String::from_iter(rows));
        repository
            .write(name, &csv)
            .benchtrail(&["import", name])
            .expect(0)
    };
    let values = |source| {
        let report = repository.benchtrail(&["report", source, "--format=json"]);
        let all = report.expect(0).list("series");
        assert_eq!((all.len(), &all[0]["unit"]), (1, &json!("ops/sec")));
        let points = all[0]["points"].as_array().unwrap().iter();
        Vec::from_iter(points.map(|point| point["value"].as_f64().unwrap()))
    };
    let first = [(0, "500,ops/sec"), (1, "600,ops/s"), (2, "0.75,ops/ms")];
    import("first.csv", &first);
    assert_eq!(values("--from=first.csv"), [500.0, 600.0, 750.0]);
    import("second.csv", &[(2, "2,kops/s"), (3, "3,kops/s")]);
    assert_eq!(values("HEAD"), [500.0, 600.0, 2000.0, 3000.0]);
    import("first.csv", &first).says("Added 1 record,");
    assert_eq!(values("HEAD"), [500.0, 600.0, 750.0, 3000.0]);
}

#[test]
fn newest_times_of_zero_are_failures_though_each_came_in_a_file_of_its_own() {
    let (repository, commits) = with_history();
    for (commit, seconds) in commits[6..].iter().zip([2, 2, 0, 0]) {
        repository
            .write(
                "one.csv",
                &format!("commit,name,time_s\n{commit},t/f,{seconds}"),
            )
            .benchtrail(&["import", "one.csv"])
            .expect(0);
    }
    let report = repository
        .benchtrail(&["report", "--format=json"])
        .expect(0);
    assert_eq!(report.column("failures", "commit"), commits[8..]);
    assert_eq!(report.column("failures", "testbed"), ["imported"; 2]);
    repository
        .benchtrail(&["report", "--out=../site"])
        .expect(0);
    let page = std::fs::read_to_string(repository.beside("site/index.html")).unwrap();
    assert!(page.contains("the imported time is 0"), "{page}");
}
