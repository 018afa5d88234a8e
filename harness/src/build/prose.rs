//! Tells, without a build, that a change is only to prose which no benchmark can read.
//! When in doubt it says no, which only costs the builds.

use std::path::Path;

use anyhow::Result;
use model::CommitId;

use super::commands::commands_may_read;
use super::layout::{Layout, Role, is_for_the_compiler, is_prose};
use super::names::names;
use super::unread::any_was_read;
use crate::project::Project;
use crate::project::config::{self, Settings};

/// Code with one of these may open files that it doesn't name.
const LISTS_FOLDERS: [&str; 6] = [
    "read_dir",
    "WalkDir",
    "WalkBuilder",
    "glob(",
    "include_dir",
    "Embed",
];

/// `layout` must be that of the newer commit.
pub(crate) fn only_prose_differs(
    project: &Project,
    variants: &[Settings],
    layout: &Layout,
    [old, new]: [&CommitId; 2],
) -> Result<bool> {
    let repository = &project.repository;
    let changed = repository.changed_paths(Some(old), new)?;
    let may_read = commands_may_read(project);
    let has_command = project.selection.has_any_command();
    let is_plain_prose = |path: &Path| {
        let is_in_docs = path.iter().any(|part| part == "docs" || part == "doc");
        (is_prose(path) || is_in_docs && !is_for_the_compiler(path))
            && !path.ends_with(config::FILE_NAME)
            && layout.role(path) == Role::Bystander
            && !(has_command && may_read(path))
    };
    if changed.is_empty() || !changed.iter().all(|path| is_plain_prose(path)) {
        return Ok(false);
    }

    if any_was_read(&project.cache()?.share_of(&project.root), &changed) {
        return Ok(false);
    }

    let files = repository.files(new)?;
    let mut texts = Vec::new();
    for file in &files {
        if file.is_submodule {
            // Its code can't be read here.
            if changed.contains(&file.path) || layout.role(&file.path) != Role::Bystander {
                return Ok(false);
            }
        } else if file.is_link && layout.role(&file.path) != Role::Bystander {
            texts.extend(repository.read(new, &file.path)?);
        }
    }
    let sources = files
        .iter()
        .map(|file| &file.path)
        .filter(|path| is_for_the_compiler(path));
    let (used, others): (Vec<_>, Vec<_>) = sources
        .partition(|path| layout.role(path) == Role::Source && !layout.is_test_or_example(path));
    for (paths, is_surely_built) in [(used, true), (others, false)] {
        if !is_surely_built && !texts.iter().any(|text| names_other_code(text)) {
            break;
        }
        for path in paths {
            let code = repository.read(new, path)?.unwrap_or_default();
            let lines: Vec<_> = code.lines().filter(|line| is_code(path, line)).collect();
            if may_read_any(path, &lines) {
                return Ok(false);
            }
            let strings = lines.iter().flat_map(|line| line.split(['"', '\'']));
            texts.extend(strings.map(String::from));
        }
    }
    let root = project.relative_root()?;
    for settings in variants {
        let is_input = |path: &Path| {
            settings
                .inputs
                .iter()
                .any(|one| path.starts_with(root.join(one)))
        };
        if changed.iter().any(|path| is_input(path)) {
            return Ok(false);
        }
        texts.extend(settings.env.values().cloned());
    }
    let in_code = names(texts.iter().map(String::as_str));
    let inherited = names(
        project
            .environment
            .iter()
            .filter_map(|(_, value)| value.to_str()),
    );
    Ok(!changed
        .iter()
        .any(|path| in_code.perhaps(path) || inherited.surely(path)))
}

/// A benchmark may share a module with the tests, or start another package's program.
fn names_other_code(text: &str) -> bool {
    let is_module =
        text.ends_with(".rs") && (text.contains("../tests/") || text.contains("../examples/"));
    is_module || text.contains("target/") || text.eq_ignore_ascii_case("cargo")
}

/// Whether the code may read a file that none of its strings names.
fn may_read_any(path: &Path, lines: &[&str]) -> bool {
    let has_benchmarks = lines.iter().any(|line| line.contains("#[bench]"));
    let unit_tests = lines.iter().position(|line| *line == "mod tests {");
    let lines = &lines[..unit_tests
        .filter(|_| !has_benchmarks)
        .unwrap_or(lines.len())];
    let has = |word: &str| lines.iter().any(|line| line.contains(word));
    // A library lists its users' folders, unless it knows where the repository is.
    let is_library = path.iter().any(|part| part == "src") && !has("CARGO_MANIFEST_DIR");
    let joins_a_name = |line: &&str| {
        let is_folder_and_name = line.contains("env!") && line.matches('"').count() == 4;
        line.contains("include") && line.contains("concat!") && !is_folder_and_name
    };
    has("CARGO_PKG_README")
        || lines.iter().any(joins_a_name)
        || !is_library && LISTS_FOLDERS.into_iter().any(has)
}

/// A README is often named only for rustdoc, or for a registry.
fn is_code(path: &Path, line: &str) -> bool {
    let line = line.trim_start();
    let starts = |all: &[&str]| all.iter().any(|start| line.starts_with(start));
    if path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock") {
        return starts(&["path", "build"]);
    }
    let is_for_rustdoc = starts(&["#![", "#["]) && line.contains("doc = include_str!");
    !is_for_rustdoc && !starts(&["//"])
}
