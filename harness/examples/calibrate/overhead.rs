//! Looks at a walk every few milliseconds, and prints what its wall time went to. It
//! needs Linux.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

use crate::{subject, walk};

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    walk::generate(repository)?;
    let mut command = subject::benchtrail(repository, &repository.with_file_name("cache"))?;
    command
        .args(["run", "--all", "--filter=mix|hash|sort"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let (start, mut child) = (Instant::now(), command.spawn()?);
    let (mut spent, mut since) = (BTreeMap::<_, Duration>::new(), start);
    while child.try_wait()?.is_none() {
        thread::sleep(Duration::from_micros(fastrand::u64(1000..9000)));
        let last = std::mem::replace(&mut since, Instant::now());
        *spent.entry(activity(child.id())?).or_default() += since - last;
    }
    ensure!(child.wait()?.success(), "the walk failed");
    println!("overhead: a walk of {:.0} s", (since - start).as_secs_f64());
    for (activity, time) in spent {
        println!(
            "  {activity}: {:.1}%",
            100.0 * time.div_duration_f64(since - start)
        );
    }
    Ok(())
}

/// It runs one child at a time.
fn activity(id: u32) -> Result<&'static str> {
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children"))?;
    let read =
        |name| fs::read_to_string(format!("/proc/{}/{name}", children.split(' ').next()?)).ok();
    let [state, words] = ["stat", "cmdline"].map(|name| read(name).unwrap_or_default());
    let is = |program: &str| state.contains(&format!("({program}")) && !state.contains(") Z ");
    Ok(match () {
        () if is("cargo") && words.contains("\0build\0") => "building",
        () if is("suite-") => "benchmarks",
        () if is("valgrind") || is("callgrind") => "counting instructions",
        () if is("cargo") || is("rustc") || is("git") => {
            "ours: checkouts, and questions to cargo and rustc"
        }
        () => "ours: benchtrail's own process",
    })
}
