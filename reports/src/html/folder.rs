//! The report's folder. It replaces and removes files that we wrote, and never another.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use fs_err as fs;

/// Lists our files, one to a line.
const LIST: &str = ".benchtrail-files";

pub(super) struct Folder<'a> {
    path: &'a Path,
    before: BTreeSet<String>,
    written: Mutex<BTreeSet<String>>,
}

impl<'a> Folder<'a> {
    pub(super) fn open(path: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let list = match fs::read_to_string(path.join(LIST)) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            list => list?,
        };
        let is_plain_name = |name: &&str| {
            Path::new(name)
                .file_name()
                .is_some_and(|file| file == *name)
        };
        let before = list
            .lines()
            .filter(is_plain_name)
            .map(String::from)
            .collect();
        let folder = Self {
            path,
            before,
            written: Mutex::default(),
        };
        folder.ensure_ours("index.html")?;
        // Anew, so that what is added follows neither a link nor half a line.
        write_list(path, &folder.before)?;
        Ok(folder)
    }

    fn ensure_ours(&self, name: &str) -> io::Result<()> {
        let path = self.path.join(name);
        if !self.before.contains(name) && path.symlink_metadata().is_ok() {
            let message = format!(
                "benchtrail did not write {}; choose another folder",
                path.display()
            );
            return Err(io::Error::new(ErrorKind::AlreadyExists, message));
        }
        Ok(())
    }

    pub(super) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.ensure_ours(name)?;
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.before.contains(name) {
            // Listed first, so that an interrupted run still knows the file for its own.
            fs::OpenOptions::new()
                .append(true)
                .open(self.path.join(LIST))?
                .write_all(format!("{name}\n").as_bytes())?;
        }
        written.insert(name.to_owned());
        drop(written);
        replace(&self.path.join(name), content.as_ref())
    }

    pub(super) fn remove_stale(self) -> io::Result<()> {
        let written = self
            .written
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let mut stale = self.before.difference(&written).peekable();
        if stale.peek().is_none() {
            return Ok(());
        }
        for path in stale
            .map(|name| self.path.join(name))
            .filter(|path| path.exists())
        {
            fs::remove_file(path)?;
        }
        write_list(self.path, &written)
    }
}

/// Whole or not at all, since without it the folder would seem to be another's.
fn write_list(folder: &Path, names: &BTreeSet<String>) -> io::Result<()> {
    let partial = folder.join(LIST).with_extension("new");
    replace(
        &partial,
        names
            .iter()
            .map(|name| format!("{name}\n"))
            .collect::<String>()
            .as_bytes(),
    )?;
    fs::rename(partial, folder.join(LIST))
}

/// It never writes through a link. A file that is right already keeps its date, so only
/// what changed is published again.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(old)
            if old.is_file() && old.len() == content.len() as u64 && fs::read(path)? == content =>
        {
            return Ok(());
        }
        Ok(_) => fs::remove_file(path)?,
        Err(_) => {}
    }
    fs::write(path, content)
}

/// A file's name before its dot: readable, short enough for any file system, and unique
/// through a hash.
pub(super) fn stem(name: &str, distinction: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let readable = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let hash = blake3::hash(format!("{distinction}\0{name}").as_bytes());
    let end = readable[readable.len().saturating_sub(40)..].trim_start_matches('-');
    format!(
        "{}-{}",
        if end.is_empty() { "page" } else { end },
        &hash.to_hex()[..10]
    )
}
