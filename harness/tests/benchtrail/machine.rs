//! What the machine or its user does is not held against a commit.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use walkdir::WalkDir;

use crate::outcome::Outcome;
use crate::repository::Repository;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cargo-benchtrail");

/// The first run of a benchmark with this body waits until the machine has the file `go`.
const WAITS: &str = r#"{
    let machine = std::path::PathBuf::from(std::env::var("MACHINE").unwrap());
    if !machine.join("go").exists() {
        std::fs::write(machine.join("waiting"), format!("{}\n", std::process::id())).unwrap();
    }
    while !machine.join("go").exists() { std::thread::sleep(std::time::Duration::from_millis(5)) }
    10e3
}"#;

fn one_benchmark() -> Repository {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#);
    repository
}

fn is_root(repository: &Repository) -> bool {
    repository.folder.metadata().unwrap().uid() == 0
}

/// A command whose benchmark has begun to wait, with that one's process id.
fn waiting(repository: &Repository, command: &mut Command) -> (Child, String) {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut run = command.spawn().unwrap();
    loop {
        match fs::read_to_string(repository.beside("waiting")) {
            Ok(id) if id.ends_with('\n') => return (run, id.trim().to_owned()),
            _ => assert!(run.try_wait().unwrap().is_none()),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn finish(repository: &Repository, run: Child) -> Outcome {
    fs::write(repository.beside("go"), "").unwrap();
    run.wait_with_output().unwrap().into()
}

fn signal(name: &str, process: impl ToString) {
    let script = format!("kill -{name} {}", process.to_string());
    Outcome::of(Command::new("sh").args(["-c", &script])).expect(0);
}

#[test]
#[ignore = "it needs the right to make a mount namespace"]
fn a_cache_is_refused_when_mounted_noexec() {
    let repository = one_benchmark();
    repository.commit("Start");
    let script = r#"mkdir ../cache && mount -t tmpfs -o noexec none ../cache && exec "$0""#;
    let mut command = repository.program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, PROGRAM]);
    Outcome::of(&mut command).expect(3).says("noexec");
    assert_eq!(repository.walk(&[]).list("failures").len(), 0);
}

#[test]
fn a_low_limit_on_processes_is_named_and_not_stored() {
    let repository = one_benchmark();
    repository.commit("Start");
    let (is_root, machine) = (is_root(&repository), repository.beside(""));
    let give_to = |user: u32| {
        for entry in WalkDir::new(&machine).into_iter().filter(|_| is_root) {
            std::os::unix::fs::lchown(entry.unwrap().path(), Some(user), None).unwrap();
        }
    };
    // The limit doesn't hold for root, which therefore becomes a user that may read all.
    let as_user = "--reuid=54321 --inh-caps=+dac_override --ambient-caps=+dac_override";
    give_to(54321);
    for limit in ["--nproc=2", "--nproc=7", "--nproc=11"] {
        let mut command = repository.program("setpriv");
        command.args(as_user.split(' ').filter(|_| is_root));
        Outcome::of(command.args(["prlimit", limit, PROGRAM]))
            .expect(3)
            .says("`ulimit -u`");
    }
    give_to(0);
    let walk = repository.walk(&[]).says("Measuring 1 ");
    assert_eq!(walk.list("failures").len(), 0);
}

#[test]
fn a_pause_longer_than_the_timeout_is_no_timeout() {
    let repository = one_benchmark();
    repository.commit("Start");
    repository.library(WAITS, "0.0");
    let mut gate = repository.command(&["compare", "--timeout=5s", "--format=json", "-v"]);
    let (gate, _) = waiting(&repository, &mut gate);
    signal("STOP", gate.id());
    std::thread::sleep(Duration::from_secs(6));
    signal("CONT", gate.id());
    // It must look at its child while that is still running.
    std::thread::sleep(Duration::from_millis(200));
    let gate = finish(&repository, gate).expect(0).says("running it again");
    assert_eq!(gate.verdicts(), ["a unchanged 100"]);
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let repository = one_benchmark();
    repository.library(WAITS, "0.0").commit("Start");
    let (walk, _) = waiting(&repository, repository.program("nohup").arg(PROGRAM));
    signal("HUP", walk.id());
    finish(&repository, walk).expect(0);

    for file in ["go", "waiting"] {
        fs::remove_file(repository.beside(file)).unwrap();
    }
    let mut plain = repository.program("env");
    plain.args(["--default-signal=HUP", PROGRAM, "--label=again"]);
    let (walk, _) = waiting(&repository, &mut plain);
    signal("HUP", walk.id());
    finish(&repository, walk).expect(130);
}

#[test]
fn a_failure_is_tried_once_more_unless_the_compiler_names_a_line() {
    let repository = Repository::new();
    let script = r#"fn main() { assert!(std::env::var("UNLUCKY").is_err()) }"#;
    let by_chance = r#"assert!(std::env::var("UNLUCKY").is_err()); 20e3"#;
    repository.library(by_chance, "panic!()").commit("Start");
    repository
        .library("missing()", "0.0")
        .commit("Break the build");
    repository
        .library("30e3", "10e3")
        .write("build.rs", script)
        .commit("Add a build script");
    let first = Outcome::of(repository.command(&["--format=json"]).env("UNLUCKY", "1"));
    assert_eq!(first.expect(0).list("failures").len(), 4);
    let second = repository.walk(&[]).says("Measuring 2 of 3");
    assert_eq!(second.trend("a"), [100, 150]);
    assert_eq!(second.column("failures", "stage"), ["run", "build"]);
    repository.walk(&[]).says("Nothing is missing");
}

#[test]
fn folders_that_a_benchmark_closes_are_removed_all_the_same() {
    let repository = one_benchmark();
    let closes = |time| {
        let script = "for top in . \"$1\"; do mkdir -p \"$top/shut/inner\" && touch \"$top/shut/inner/file\" \
            && chmod 0 \"$top/shut/inner\" && chmod 555 \"$top/shut\"; done 2>/dev/null; chmod 555 src";
        format!(
            r#"let beside = std::env::current_exe().unwrap().with_file_name("");
            std::process::Command::new("sh").args(["-c", {script:?}, "sh"]).arg(beside).status().unwrap(); {time}"#
        )
    };
    repository.library(&closes("10e3"), "0.0").commit("Start");
    let is_root = is_root(&repository);
    let run = |arguments: &[&str]| {
        let mut command = repository.program("setpriv");
        command.args(is_root.then_some("--bounding-set=-dac_override,-dac_read_search"));
        Outcome::of(command.arg(PROGRAM).args(arguments))
    };
    for (time, verdict) in [("20e3", "a regressed 200"), ("30e3", "a regressed 300")] {
        repository.library(&closes(time), "0.0");
        let gate = run(&["compare", "--format=json"]).expect(1);
        assert_eq!(gate.verdicts(), [verdict]);
    }
    run(&["cache", "--clear"]).expect(0);
    let left = WalkDir::new(repository.beside("cache/benchtrail")).min_depth(2);
    assert_eq!(left.into_iter().count(), 0);
}

#[test]
fn a_kill_leaves_no_benchmark_and_no_temporary_file() {
    let repository = one_benchmark();
    repository.commit("Start");
    repository
        .library(WAITS, "0.0")
        .write("notes.txt", "Untracked");
    let temporary = repository.beside("tmp");
    fs::create_dir(&temporary).unwrap();
    let mut gate = repository.command(&["compare", "--timeout=1h"]);
    let (mut gate, benchmark) = waiting(&repository, gate.env("TMPDIR", &temporary));
    signal("STOP", &benchmark);
    gate.kill().and_then(|()| gate.wait()).unwrap();

    // The lock is free once all is cleaned up.
    let in_cache = |extension: &str| {
        let entries = repository.beside("cache/benchtrail").read_dir().unwrap();
        let mut paths = entries.map(|entry| entry.unwrap().path());
        paths.find(|path| path.extension() == Some(extension.as_ref()))
    };
    fs::File::open(in_cache("lock").unwrap())
        .unwrap()
        .lock()
        .unwrap();
    let words = fs::read(format!("/proc/{benchmark}/cmdline")).unwrap_or_default();
    assert_eq!((words, in_cache("tmp")), (Vec::new(), None));
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
fn where_pinning_is_refused_benchmarks_run_on_any_core() {
    let repository = one_benchmark();
    repository.commit("Start");
    repository.library("20e3", "0.0");
    let refuse = SeccompFilter::new(
        [(libc::SYS_sched_setaffinity, Vec::new())].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter = BpfProgram::try_from(refuse.unwrap()).unwrap();
    let mut gate = repository.command(&["compare", "--format=json"]);
    // The filter holds for this thread and its children.
    let gate = std::thread::spawn(move || {
        seccompiler::apply_filter(&filter).unwrap();
        Outcome::of(&mut gate)
    });
    assert_eq!(
        gate.join().unwrap().expect(1).verdicts(),
        ["a regressed 200"]
    );
}

#[test]
fn a_file_may_vanish_while_the_working_tree_is_read() {
    let repository = one_benchmark();
    repository.commit("Start");
    // git runs the filter for the first file when it has listed both.
    repository.git(&["config", "filter.removes.clean", "rm -f b.swp; cat"]);
    repository
        .write(".git/info/attributes", "a.txt filter=removes")
        .write("a.txt", "Stays")
        .write("b.swp", "Vanishes")
        .library("20e3", "0.0");
    let gate = repository.gate(&[], 1).says("files: a.txt, src/lib.rs\"");
    assert_eq!(gate.verdicts(), ["a regressed 200"]);
}

#[test]
fn git_clean_during_a_walk_is_named_and_loses_no_result() {
    let repository = one_benchmark();
    repository.library(WAITS, "0.0").commit("Start");
    repository.library("20e3", "0.0").commit("Slow a down");
    let (walk, _) = waiting(&repository, &mut repository.command(&[]));
    repository.git(&["clean", "-ffdx"]);
    finish(&repository, walk)
        .expect(3)
        .says("was deleted during the run");
    let walk = repository.walk(&[]).says("Measuring 1 of 2");
    assert_eq!(walk.trend("a"), [100, 200]);
}

#[test]
fn an_input_that_is_deleted_during_a_walk_fails_no_commit() {
    let repository = one_benchmark();
    repository
        .write("benchtrail.toml", "inputs = ['corpus']")
        .write(".gitignore", "corpus")
        .write("corpus", "x")
        .library(
            &format!(r#"let time = {WAITS}; std::fs::read("corpus").unwrap(); time"#),
            "0.0",
        )
        .commit("Start");
    let (walk, _) = waiting(&repository, &mut repository.command(&[]));
    fs::remove_file(repository.folder.join("corpus")).unwrap();
    finish(&repository, walk)
        .expect(3)
        .says("not held against the commit");
}

#[test]
fn another_repository_neither_waits_nor_takes_a_share_that_is_in_use() {
    let repository = one_benchmark();
    repository.commit("Start");
    let other = repository.publish().shallow_runner("other", "main");
    repository.library(WAITS, "0.0").commit("Wait");
    let (walk, _) = waiting(&repository, &mut repository.command(&["--timeout=1h"]));
    let beside = other.walk(&["--cache-limit=1kB"]);
    assert!(!beside.stderr.contains("Waiting"), "{}", beside.stderr);
    finish(&repository, walk).expect(0);
}
