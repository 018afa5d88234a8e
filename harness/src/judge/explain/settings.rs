//! The changed tables of a manifest, or of cargo's config, that can bear on speed.

use std::path::Path;

use anyhow::Result;
use model::{Age, CulpritKind, Pair};

use super::edits::{Edit, Hunk, whole_file};

/// The keys of a profile that leave the code as it is.
const IDLE_KEYS: [&str; 4] = ["debug ", "debug=", "split-debuginfo", "strip"];

/// What a build was made with.
pub(super) struct Workspace<'a> {
    /// From the repository's root.
    pub root: &'a Path,
    pub profile: &'a str,
}

impl Workspace<'_> {
    /// Whether it is a file whose profiles and flags count.
    pub(super) fn is_steered_by(&self, path: &Path) -> bool {
        let config = path.parent().filter(|folder| folder.ends_with(".cargo"));
        path == self.root.join("Cargo.toml")
            || config
                .and_then(Path::parent)
                .is_some_and(|above| self.root.starts_with(above))
    }

    /// One for each table.
    pub(super) fn edits(&self, path: &Path, texts: &Pair<String>) -> Result<Vec<Edit>> {
        let mut edits: Vec<Edit> = Vec::new();
        for hunk in whole_file(CulpritKind::Setting, "", path, texts)?.hunks {
            let side = if hunk.lines.new.is_empty() {
                Age::Old
            } else {
                Age::New
            };
            let above = texts[side].lines().take(hunk.lines[side].end as usize - 1);
            let header = above
                .filter_map(|line| line.trim().strip_prefix('['))
                .last();
            let table = header
                .and_then(|header| header.split(']').next())
                .unwrap_or_default();
            let is_global = self.is_steered_by(path) && self.bears_on_all(table, &hunk);
            let names_features = hunk.diff.iter().any(|line| line.text.contains("features"));
            if !(is_global
                || table == "features"
                || table.contains("dependencies") && names_features)
            {
                continue;
            }
            match edits.iter_mut().find(|edit| edit.name == table) {
                Some(edit) => edit.hunks.push(hunk),
                None => edits.push(Edit {
                    hunks: vec![hunk],
                    is_global,
                    ..whole_file(CulpritKind::Setting, table, path, &Default::default())?
                }),
            }
        }
        Ok(edits)
    }

    fn bears_on_all(&self, table: &str, hunk: &Hunk) -> bool {
        let inherited = if ["dev", "test"].contains(&self.profile) {
            "dev"
        } else {
            "release"
        };
        let is_idle =
            |line: &str| line.starts_with('[') || IDLE_KEYS.iter().any(|key| line.starts_with(key));
        match table.split('.').collect::<Vec<_>>()[..] {
            ["profile", name, ..] => {
                [self.profile, inherited].contains(&name)
                    && !hunk.diff.iter().all(|line| is_idle(line.text.trim()))
            }
            ["build" | "target" | "env", ..] => !table.contains("dependencies"),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_profile_in_use_bears_on_all_code() {
        let workspace = Workspace {
            root: Path::new(""),
            profile: "bench",
        };
        let found = |path: &str, added: &str| {
            let texts = Pair::new("[package]\n".to_owned(), format!("[package]\n{added}\n"));
            let edits = workspace.edits(Path::new(path), &texts).unwrap();
            Vec::from_iter(edits.into_iter().map(|edit| (edit.name, edit.is_global)))
        };
        assert_eq!(
            found("Cargo.toml", "[profile.release]\nlto = true"),
            [("profile.release".into(), true)]
        );
        assert_eq!(
            found(".cargo/config.toml", "[build]\nrustflags = []"),
            [("build".into(), true)]
        );
        assert_eq!(
            found("a/Cargo.toml", "[features]\ndefault = []"),
            [("features".into(), false)]
        );
        assert_eq!(found("Cargo.toml", "[profile.dist]\nlto = true"), []);
        assert_eq!(found("Cargo.toml", "[profile.release]\ndebug = true"), []);
        assert_eq!(
            found("fuzz/Cargo.toml", "[profile.release]\nlto = true"),
            []
        );
    }
}
