//! Asks a checkout's rustc about itself.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use process::Environment;

#[derive(Clone)]
pub(crate) struct Compiler {
    /// All of `rustc --version --verbose`.
    pub(super) description: String,
    pub(super) host: String,
    /// Where the standard library's dynamic form is.
    pub(super) standard_library: PathBuf,
}

impl Compiler {
    pub(crate) fn version(&self) -> &str {
        self.description.lines().next().unwrap_or_default()
    }
}

/// Those that a run has met, by description. Through rustup, each question takes as
/// long as four runs.
#[derive(Default)]
pub(crate) struct Compilers(RefCell<HashMap<String, Compiler>>);

impl Compilers {
    pub(super) fn find(
        &self,
        root: &Path,
        environment: &Environment,
        limit: Duration,
    ) -> Result<Compiler> {
        let rustc = |arguments: &[&str]| {
            let program = environment.get("RUSTC").unwrap_or("rustc".as_ref());
            let mut command = environment.command(program, root);
            super::succeed("rustc", process::run(command.args(arguments), limit)?)
        };
        let description = rustc(&["--version", "--verbose"])?;
        if let Some(known) = self.0.borrow().get(&description) {
            return Ok(known.clone());
        }
        let host = description
            .lines()
            .find_map(|line| line.strip_prefix("host: "));
        let compiler = Compiler {
            host: host.context("rustc names no host")?.to_owned(),
            standard_library: rustc(&["--print", "target-libdir"])?.trim().into(),
            description: description.clone(),
        };
        self.0.borrow_mut().insert(description, compiler.clone());
        Ok(compiler)
    }
}
