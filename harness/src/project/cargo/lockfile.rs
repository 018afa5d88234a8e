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

/// The name, version and source of all that `roots` depend on, or `None` for an
/// unreadable lockfile.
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
            if reached.insert(Locked {
                dependencies: Vec::new(),
                ..package.clone()
            }) {
                pending.extend(package.dependencies.iter().map(String::as_str));
            }
        }
    }
    Some(reached)
}

/// `serde 1.0.1 to 1.0.2`, for each package from outside the workspace that `roots`
/// depend on.
pub(crate) fn changed_dependencies(old: &str, new: &str, roots: &[&str]) -> Vec<String> {
    let [Some(old), Some(new)] = [old, new].map(|lockfile| locked_dependencies(lockfile, roots))
    else {
        return Vec::new();
    };
    let names: BTreeSet<_> = old
        .symmetric_difference(&new)
        .filter(|one| one.source.is_some())
        .map(|one| &one.name)
        .collect();
    let versions = |all: &BTreeSet<Locked>, name: &str| {
        let version = |one: &Locked| match one
            .source
            .as_ref()
            .and_then(|source| source.rsplit_once('#'))
        {
            Some((_, commit)) => format!("{} at {commit:.7}", one.version),
            None => one.version.clone(),
        };
        all.iter()
            .filter(|one| one.name == name)
            .map(version)
            .collect::<Vec<_>>()
            .join(" and ")
    };
    let change = |name: &String| match [&old, &new].map(|all| versions(all, name)) {
        [old, new] if old.is_empty() => format!("{name} {new} added"),
        [old, new] if new.is_empty() => format!("{name} {old} removed"),
        [old, new] => format!("{name} {old} to {new}"),
    };
    names.into_iter().map(change).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_benchmarked_package_uses_is_named() {
        let lockfile = |used: &str, version: &str| {
            let outside = |name| {
                format!(
                    "[[package]]\nname = '{name}'\nversion = '{version}'\nsource = 'registry+x'\n"
                )
            };
            format!(
                "[[package]]\nname = 'app'\nversion = '{version}'\ndependencies = ['kept', '{used}']\n"
            ) + &["kept", used, "unused"].map(outside).concat()
        };
        let changes = changed_dependencies(
            &lockfile("old", "1.0.0"),
            &lockfile("new", "1.1.0"),
            &["app"],
        );
        assert_eq!(
            changes,
            [
                "kept 1.0.0 to 1.1.0",
                "new 1.1.0 added",
                "old 1.0.0 removed"
            ]
        );
    }
}
