//! The targets of a package that hold benchmarks, and the programs that those start.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::{Target, TargetKind};
use toml::{Table, Value};
use walkdir::{DirEntry, WalkDir};

use super::benchmark_code;
use super::conditions::{self, Condition};
use crate::project::rust_source::{self, Source};

/// As cargo's options and a manifest's tables name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bench,
    Library,
    Program,
    Test,
    Example,
}

pub(crate) struct BenchTarget {
    /// `package/target`.
    pub id: String,
    /// The id's last part.
    pub name: String,
    pub(super) cargos_name: String,
    pub kind: Kind,
    pub source: PathBuf,
    pub required_features: Vec<String>,
    /// A plain `cargo bench` runs it.
    pub is_benched: bool,
    pub(super) conditions: Vec<Condition>,
    pub started: StartedPrograms,
    /// Its own files. A library or a program has none apart from the measured code.
    pub(super) code: Vec<Source>,
}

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

impl StartedPrograms {
    /// Of all those packages.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        let named = self.programs.iter().map(|program| &program.folder);
        named.chain(&self.built)
    }
}

impl Kind {
    pub(super) fn of(target: &Target) -> Option<Self> {
        match target.kind.first()? {
            TargetKind::Bench => Some(Self::Bench),
            TargetKind::Bin => Some(Self::Program),
            TargetKind::Test => Some(Self::Test),
            TargetKind::Example => Some(Self::Example),
            TargetKind::CustomBuild => None,
            _ => Some(Self::Library),
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Bench => "bench",
            Self::Library => "lib",
            Self::Program => "bin",
            Self::Test => "test",
            Self::Example => "example",
        }
    }

    /// The option with which cargo builds the target of this name.
    pub(super) fn option(self, name: &str) -> String {
        match self {
            Self::Library => "--lib".to_owned(),
            _ => format!("--{}={name}", self.word()),
        }
    }

    /// Whether its benchmarks stand among the code that they measure.
    pub(crate) fn is_product(self) -> bool {
        matches!(self, Self::Library | Self::Program)
    }
}

/// Bench targets come first, and keep their names where another target has the same.
pub(super) fn of(package: &cargo_metadata::Package, manifest: &Table) -> Vec<BenchTarget> {
    let targets = package.targets.iter();
    let mut targets: Vec<_> = (targets.filter_map(|one| Some((Kind::of(one)?, one)))).collect();
    targets.sort_by_key(|(kind, _)| *kind);
    let (mut found, mut names) = (Vec::new(), BTreeSet::new());
    for (kind, target) in targets {
        let source = PathBuf::from(&target.src_path);
        // cargo's metadata tells neither of these.
        let [benched, harness] =
            ["bench", "harness"].map(|key| declared(manifest, kind, target, key));
        let may_hold = match kind {
            Kind::Bench => true,
            // `#[bench]` is unstable, so most need no search for it.
            Kind::Library | Kind::Program => harness == Some(false) || needs_nightly(&source),
            Kind::Test | Kind::Example => benched == Some(true),
        };
        let files = if may_hold {
            files_of(&source, kind)
        } else {
            continue;
        };

        let has_own_main = harness == Some(false)
            && benched != Some(false)
            && files
                .iter()
                .any(|(_, code)| benchmark_code::has_benchmark(code.tokens()));
        let is_asked_for = kind == Kind::Bench || has_own_main;
        if !is_asked_for
            && !files
                .iter()
                .any(|(_, code)| benchmark_code::has_libtest_benchmark(code))
        {
            continue;
        }
        let mut name = match kind {
            Kind::Library => "lib".to_owned(),
            _ => target.name.clone(),
        };
        while !names.insert(name.clone()) {
            name += ".rs";
        }
        let conditions = conditions::find(&source, &files);
        let own = files.into_iter().filter(|_| !kind.is_product());
        found.push(BenchTarget {
            id: format!("{}/{name}", package.name),
            name,
            cargos_name: target.name.clone(),
            kind,
            required_features: target.required_features.clone(),
            is_benched: benched != Some(false),
            conditions,
            started: StartedPrograms::default(),
            code: own.map(|(_, code)| code).collect(),
            source,
        });
    }
    found
}

/// A key of the target's own table.
fn declared(manifest: &Table, kind: Kind, target: &Target, key: &str) -> Option<bool> {
    let is_it = |table: &&Value| table.get("name").and_then(Value::as_str) == Some(&target.name);
    let table = match manifest.get(kind.word())? {
        Value::Array(tables) => tables.iter().find(is_it)?,
        table => table,
    };
    table.get(key)?.as_bool()
}

pub(super) fn needs_nightly(source: &Path) -> bool {
    benchmark_code::needs_nightly(&Source::read(source))
}

/// The Rust files that may be part of the target, with their code. Only the compiler knows
/// for sure.
pub(super) fn files_of(source: &Path, kind: Kind) -> Vec<(PathBuf, Source)> {
    const SHARED: [&str; 4] = ["benches", "tests", "examples", "bin"];
    let (folder, own) = (source.with_file_name(""), Source::read(source));
    let items =
        || rust_source::lists(own.tokens_if_it_has("mod")).flat_map(rust_source::statements);
    let is_shared = |path: &Path| SHARED.iter().any(|name| path.ends_with(name));
    let has_neighbours = is_shared(&folder) || !kind.is_product() && !source.ends_with("main.rs");
    let belongs = |entry: &DirEntry| {
        let path = entry.path();
        let is_outermost = entry.depth() == 1;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_declared = || {
            path == source
                || items().any(|item| benchmark_code::declared_module(item) == Some(&name))
        };
        let is_other = is_outermost && (has_neighbours || is_shared(path) || name == "target");
        entry.depth() == 0 || !path.join("Cargo.toml").exists() && (!is_other || is_declared())
    };
    let entries = WalkDir::new(&folder).sort_by_file_name().into_iter();
    let paths = entries
        .filter_entry(belongs)
        .flatten()
        .map(DirEntry::into_path);
    let with_paths =
        rust_source::lists(own.tokens_if_it_has("path")).flat_map(rust_source::statements);
    let elsewhere = with_paths.filter_map(benchmark_code::module_path);
    paths
        .chain(elsewhere.map(|path| folder.join(path)))
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .map(|path| (path.clone(), Source::read(&path)))
        .collect()
}
