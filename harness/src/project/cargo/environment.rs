//! Tells the user's own environment from what cargo, rustup and git added on the way to
//! us.

use std::env;
use std::path::Path;

use process::{Environment, LIBRARY_PATH};

use crate::project::config::Settings;

/// Set by cargo or rustup for this program, so they would be false for another.
const ABOUT_US: [&str; 8] = [
    "CARGO",
    "CARGO_MANIFEST_DIR",
    "CARGO_MANIFEST_PATH",
    "CARGO_MAKEFLAGS",
    "CARGO_BUILD_TARGET_DIR",
    "OUT_DIR",
    "RUST_RECURSION_COUNT",
    "RUSTUP_TOOLCHAIN_SOURCE",
];

/// Set by git for a hook or alias. They would point our checkouts at the user's index.
const ABOUT_THE_REPOSITORY: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

pub(crate) fn users_environment(working_tree: &Path) -> Environment {
    let inherited = Environment::inherited();
    let mut environment = inherited.clone();
    environment.remove(|name| {
        ABOUT_US.contains(&name)
            || ABOUT_THE_REPOSITORY.contains(&name)
            || name.starts_with("CARGO_PKG_")
            || name.starts_with("CARGO_BIN_")
    });

    // rustup pins its children to today's toolchain, which would outrank a commit's own
    // toolchain file. Only the user's explicit choice stays, such as `cargo +nightly`
    // or `rustup override`.
    let is_explicit = match inherited.get("RUSTUP_TOOLCHAIN_SOURCE") {
        Some(source) => ["cli", "env", "path-override"]
            .iter()
            .any(|explicit| source == *explicit),
        None => inherited.get("RUST_RECURSION_COUNT").is_none(),
    };
    environment.remove(|name| name == "RUSTUP_TOOLCHAIN" && !is_explicit);

    // `cargo run`, and so `cargo xtask`, also passes on today's `[env]` and build folder.
    let through_cargo_run = inherited.get("CARGO_MANIFEST_DIR").is_some();
    if through_cargo_run && let Ok(config) = cargo_config2::Config::load_with_cwd(working_tree) {
        environment.remove(|name| {
            config
                .env
                .get(name)
                .is_some_and(|set| inherited.get(name) == Some(&set.value))
        });
    }
    if let Some(folders) = inherited.get(LIBRARY_PATH) {
        let our_build = env::current_exe()
            .ok()
            .filter(|_| through_cargo_run)
            .map(|program| program.with_file_name(""));
        let toolchains = inherited
            .get("RUSTUP_HOME")
            .map(|home| Path::new(home).join("toolchains"));
        let kept = env::split_paths(folders).filter(|folder| {
            !our_build
                .iter()
                .chain(&toolchains)
                .any(|added| folder.starts_with(added))
        });
        match env::join_paths(kept) {
            Ok(kept) if !kept.is_empty() => environment.set(LIBRARY_PATH, kept),
            _ => environment.remove(|name| name == LIBRARY_PATH),
        }
    }
    environment
}

/// The variables of the user's shell that change the code.
pub(crate) fn inherited_flags<'a>(
    environment: &'a Environment,
    settings: &Settings,
) -> Vec<(&'a str, &'a str)> {
    // CI templates set CARGO_PROFILE_DEV_DEBUG and the like, which a benchmark never
    // sees.
    let own = settings.profile.to_uppercase().replace('-', "_");
    let profiles = ["RELEASE", "BENCH", &own].map(|name| format!("CARGO_PROFILE_{name}_"));
    let changes_code = |name: &str| {
        name.ends_with("RUSTFLAGS") && (name == "RUSTFLAGS" || name.starts_with("CARGO_"))
            || name == "CARGO_BUILD_TARGET"
            || profiles.iter().any(|start| name.starts_with(start))
    };
    let inherited = environment
        .iter()
        .filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
    inherited
        .filter(|(name, value)| {
            changes_code(name) && !value.is_empty() || (*name, *value) == ("CARGO_INCREMENTAL", "1")
        })
        .collect()
}

/// What the user set that changes the code or how it runs, as `NAME=value` words.
pub(crate) fn users_flags(environment: &Environment, settings: &Settings) -> String {
    let configured = settings.env.iter().map(|(name, value)| (&**name, &**value));
    let all: std::collections::BTreeMap<_, _> = inherited_flags(environment, settings)
        .into_iter()
        .chain(configured)
        .collect();
    all.iter()
        .map(|(name, value)| format!("{name}={}", value.replace('\x1f', " ")))
        .chain(settings.rustflags.iter().cloned())
        .chain((!settings.default_features).then(|| "no-default-features".to_owned()))
        .chain(settings.inputs.iter().map(|input| format!("input={input}")))
        .chain((!settings.align_functions).then(|| "unaligned".to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}
