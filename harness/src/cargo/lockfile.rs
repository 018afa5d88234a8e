//! Reduces a workspace's shared files to the parts that bear on some of its packages.

use std::collections::BTreeSet;

use serde::Deserialize;

#[derive(Deserialize)]
struct Lockfile {
    package: Vec<Locked>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Locked {
    name: String,
    version: String,
    source: Option<String>,
    /// Each is `name`, or `name version …` where the name alone is ambiguous.
    #[serde(default)]
    dependencies: Vec<String>,
}

/// The name, version and source of all that `roots` depend on, or `None` for an unreadable lockfile.
pub(crate) fn locked_dependencies(lockfile: &str, roots: &[&str]) -> Option<BTreeSet<Locked>> {
    let all = toml::from_str::<Lockfile>(lockfile).ok()?.package;
    let mut reached = BTreeSet::new();
    let mut pending = roots.to_vec();
    while let Some(wanted) = pending.pop() {
        let mut words = wanted.split(' ');
        let (name, version) = (words.next()?, words.next());
        for package in all.iter().filter(|package| {
            package.name == name && version.is_none_or(|version| package.version == version)
        }) {
            if reached.insert(Locked { dependencies: Vec::new(), ..package.clone() }) {
                pending.extend(package.dependencies.iter().map(String::as_str));
            }
        }
    }
    Some(reached)
}

/// A root manifest without its list of members and its profiles for other jobs.
pub(crate) fn manifest_without_members(manifest: &str, profile: &str) -> Option<toml::Table> {
    let mut manifest: toml::Table = toml::from_str(manifest).ok()?;
    if let Some(toml::Value::Table(workspace)) = manifest.get_mut("workspace") {
        workspace.retain(|key, _| !["members", "default-members", "lints"].contains(&key));
    }
    if let Some(toml::Value::Table(profiles)) = manifest.get_mut("profile")
        && ["bench", "release"].contains(&profile)
    {
        profiles.retain(|key, _| ["bench", "release"].contains(&key));
    }
    Some(manifest)
}
