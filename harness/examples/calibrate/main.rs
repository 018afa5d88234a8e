//! Measures benchtrail itself, on generated repositories whose answers are known.
//! `docs/figures.md` explains each experiment, and holds the results.
//!
//! `cargo run -p cargo-benchtrail --example calibrate -- EXPERIMENT...`
//!
//! With `KEEP` in the environment, each repository stays in the temporary folder.

mod bisect;
mod criterion;
mod edits;
mod fixed_time;
mod gate;
#[path = "../../benches/own/generated.rs"]
mod generated;
mod levels;
mod overhead;
mod scale;
mod shards;
mod stateful;
mod stateful_cases;
mod subject;
mod walk;
mod wide;

use std::process::ExitCode;

use anyhow::{Result, ensure};

const WALKS: [&str; 5] = ["quiet", "slowed", "busy", "heavy", "naive"];
const GATES: [&str; 3] = ["equal", "smallest", "loaded"];

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == "benchtrail") {
        return Ok(cargo_benchtrail::main(&arguments[1..]));
    }
    let known = [
        &WALKS[..],
        &GATES,
        &scale::SIZES.map(|size| size.0),
        &[
            "bisect",
            "criterion",
            "shards",
            "overhead",
            "levels",
            "fixed-time",
        ],
        &[
            "hundred",
            "hundred-walk",
            "tiny",
            "thousands",
            "groups",
            "groups-walk",
            "edits",
        ],
        &["stateful", "stateful-busy"],
    ]
    .concat();
    ensure!(
        !arguments.is_empty() && arguments.iter().all(|name| known.contains(&&**name)),
        "name some of: {}",
        known.join(", ")
    );
    for name in &arguments {
        let mut folder = tempfile::tempdir()?;
        folder.disable_cleanup(std::env::var_os("KEEP").is_some());
        let repository = folder.path().join("repository");
        if let Some(&(_, benchmarks, commits)) = scale::SIZES.iter().find(|size| size.0 == name) {
            scale::calibrate(&repository, name, benchmarks, commits)?;
            continue;
        }
        subject::create(&repository)?;
        match &**name {
            "bisect" => bisect::calibrate(&repository)?,
            "criterion" => criterion::calibrate(&repository)?,
            "levels" => levels::calibrate(&repository)?,
            "fixed-time" => fixed_time::calibrate(&repository)?,
            "shards" => shards::calibrate(&repository)?,
            "overhead" => overhead::calibrate(&repository)?,
            "hundred" => wide::hundred(&repository)?,
            "hundred-walk" => wide::walk(&repository)?,
            "tiny" => wide::tiny(&repository)?,
            "thousands" => wide::thousands(&repository)?,
            "groups" => wide::groups(&repository)?,
            "groups-walk" => wide::groups_walk(&repository)?,
            "stateful" => stateful::calibrate(&repository, 0)?,
            "stateful-busy" => stateful::calibrate(&repository, 2)?,
            "edits" => edits::calibrate(&repository)?,
            name if WALKS.contains(&name) => walk::calibrate(&repository, name)?,
            name => gate::calibrate(&repository, name)?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
