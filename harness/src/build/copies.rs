//! Replaces the programs of a build with new copies, at the same paths.
//!
//! Equal bytes can run at different speeds. One file in some hundreds is slower by tens
//! of percent, probably for where its pages lie in memory, and stays so while it is cached.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;
use filetime::FileTime;
use fs_err as fs;
use fs_err::File;

use super::Build;
use crate::project::cargo::is_dynamic_library;

/// Elsewhere, each new executable is first scanned for malware, which outlasts a burst.
const ARE_CHEAP: bool = cfg!(target_os = "linux");

const MOST_RETIRED: usize = 8;

/// The last few files that were replaced. While they are open, a new copy can't get their
/// pages.
#[derive(Default)]
pub(super) struct Retired(RefCell<VecDeque<File>>);

impl Build {
    /// `layout` is another link of its executable, to take that one's place. The programs
    /// of its package are left alone unless it `has_children`.
    pub(crate) fn renew(&self, layout: Option<&Path>, has_children: bool) -> Result<()> {
        if !ARE_CHEAP {
            return Ok(());
        }
        self.enter()?;
        let companions = self.executable.companions.iter();

        for path in companions.filter(|path| has_children || is_dynamic_library(path)) {
            self.copy_again(path, None)?;
        }
        self.copy_again(&self.executable.path, layout)
    }

    /// It passes over what is no file of the build's own.
    fn copy_again(&self, path: &Path, layout: Option<&Path>) -> Result<()> {
        let slots = &self.snapshot.slots;
        let inner = path.strip_prefix(slots.folder()).ok();
        let content = inner.and_then(|inner| self.snapshot.compiled.outputs.content_of(inner));
        let Some((content, old)) = content.zip(File::open(path).ok()) else {
            return Ok(());
        };
        // Writing over the old one would keep its pages.
        fs::remove_file(path)?;
        fs::copy(layout.unwrap_or(&slots.kept.content(content)), path)?;
        filetime::set_file_mtime(
            path,
            FileTime::from_last_modification_time(&old.metadata()?),
        )?;
        let mut retired = slots.retired.0.borrow_mut();
        retired.push_front(old);
        retired.truncate(MOST_RETIRED);
        Ok(())
    }
}
