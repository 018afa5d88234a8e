//! Kills, faults of the machine, and benchmarks that misbehave.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

fn start(command: &mut Command) -> Child {
    command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn is_alive(id: &str) -> bool {
    fs::read(format!("/proc/{}/cmdline", id.trim())).is_ok_and(|words| !words.is_empty())
}

/// A run that hangs in its benchmark, with that one's process id.
fn hanging(repository: &Repository) -> (Child, String) {
    let suite = r#"("a", || if std::env::var("HANG").is_ok() { fake::hang() } else { app::a() })"#;
    repository.suite(suite).commit("Start");
    let mut run = start(repository.command(&["--timeout=1h"]).env("HANG", "1"));
    loop {
        match fs::read_to_string(repository.beside("hung")) {
            Ok(id) if id.ends_with('\n') => return (run, id),
            _ => assert!(run.try_wait().unwrap().is_none()),
        }
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_second_run_waits_and_then_ends_the_orphans_of_a_killed_one() {
    let repository = Repository::new();
    let (mut first, hung) = hanging(&repository);
    let waiting = [
        ("--last=1", "cache folder"),
        ("--cache-dir=../other", "database"),
    ]
    .map(|(option, shared)| {
        let mut run = start(&mut repository.command(&[option]));
        let line = BufReader::new(run.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        assert_eq!(
            line,
            format!("Waiting for another run, which uses the same {shared}")
        );
        run
    });
    assert!(is_alive(&hung));
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(
        waiting
            .map(|mut run| run.wait().unwrap())
            .iter()
            .all(|status| status.success())
    );
    assert!(!is_alive(&hung));
}

/// `KILLS` asks for more than a few.
#[test]
fn a_kill_at_any_moment_loses_nothing() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.library("13e3", "1.0").commit("Slow a down");
    repository.publish();
    let jobs = [&["run"][..], &["import", "../0.db"], &["sync"], &["sync"]];
    let with = |job: usize, database: &str| repository.command(&[jobs[job], &[database]].concat());
    let timed = |job, database| {
        let start = Instant::now();
        Outcome::of(&mut with(job, database)).expect(0);
        start.elapsed()
    };
    let lengths = [
        timed(0, "--db=../0.db"),
        timed(1, "--db=../a.db"),
        timed(2, "--db=../a.db"),
        timed(3, "--db=../b.db"),
    ];

    let mut random = fastrand::Rng::with_seed(1);
    for kill in 1..=std::env::var("KILLS").map_or(8, |kills| kills.parse().unwrap()) {
        // Each database is new, so its migration can be hit too. The first `sync`
        // gives, and the second takes.
        let (job, database) = (kill % 4, format!("--db=../{kill}.db"));
        if job == 2 {
            Outcome::of(&mut with(1, &database)).expect(0);
            repository.git(&["push", "--quiet", "origin", ":benchtrail-data"]);
        }
        let mut killed = start(&mut with(job, &database));
        thread::sleep(lengths[job].mul_f64(random.f64()));
        killed.kill().and_then(|()| killed.wait()).unwrap();
        Outcome::of(&mut with(job, &database)).expect(0);
        let report = repository
            .benchtrail(&["report", "--format=json", &database])
            .expect(0);
        assert_eq!(
            (report.trend("a"), report.list("failures").len()),
            (vec![100, 130], 0),
            "{kill}"
        );
        let sql = rusqlite::Connection::open(repository.beside(&format!("{kill}.db"))).unwrap();
        assert_eq!(
            sql.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
                .unwrap(),
            "ok"
        );
    }
}

#[test]
fn a_fault_of_the_machine_is_not_remembered() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    let wrapper = repository.beside("wrapper");
    for (script, cause) in [
        ("kill -9 $$", "SIGKILL"),
        (
            "echo 'error: No space left on device' >&2; exit 1",
            "No space left",
        ),
    ] {
        fs::write(
            &wrapper,
            format!("#!/bin/sh\ncase \"$*\" in *src/lib.rs*) {script};; esac\nexec \"$@\""),
        )
        .unwrap();
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        Outcome::of(repository.command(&[]).env("RUSTC_WRAPPER", &wrapper))
            .expect(3)
            .says("no fault of the commit")
            .says(cause);
    }
    assert_eq!(repository.walk(&[]).list("failures").len(), 0);

    repository
        .write(
            "Cargo.toml",
            &format!("{MANIFEST}[dev-dependencies]\nnever-fetched = '1'"),
        )
        .commit("Depend");
    for _ in 0..2 {
        Outcome::of(repository.command(&[]).env("CARGO_NET_OFFLINE", "true"))
            .expect(3)
            .says("no fault of the commit");
    }
}

#[test]
fn a_database_that_cannot_be_opened_is_refused_untouched() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .write("one.csv", "commit,benchmark,value\nHEAD,f,1")
        .benchtrail(&["import", "one.csv"])
        .expect(0);
    let path = repository.folder.join(".benchtrail/history.db");
    let whole = fs::read(&path).unwrap();
    let mut old = fs::read(crate::stored::DATABASE).unwrap();
    old[2 * 4096..][..4096].fill(0);
    for (bytes, cause) in [
        (old, "malformed"),
        (whole[..whole.len() - 9].to_vec(), "cut short"),
        (b"x".to_vec(), "not a database"),
    ] {
        fs::write(&path, &bytes).unwrap();
        for command in [
            &["run"][..],
            &["report"],
            &["doctor"],
            &["import", "one.csv"],
        ] {
            repository.benchtrail(command).expect(2).says(cause);
        }
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_killed_benchmark_gets_a_second_chance_and_no_third() {
    let repository = Repository::new();
    let suite = r#"("always", || fake::exec("kill -9 $$")),
        ("once", || if std::env::var("KILL").is_ok() { fake::exec("kill -9 $$") } else { app::a() })"#;
    repository.suite(suite).commit("Start");
    Outcome::of(repository.command(&[]).env("KILL", "1"))
        .expect(3)
        .says("SIGKILL");
    assert_eq!(
        repository.walk(&[]).column("failures", "benchmark"),
        ["app/suite/always"]
    );
    repository.walk(&[]).says("Nothing is missing");
}

/// A limit on the size of files stands in for a full disk, which takes root to make.
#[test]
fn a_disk_that_takes_no_more_is_named_and_loses_nothing() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    let before = repository.walk(&[]).stdout;
    let rows: String = (0..5000)
        .map(|number| format!("HEAD,f{number},1\n"))
        .collect();
    repository.write("many.csv", &format!("commit,benchmark,value\n{rows}"));
    repository
        .limited("-f 200", &["import", "many.csv"])
        .expect(3)
        .says("cannot write to the database");
    // In KiB. cargo's metadata, of about 2 KiB with its paths, must not fit.
    repository
        .limited("-f 1", &["report"])
        .expect(3)
        .says("cannot write in");
    repository
        .limited("-f 8", &["report", "--out=../site"])
        .expect(3)
        .says("cannot write the report");
    repository
        .benchtrail(&["report", "--out=/proc/site"])
        .says("cannot write the report");
    assert_eq!(repository.walk(&[]).stdout, before);

    repository.library("13e3", "1.0").commit("Slow a down");
    repository.limited("-f 200", &["run"]).expect(3);
    assert_eq!(repository.walk(&[]).trend("a"), [100, 130]);
}

#[test]
fn a_benchmark_that_misbehaves_is_a_failure_and_the_rest_go_on() {
    let repository = Repository::new();
    let suite = r##"("a", app::a), ("nan", || f64::NAN), ("infinite", || f64::INFINITY),
        ("deaf", || fake::exec("trap '' TERM; sleep 600")),
        ("floods", || fake::exec("yes")),
        ("reports", || fake::exec("yes >> \"$BENCHTRAIL_METRICS\"")),
        ("junk", || fake::exec("printf '\\377\\0 │ 1 │ 2\\n╰─ '")),
        ("nonsense", || { fake::report("nonsense", r#""metric": "x", "value": NaN"#); app::b() })"##;
    repository.suite(suite).commit("Start");
    let walk = repository
        .walk(&["--timeout=5s"])
        .says("ignored a line that app/suite/nonsense wrote");
    assert_eq!(
        walk.column("series", "benchmark"),
        ["app/suite/a", "app/suite/nonsense"]
    );
    let causes = [
        "timed out after 5s",
        "printed more than 64 MiB",
        "`inf ns` is not a time",
        "without timing anything",
        "`NaN ns` is not a time",
        "printed more than 64 MiB",
    ];
    let found = walk.column("failures", "message");
    assert!(
        found.len() == 6
            && found
                .iter()
                .zip(causes)
                .all(|(found, cause)| found.contains(cause)),
        "{found:#?}"
    );
}

#[test]
fn what_a_benchmark_leaves_behind_is_undone() {
    let repository = Repository::new();
    let suite = r#"("reads", || std::fs::read_to_string("cost").unwrap().parse().unwrap()),
        ("edits", || { let old = std::fs::read("cost").unwrap(); std::fs::write("cost", [&old[..], b"0"].concat()).unwrap(); 1e3 * old.len() as f64 }),
        ("grows", || { let old = std::fs::read("log").unwrap_or_default(); std::fs::write("log", [&old[..], b"0"].concat()).unwrap(); 1e3 + 1e3 * old.len() as f64 }),
        ("daemon", || { std::process::Command::new("setsid").args(["sh", "-c", "sleep 600 & echo $! >> \"$MACHINE/daemons\""]).status().unwrap(); 1e4 })"#;
    repository
        .write("cost", "7000")
        .suite(suite)
        .commit("Start");
    let walk = repository.walk(&[]);
    let [reads, edits, grows] = ["reads", "edits", "grows"]
        .map(|name| walk.item("series", name, "time")["points"][0].clone());
    assert_eq!(
        [&reads["value"], &edits["value"], &grows["value"]],
        [7e3, 4e3, 1e3]
    );
    assert_eq!(
        [&edits, &grows].map(|point| &point["facts"]["edits its checkout"]),
        ["cost", "log"]
    );
    // How often it runs depends on whether it was seen to wait.
    let daemons = fs::read_to_string(repository.beside("daemons")).unwrap();
    assert!(daemons.lines().count() >= 3, "{daemons}");
    assert_eq!(daemons.lines().find(|id| is_alive(id)), None);
}
