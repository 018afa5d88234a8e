//! Has rustc add debug information to the workspace's own crates, whatever the profile and
//! the flags say. cargo keeps such builds apart, and shares the dependencies' with the usual
//! one. Their generic code is compiled with the workspace's, so it has lines too.

use std::path::Path;

use anyhow::Result;

use super::Cargo;

/// Line tables alone would lack the paths of inlined functions. The last of each option counts.
const OPTIONS: &str = "-Cdebuginfo=limited -Csplit-debuginfo=off -Cstrip=none";

impl Cargo<'_> {
    /// From here on. `scripts` is a folder that lasts.
    pub(crate) fn add_debug_information(&mut self, scripts: &Path) -> Result<()> {
        let users = self.config.resolved.build.rustc_workspace_wrapper.iter();
        let users: Vec<_> = users.map(|path| path.to_string_lossy()).collect();
        let users = shlex::try_join(users.iter().map(|path| &**path))?;
        let script = format!("#!/bin/sh\nexec {users} \"$@\" {OPTIONS}\n");
        let path = process::keep_script(scripts, "with-debug-information".as_ref(), &script)?;
        self.environment.set("RUSTC_WORKSPACE_WRAPPER", path);
        // It would take the script for a C compiler.
        if self
            .config
            .resolved
            .build
            .rustc_wrapper
            .as_deref()
            .is_some_and(super::tools::is_sccache)
        {
            self.environment.set("RUSTC_WRAPPER", "");
        }
        Ok(())
    }
}
