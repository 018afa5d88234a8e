//! What users wait for, through the command line, on generated histories. Each runs on
//! one core.

mod generated;

use std::fs;
use std::process::{Command, Stdio};

use divan::Bencher;
use tempfile::TempDir;

fn main() {
    // benchtrail pins no benchmark that has a child, but these only wait for theirs.
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
        let (allowed, mut last) = (sched_getaffinity(None).unwrap(), CpuSet::new());
        last.set(
            (0..CpuSet::MAX_CPU)
                .rfind(|&core| allowed.is_set(core))
                .unwrap(),
        );
        sched_setaffinity(None, &last).unwrap();
    }
    divan::main()
}

/// 20 benchmarks over 200 commits: enough that starting the program is a small part.
fn history() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    generated::create(folder.path(), 20, 200).unwrap();
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-benchtrail"));
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("RAYON_NUM_THREADS", "1");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}

/// Reading the database, levels and changes.
#[divan::bench(sample_size = 1)]
fn analysis(bencher: Bencher) {
    let folder = history();
    bencher.bench_local(|| run(&mut command(&folder, "report --format=csv")))
}

/// The same, and then the pages.
#[divan::bench(sample_size = 1)]
fn pages(bencher: Bencher) {
    let folder = history();
    bencher.bench_local(|| run(&mut command(&folder, "report")))
}

/// Reading CSV, and finding changes in lone values.
#[divan::bench(sample_size = 1)]
fn lone_values(bencher: Bencher) {
    let folder = history();
    run(command(&folder, "report --format=csv")
        .stdout(fs::File::create(folder.path().join("all.csv")).unwrap()));
    bencher.bench_local(|| run(&mut command(&folder, "report --from=all.csv --format=csv")))
}

/// Reading records, and writing them to a new database.
#[divan::bench(sample_size = 1)]
fn import(bencher: Bencher) {
    let folder = history();
    let fresh = || _ = fs::remove_file(folder.path().join("new.db"));
    bencher.with_inputs(fresh).bench_local_values(|()| {
        run(&mut command(
            &folder,
            "import .benchtrail/history.db --db=new.db",
        ))
    })
}
