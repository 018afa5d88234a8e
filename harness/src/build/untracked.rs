//! Files of the user's working tree that no commit has, such as a downloaded corpus.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use crate::project::Project;

/// Each of the config's `inputs` that only the working tree has, with its place in a
/// checkout.
pub(super) fn links(project: &Project, root: &Path) -> Vec<(PathBuf, PathBuf)> {
    let inputs = project
        .config
        .inputs
        .iter()
        .map(|input| PathBuf::from_iter(Path::new(input).components()));
    let links = inputs.map(|input| (project.root.join(&input), root.join(&input)));
    links
        .filter(|(users, _)| users.exists() && !is_tracked(project, users))
        .collect()
}

/// Those that the code names, or that cargo would read, and that the checkout lacks. A
/// benchmark that lists a missing folder does no work, and gives no error. Paths are
/// from the workspace's root.
pub(super) fn missed<'a>(
    project: &Project,
    root: &Path,
    package: &Path,
    strings: impl Iterator<Item = &'a str>,
) -> BTreeMap<PathBuf, PathBuf> {
    let package = package.strip_prefix(root).unwrap_or(package);
    let named = strings.filter(|text| text.len() < 256).map(|text| {
        let fixed = text
            .split('/')
            .take_while(|part| !part.contains(['*', '{', '\0']))
            .filter(|part| !part.is_empty());
        fixed.fold(package.to_owned(), |mut path, part| {
            if part != ".."
                || !matches!(path.components().next_back(), Some(Component::Normal(_)))
                || !path.pop()
            {
                path.push(part);
            }
            path
        })
    });
    let is_missed = |path: &PathBuf| {
        let is_output = path.iter().any(|part| {
            ["target", ".benchtrail", "Cargo.lock"]
                .iter()
                .any(|name| part == *name)
        });
        let users = project.root.join(path);
        let is_inside = dunce::canonicalize(&users)
            .is_ok_and(|users| users.starts_with(&project.repository.folder))
            || users.is_symlink();
        !is_output && is_inside && !root.join(path).exists() && !is_tracked(project, &users)
    };
    let candidates: BTreeSet<_> = named
        .chain([".cargo/config.toml".into()])
        .map(|path| path.components().collect())
        .collect();
    let missed = candidates.into_iter().filter(is_missed);
    missed.map(|path| (root.join(&path), path)).collect()
}

fn is_tracked(project: &Project, path: &Path) -> bool {
    path.strip_prefix(&project.repository.folder)
        .is_ok_and(|path| project.repository.head_has(path))
}
