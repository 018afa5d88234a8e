//! Ctrl-C and kills: what is kept, and how the next run goes on.

use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use crate::outcome::Outcome;
use crate::repository::Repository;

/// It is true once `a` has run so often, if the machine has the file `hang`.
fn hangs_after(runs: usize) -> String {
    format!(r#"fake::runs_of("a") >= {runs} && fake::is_set("hang")"#)
}

/// With its probes, `a` has then had the twelve pairs of a gate, or the four that chart it.
const GATED: usize = 26;
const CHARTED: usize = 13;

/// `a` gets 30% slower, and `b` stays long in doubt at the threshold. `b` has processes of its own.
fn two_commits(runs: usize) -> Repository {
    let (repository, hangs) = (Repository::new(), hangs_after(runs));
    repository.write("benchtrail.toml", "plain = '/b$'");
    repository.suite(&format!(
        r#"("a", app::a), ("b", || if {hangs} {{ fake::hang() }} else {{ app::b() }})"#
    ));
    repository.commit("Start");
    repository.library("13e3", "10.502e3").commit("Slow down");
    repository
}

/// Sends the signal once a benchmark hangs.
fn signalled(repository: &Repository, arguments: &[&str], signal: &str) -> Outcome {
    fs::write(repository.beside("hang"), "").unwrap();
    let mut command = repository.command(arguments);
    command
        .arg("--timeout=1h")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut run: Child = command.spawn().unwrap();
    while !fs::read_to_string(repository.beside("hung")).is_ok_and(|id| id.ends_with('\n')) {
        assert!(run.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(20));
    }
    Outcome::of(
        repository
            .program("sh")
            .args(["-c", &format!("kill -{signal} {}", run.id())]),
    )
    .expect(0);
    let output = run.wait_with_output().unwrap();
    for name in ["hang", "hung"] {
        fs::remove_file(repository.beside(name)).unwrap();
    }
    output.into()
}

fn records(repository: &Repository) -> u32 {
    let sql = rusqlite::Connection::open(repository.folder.join(".benchtrail/history.db")).unwrap();
    sql.query_row("SELECT count(*) FROM visit", [], |row| row.get(0))
        .unwrap()
}

#[test]
fn a_finished_benchmark_outlives_ctrl_c_and_a_kill() {
    for signal in ["INT", "KILL"] {
        let repository = two_commits(CHARTED);
        let walk = signalled(&repository, &[], signal);
        if signal == "INT" {
            walk.expect(130)
                .says("leaving 1 commit to measure, 1 change to confirm");
        }
        let stored = repository
            .benchtrail(&["report", "--format=json"])
            .expect(0);
        assert_eq!(
            [stored.trend("a"), stored.trend("b")],
            [vec![100, 130], vec![100]]
        );

        repository.take_runs();
        assert_eq!(repository.walk(&["--filter=/b$"]).trend("b"), [100, 105]);
        assert!(repository.take_runs().iter().all(|name| name == "b"));
    }
}

#[test]
fn a_commit_that_is_finished_is_one_record_and_so_is_a_comparison() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.library("10.1e3", "10e3").commit("Change little");
    repository.walk(&[]);
    assert_eq!(records(&repository), 3);
}

#[test]
fn an_interrupted_gate_prints_what_it_has_and_the_next_goes_on() {
    let repository = two_commits(GATED);
    let gate = signalled(&repository, &["compare", "HEAD~1", "--format=json"], "INT").expect(130);
    assert!(
        gate.stderr.contains("regressed  app/suite/a: +30.0%"),
        "{gate:?}"
    );
    assert_eq!(gate.verdicts(), ["a regressed 130", "b regressed 105"]);
    assert_eq!(gate.json()["partial"], true);
    gate.says("the run was interrupted");

    repository.take_runs();
    let gate = repository.gate(&["HEAD~1", "--max-time=1ms"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 130", "b regressed 105"]);
    // It is probed once more, but gets none of its twelve pairs again.
    let of_a = repository
        .take_runs()
        .into_iter()
        .filter(|name| name == "a");
    assert!(gate.json()["partial"].is_null() && of_a.count() < 12);

    // A gate that ended leaves nothing to the next.
    repository.gate(&["HEAD~1", "--max-time=1ms"], 1);
    assert!(
        repository
            .take_runs()
            .iter()
            .filter(|name| *name == "a")
            .count()
            >= 24
    );
}

#[test]
fn an_edited_benchmark_never_passes_before_it_is_told_from_the_code() {
    let repository = two_commits(GATED);
    let b = format!(
        "if {} {{ fake::hang() }} else {{ app::b() * 1.05 }}",
        hangs_after(GATED)
    );
    repository.suite(&format!(r#"("a", || app::a() * 2.0), ("b", || {b})"#));
    let gate = signalled(&repository, &["compare"], "INT").expect(130);
    gate.says("Fail (partial): 1 regressed, 1 inconclusive")
        .says("the run ended before a changed benchmark was told");
}

#[test]
fn a_confirmation_goes_on_from_its_pairs() {
    let repository = Repository::new();
    // This is half way through the gate's pairs.
    let hangs = hangs_after(CHARTED + 8);
    repository
        .suite(&format!(
            r#"("a", || if {hangs} {{ fake::hang() }} else {{ app::a() }})"#
        ))
        .commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    signalled(&repository, &["--time-all"], "INT")
        .expect(130)
        .says("leaving 1 change to confirm");
    repository.take_runs();
    let walk = repository
        .walk(&["--time-all"])
        .says("Going on from the run that was cut short");
    assert_eq!(
        (
            &walk.steps("a")[0]["confirmed"],
            repository.take_runs().len()
        ),
        (&true.into(), 2 + 8)
    );
}

#[test]
fn pairs_are_not_taken_up_with_another_variable_or_untracked_input() {
    let repository = two_commits(GATED);
    repository
        .write(".gitignore", "corpus")
        .write("benchtrail.toml", "inputs = ['corpus']\nplain = '/b$'");
    for threads in [None, Some(("THREADS", "2"))] {
        repository.take_runs();
        signalled(
            repository.write("corpus", "1"),
            &["compare", "HEAD~1"],
            "INT",
        )
        .expect(130);
        if threads.is_none() {
            repository.write("corpus", "22");
        }
        repository.take_runs();
        let gate = Outcome::of(
            repository
                .command(&["compare", "HEAD~1", "--max-time=1ms"])
                .envs(threads),
        )
        .expect(1);
        assert!(
            !gate.stderr.contains("Going on") && repository.take_runs().contains(&"a".to_owned())
        );
    }
}
