//! Tells whether a string in the code names a file.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

/// The files that some texts may name.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// The texts that are written as a path, by their last fixed part. Each has the
    /// fixed parts before that one, nearest first.
    paths: HashMap<&'a OsStr, Vec<Vec<&'a str>>>,
    /// Any other text, which may be a name by chance.
    words: HashSet<&'a OsStr>,
    extensions: HashSet<&'a OsStr>,
}

pub(super) fn names<'a>(texts: impl Iterator<Item = &'a str>) -> Names<'a> {
    let mut names = Names::default();
    for text in texts {
        names
            .extensions
            .insert(text.trim_start_matches('.').as_ref());
        let is_fixed = |part: &&str| !part.contains(['*', '{']) && *part != "..";
        let parts = text.rsplit('/').filter(|part| !["", "."].contains(part));
        let mut fixed = parts
            .clone()
            .skip_while(|part| !is_fixed(part))
            .take_while(is_fixed);
        match fixed.next() {
            Some(name) if text.contains('/') => names
                .paths
                .entry(name.as_ref())
                .or_default()
                .push(fixed.collect()),
            Some(name) => _ = names.words.insert(name.as_ref()),
            None => names
                .extensions
                .extend(parts.take(1).filter_map(|part| Path::new(part).extension())),
        }
    }
    names
}

impl Names<'_> {
    /// By its own name, or by a path to it or to a folder above it.
    pub(super) fn surely(&self, path: &Path) -> bool {
        let is_written = |place: &Path| {
            let mut parts = place.iter().rev();
            let written = parts.next().and_then(|name| self.paths.get(name));
            let agrees =
                |before: &Vec<&str>| before.iter().zip(parts.clone()).all(|(a, b)| *a == b);
            written.is_some_and(|all| all.iter().any(agrees))
        };
        path.ancestors().any(is_written)
            || path
                .file_name()
                .is_some_and(|name| self.words.contains(name))
    }

    /// By any text that is its extension, or that ends with its name or that of a
    /// folder above it.
    pub(super) fn perhaps(&self, path: &Path) -> bool {
        path.iter()
            .any(|part| self.words.contains(part) || self.paths.contains_key(part))
            || path
                .extension()
                .is_some_and(|kind| self.extensions.contains(kind))
    }
}
