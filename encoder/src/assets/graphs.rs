//! Keeps the graphs that we write in the cache, and removes those of other versions.

use std::cmp::Reverse;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::cache;

/// The room for other versions' graphs. It holds three in int8, because a benchmark run goes
/// back and forth between a few versions on one cache.
const MAX_OLD_BYTES: u64 = 100_000_000;

/// A graph's file. A fallback may load it at any time, so a shared lock keeps other processes
/// from removing it while this value lives.
#[derive(Clone, Debug)]
pub(crate) struct GraphFile {
    pub path: PathBuf,
    _lock: Option<Arc<File>>,
}

impl GraphFile {
    /// The user's own graph, which is never removed.
    pub(crate) fn outside_cache(path: PathBuf) -> Self {
        Self { path, _lock: None }
    }

    /// The graph at `path`, whose name ends in `-VERSION.onnx`. If it is missing, `make` gives
    /// its bytes.
    pub(crate) fn cached(path: &Path, make: impl Fn() -> Result<Vec<u8>>) -> Result<Self> {
        let mut is_new = false;
        // Another process can remove the file just before we lock it.
        for _ in 0..3 {
            cache::ensure(path, |file| {
                is_new = true;
                Ok(cache::copy_hashed(&*make()?, file)?)
            })?;
            let Ok(lock) = File::open(path) else { continue };
            // Where locks don't work, nothing is removed either.
            _ = lock.lock_shared();
            if !path.exists() {
                continue;
            }
            if is_new {
                // A graph that can't be removed only takes room.
                _ = remove_old(path);
            }
            return Ok(Self {
                path: path.to_owned(),
                _lock: Some(Arc::new(lock)),
            });
        }
        bail!("it can't be opened after it was written")
    }
}

/// Removes the oldest graphs of other versions than that of `current`, unless they are in use.
fn remove_old(current: &Path) -> io::Result<()> {
    fn version(path: &Path) -> Option<&str> {
        let name = path.file_name()?.to_str()?.strip_suffix(".onnx")?;
        Some(name.rsplit_once('-')?.1)
    }
    let mut old = Vec::new();
    for entry in std::fs::read_dir(current.with_file_name(""))? {
        let path = entry?.path();
        if version(&path).is_some_and(|other| Some(other) != version(current))
            && let Ok(file) = path.metadata()
        {
            old.push((Reverse(file.modified()?), file.len(), path));
        }
    }
    old.sort();
    let mut total = 0;
    for (_, bytes, path) in old {
        total += bytes;
        if total > MAX_OLD_BYTES
            && let Ok(file) = File::open(&path)
            && file.try_lock().is_ok()
        {
            cache::remove(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn old_graphs_go_unless_they_are_recent_or_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let write = |name: &str, age: u64| {
            let graph = GraphFile::cached(&path(name), || Ok(vec![0])).unwrap();
            let file = File::options().write(true).open(&graph.path).unwrap();
            let date = UNIX_EPOCH + Duration::from_secs(1000 - age);
            file.set_len(28_000_000)
                .and_then(|()| file.set_modified(date))
                .unwrap();
            graph
        };
        std::fs::write(path("weights.onnx_data"), "").unwrap();
        let _in_use = write("224-v0.onnx", 100);
        for version in 1..=6 {
            write(&format!("224-v{version}.onnx"), 100 - version);
        }
        write("112-v6.onnx", 0);

        let names = std::fs::read_dir(&folder).unwrap();
        let names = names.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let stems = names.map(|name| name.split('.').next().unwrap().to_owned());
        let kept = [
            "112-v6", "224-v0", "224-v3", "224-v4", "224-v5", "224-v6", "weights",
        ];
        assert_eq!(
            Vec::from_iter(std::collections::BTreeSet::from_iter(stems)),
            kept
        );
    }
}
