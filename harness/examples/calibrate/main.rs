//! Measures benchtrail itself, on generated repositories whose answers are known.
//! `docs/figures.md` explains each experiment, and holds the results.
//!
//! `cargo run -p cargo-benchtrail --example calibrate -- EXPERIMENT...`

mod bisect;
mod criterion;
mod gate;
mod scale;
mod shards;
mod subject;
mod walk;

use std::process::ExitCode;

use anyhow::{Result, ensure};

const WALKS: [&str; 5] = ["quiet", "slowed", "busy", "heavy", "naive"];
const GATES: [&str; 3] = ["equal", "slower", "smallest"];

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == "benchtrail") {
        return Ok(cargo_benchtrail::main(&arguments[1..]));
    }
    let known = [&WALKS[..], &GATES, &["bisect", "scale", "criterion", "shards"]].concat();
    ensure!(
        !arguments.is_empty() && arguments.iter().all(|name| known.contains(&&**name)),
        "name some of: {}",
        known.join(", ")
    );
    for name in &arguments {
        let folder = tempfile::tempdir()?;
        let repository = folder.path().join("repository");
        subject::create(&repository)?;
        match &**name {
            "bisect" => bisect::calibrate(&repository)?,
            "criterion" => criterion::calibrate(&repository)?,
            "shards" => shards::calibrate(&repository)?,
            "scale" => scale::calibrate(&repository)?,
            name if WALKS.contains(&name) => walk::calibrate(&repository, name)?,
            name => gate::calibrate(&repository, name)?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
