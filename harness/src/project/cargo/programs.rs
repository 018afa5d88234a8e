//! Tells from a benchmark's code which other programs of the repository it may start.
//! cargo knows of no such tie, so their changes would otherwise go unseen.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::Package;
use super::targets::Kind;

static STARTS: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"Command::new|\bcmd[!(]|cargo_bin|CargoBuild|Library::new|dlopen|target/release";
    Regex::new(signs).expect("it is valid")
});

static RUNS_CARGO: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(cargo|CARGO)[" ]|CargoBuild"#).expect("it is valid"));

/// A program, an example or a dynamic library.
#[derive(Clone)]
pub(crate) struct Program {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) required_features: Vec<String>,
    /// Its package's.
    pub folder: PathBuf,
}

#[derive(Default)]
pub(crate) struct StartedPrograms {
    /// Those that it names, and that `cargo bench` doesn't build for it.
    pub programs: Vec<Program>,
    /// The folders of the packages that it may have cargo build while it runs.
    pub built: BTreeSet<PathBuf>,
}

pub(super) fn starts_some(code: &str) -> bool {
    STARTS.is_match(code)
}

impl StartedPrograms {
    /// It takes the benchmark's own code, and that of its libraries in the repository.
    pub(super) fn by(
        [benchmark, libraries]: [&str; 2],
        own: &Package,
        packages: &[Package],
    ) -> Self {
        let code = &[benchmark, libraries].concat();
        if !starts_some(code) {
            return Self::default();
        }
        let literals = code.split('"').filter(|text| !text.contains('\n'));
        let words: BTreeSet<_> = literals
            .flat_map(|text| text.split([' ', '/', '=', '.', '{']))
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
        let with_programs = with_programs.filter(|_| RUNS_CARGO.is_match(code));
        let (named, others): (Vec<_>, _) = with_programs.partition(|package| {
            words.contains(&*package.name) || package.programs.iter().any(|one| is_named(&one))
        });
        // A library may well run cargo for other people's packages.
        let built = if named.is_empty() && RUNS_CARGO.is_match(benchmark) {
            others
        } else {
            named
        };
        Self {
            programs: programs.cloned().collect(),
            built: built.iter().map(|one| one.folder.clone()).collect(),
        }
    }

    /// Of all those packages.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        let named = self.programs.iter().map(|program| &program.folder);
        named.chain(&self.built)
    }
}
