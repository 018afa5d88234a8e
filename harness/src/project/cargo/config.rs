//! cargo's config as it applies to one workspace: flags, runner, linker and variables.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_config2::{Config, PathAndArgs, ResolveOptions, TargetTriple, Walk, de};
use process::Environment;
use toml::{Table, Value};

/// cargo refuses a cycle. This only keeps one from being followed for ever.
const DEEPEST_INCLUDE: usize = 16;

/// The keys whose values start with a program, which may be a relative path.
const PROGRAMS: [&str; 5] = [
    "runner",
    "linker",
    "rustc",
    "rustc-wrapper",
    "rustc-workspace-wrapper",
];

pub(super) struct CargoConfig {
    pub resolved: Config,
    pub target: TargetTriple,
    pub flags: Vec<String>,
}

impl CargoConfig {
    pub(crate) fn read(root: &Path, environment: &Environment, host: &str) -> Result<Self> {
        let files = files(root);
        let mut options = ResolveOptions::default()
            .env(environment.iter())
            .host_triple(host);
        // The library knows no `include`, so it is given one file that holds all.
        let joined = (files.len() > Walk::new(root).count()).then(|| join(&files));
        let joined = joined.transpose()?;
        if joined.is_some() {
            options = options.cargo_home(None);
        }
        let folder = joined.as_ref().map_or(root, |folder| folder.path());
        // A `cfg` table applies or not by what rustc says when it is given some flags.
        let load = |flags: &[String]| {
            let mut rustc = PathAndArgs::new(environment.get("RUSTC").unwrap_or("rustc".as_ref()));
            rustc.args(flags);
            Config::load_with_options(folder, options.clone().rustc(rustc))
        };
        // Like cargo, we take the flags from outside those tables to find all flags, and those
        // to find the rest.
        let plain = load(&[])?;
        let target = plain.build_target_for_config(None::<&str>)?.remove(0);
        let written =
            de::Config::load_with_options(folder, plain.cargo_home().map(Path::to_owned))?;
        let of_target = written
            .target
            .get(target.triple())
            .and_then(|one| one.rustflags.clone());
        let first = match of_target {
            Some(flags) => flags.flags.into_iter().map(|flag| flag.val).collect(),
            None => plain.build.rustflags.unwrap_or_default().flags,
        };
        let flags = load(&first)?.rustflags(&target)?.unwrap_or_default().flags;
        Ok(Self {
            resolved: load(&flags)?,
            target,
            flags,
        })
    }
}

/// All that cargo reads in this folder. Each outranks those before it.
pub(super) fn files(root: &Path) -> Vec<PathBuf> {
    let found: Vec<_> = Walk::new(root).collect();
    let found = found.into_iter().rev();
    found.flat_map(|file| with_included(file, 0)).collect()
}

fn with_included(file: PathBuf, depth: usize) -> Vec<PathBuf> {
    let table = read(&file).filter(|_| depth < DEEPEST_INCLUDE);
    let included = table.as_ref().and_then(|table| table.get("include"));
    let included = included.and_then(Value::as_array).into_iter().flatten();
    let paths = included.filter_map(|one| one.get("path").unwrap_or(one).as_str());
    let mut all: Vec<_> = paths
        .map(|path| file.with_file_name(path))
        .filter(|path| path.exists())
        .flat_map(|path| with_included(path, depth + 1))
        .collect();
    all.push(file);
    all
}

pub(crate) fn read(file: &Path) -> Option<Table> {
    std::fs::read_to_string(file).ok()?.parse().ok()
}

/// A folder whose own config holds all of these files.
fn join(files: &[PathBuf]) -> Result<tempfile::TempDir> {
    let mut all = Table::new();
    for file in files {
        let mut table: Table = fs_err::read_to_string(file)?.parse()?;
        table.retain(|key, _| ["build", "target", "env"].contains(&key));
        make_absolute(&mut table, file.ancestors().nth(2).unwrap_or(file));
        merge(&mut all, table);
    }
    let folder = tempfile::tempdir()?;
    fs_err::create_dir(folder.path().join(".cargo"))?;
    fs_err::write(folder.path().join(".cargo/config.toml"), all.to_string())?;
    Ok(folder)
}

/// A relative path in a config file starts from `base`, two levels above that file.
fn make_absolute(table: &mut Table, base: &Path) {
    let is_relative_variable = table.get("relative") == Some(&true.into());
    for (key, value) in table {
        if let ("runner", Some(line)) = (&**key, value.as_str()) {
            *value = Vec::from_iter(line.split_whitespace()).into();
        }
        let first = match value {
            Value::Table(inner) => {
                make_absolute(inner, base);
                continue;
            }
            Value::Array(words) => words.first_mut(),
            other => Some(other),
        };
        if let Some(Value::String(path)) = first
            && (PROGRAMS.contains(&&**key) && path.contains(std::path::is_separator)
                || is_relative_variable && key == "value")
        {
            *path = base.join(&path).display().to_string();
        }
    }
}

/// Lists of flags are joined, and any other value is replaced.
fn merge(all: &mut Table, later: Table) {
    for (key, value) in later {
        match (all.get_mut(&key), value) {
            (Some(Value::Table(known)), Value::Table(later)) => merge(known, later),
            (Some(Value::Array(known)), Value::Array(later)) if key.ends_with("flags") => {
                known.extend(later)
            }
            (_, value) => _ = all.insert(key, value),
        }
    }
}
