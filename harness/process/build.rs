//! Compiles the clock that is preloaded into benchmarks, for the executable to hold. On a
//! system that can't use it, the file is empty.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=clock");
    let library = Path::new(&env::var("OUT_DIR")?).join("clock.so");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux"
        || env::var("CARGO_CFG_TARGET_POINTER_WIDTH")? != "64"
    {
        return Ok(fs::write(library, "")?);
    }
    let linker = env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}"));
    let status = Command::new(env::var("RUSTC")?)
        .args(["clock/lib.rs", "--edition=2024", "--crate-type=cdylib"])
        .args(["--cfg=preloaded", "-Copt-level=3", "-Cpanic=abort", "-Clto"])
        // It takes the few functions that it needs from the benchmark's own C library.
        .args(["-Ctarget-feature=-crt-static", "-Clink-arg=-nostdlib"])
        .args(["-Cstrip=symbols", "--target", &env::var("TARGET")?])
        .args(linker)
        .arg("-o")
        .arg(library)
        .status()?;
    match status.success() {
        true => Ok(()),
        false => Err("cannot compile clock/lib.rs".into()),
    }
}
