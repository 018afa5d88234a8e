//! Tells from a benchmark's code which other programs of the repository it may start.
//! cargo knows of no such tie, so their changes would otherwise go unseen.

use std::collections::BTreeSet;

use super::Package;
use super::targets::{Kind, Program, StartedPrograms};
use crate::project::rust_source::Source;

pub(super) fn starts_some(code: &Source) -> bool {
    const CALLS: [&str; 4] = ["Command::new", "Library::new", "cmd!", "cmd()"];
    const WORDS: [&str; 4] = ["cargo_bin", "CargoBuild", "dlopen", "target/release"];
    CALLS.iter().any(|call| code.has(call)) || WORDS.iter().any(|word| code.mentions(word))
}

fn runs_cargo(code: &Source) -> bool {
    let is_cargo = |text: String| matches!(text.split(' ').next(), Some("cargo" | "CARGO"));
    code.mentions("CargoBuild") || code.strings().any(is_cargo)
}

/// It takes the benchmark's own code, and that of its libraries in the repository.
pub(super) fn started_by(
    benchmark: &[Source],
    libraries: &[Source],
    own: &Package,
    packages: &[Package],
) -> StartedPrograms {
    let code = || benchmark.iter().chain(libraries);
    if !code().any(starts_some) {
        return StartedPrograms::default();
    }
    let literals = Vec::from_iter(code().flat_map(Source::strings));
    let words: BTreeSet<_> = literals
        .iter()
        .flat_map(|text| text.split([' ', '\n', '"', '/', '=', '.', '{']))
        .collect();
    let is_named = |program: &&Program| {
        words.contains(&*program.name) || words.contains(&*format!("lib{}", program.name))
    };
    let is_built_anyway =
        |program: &Program| program.folder == own.folder && program.kind != Kind::Example;
    let programs = packages.iter().flat_map(|package| &package.programs);
    let programs = programs
        .filter(is_named)
        .filter(|one| !is_built_anyway(one));

    let with_programs = packages.iter().filter(|one| !one.programs.is_empty());
    let with_programs = with_programs.filter(|_| code().any(runs_cargo));
    let (named, others): (Vec<_>, _) = with_programs.partition(|package| {
        words.contains(&*package.name) || package.programs.iter().any(|one| is_named(&one))
    });
    // A library may well run cargo for other people's packages.
    let built = if named.is_empty() && benchmark.iter().any(runs_cargo) {
        others
    } else {
        named
    };
    StartedPrograms {
        programs: programs.cloned().collect(),
        built: built.iter().map(|one| one.folder.clone()).collect(),
    }
}
