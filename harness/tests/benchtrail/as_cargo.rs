//! A benchmark is built and run as `cargo bench` would, whatever steers cargo.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

fn script(repository: &Repository, path: &str, lines: &str) {
    repository.write(path, &format!("#!/bin/sh\n{lines}\n"));
    fs::set_permissions(
        repository.folder.join(path),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
}

/// It is moved down, so that its parent folder is not the cache's too.
fn in_a_parent_folder() -> Repository {
    let repository = Repository::new();
    let moved = repository.at("parent/app");
    fs::create_dir(repository.beside("parent")).unwrap();
    fs::rename(&repository.folder, &moved.folder).unwrap();
    moved
}

#[test]
fn a_runner_flags_includes_and_a_parent_folder_act_as_they_do_for_cargo() {
    let repository = in_a_parent_folder();
    let included = r#"
        env.DATA = { value = "data", relative = true }
        build.rustflags = ["--cfg=first"]
        target.'cfg(unix)' = { runner = "tools/run 7", rustflags = ["--cfg=first"] }
        target.'cfg(first)'.rustflags = ["--cfg=second"]"#;
    let main = r#"mod fake;
        fn main() {
            let flags = [cfg!(first), cfg!(second), cfg!(of_parent)];
            let mut seen = format!("FLAGS={flags:?}\nHERE={:?}\n", std::env::current_dir());
            std::env::vars().for_each(|(name, value)| seen += &format!("{name}={value}\n"));
            std::fs::write(std::env::var("MACHINE").unwrap() + "/seen", seen).unwrap();
            if std::env::args().count() > 2 { fake::main(&[("a", || app::a() + sibling::s())]) }
        }"#;
    let dependencies = "[dependencies]\nsibling.path = '../sibling'";
    repository
        .write(
            "Cargo.toml",
            &MANIFEST.replace("[dependencies]", dependencies),
        )
        .write(
            "../sibling/Cargo.toml",
            "[package]\nname = 'sibling'\nedition = '2021'",
        )
        .write("../sibling/src/lib.rs", "pub fn s() -> f64 { 5e3 }")
        .write(
            "../.cargo/config.toml",
            "env.PARENT = { value = 'p', relative = true }\n\
             target.'cfg(all())'.rustflags = ['--cfg=of_parent']",
        )
        .write(".cargo/config.toml", "include = ['more.toml']")
        .write(".cargo/more.toml", included)
        .write(
            "build.rs",
            r#"fn main() { println!("cargo:rustc-env=SCRIPT=1") }"#,
        )
        .write("src/main.rs", "fn main() {}")
        .write("benches/suite.rs", main);
    script(
        &repository,
        "tools/run",
        r#"export RUNNER=$1; shift; exec "$@""#,
    );
    repository.commit("Start");

    // With each path from the parent folder on, and without cargo's hashes.
    let seen = || {
        let text = fs::read_to_string(repository.beside("../seen")).unwrap();
        let paths = regex::Regex::new(r#"/[^=:"\n]*/(target|parent)/(app/target/)?|-[0-9a-f]{16}"#);
        let text = paths.unwrap().replace_all(&text, "").into_owned();
        let lines = text.lines().filter_map(|line| line.split_once('='));
        BTreeMap::from_iter(lines.map(|(name, value)| (name.to_owned(), value.to_owned())))
    };
    Outcome::of(repository.program("cargo").args(["bench", "--bench=suite"])).expect(0);
    let mut expected = seen();
    assert_eq!(
        [&expected["FLAGS"], &expected["RUNNER"]],
        ["[true, true, true]", "7"]
    );
    let cache = repository.beside("../cache");
    let walk = repository.walk(&["--cache-dir", cache.to_str().unwrap()]);
    assert_eq!(walk.item("series", "a", "time")["points"][0]["value"], 15e3);
    walk.says("uses a package outside the repository");

    let mut found = seen();
    let names =
        "FLAGS HERE RUNNER DATA PARENT SCRIPT OUT_DIR CARGO_PKG_ CARGO_MANIFEST_ CARGO_BIN_";
    for all in [&mut expected, &mut found] {
        all.retain(|name, _| names.split(' ').any(|start| name.starts_with(start)));
    }
    assert_eq!(found, expected);
}

#[test]
fn a_build_script_sees_tags_and_only_the_server_of_sccache_sees_tokens() {
    let repository = Repository::new();
    let build = r#"fn main() {
        assert!(std::env::var("SCCACHE_WEBDAV_TOKEN").is_err());
        let said = std::process::Command::new("git").args(["describe", "--tags"]).output().unwrap();
        assert_eq!(said.stdout, b"v1\n");
    }"#;
    repository.write("build.rs", build).commit("Start");
    repository.git(&["tag", "--annotate", "--message=First", "v1"]);
    script(
        &repository,
        "../sccache",
        r#"[ "$1" = --dist-status ] || exec "$@"; echo "$SCCACHE_WEBDAV_TOKEN" >"$MACHINE/token""#,
    );
    let mut walk = repository.command(&["run"]);
    walk.env("RUSTC_WRAPPER", repository.beside("sccache"));
    Outcome::of(walk.env("SCCACHE_WEBDAV_TOKEN", "7")).expect(0);
    assert_eq!(
        fs::read_to_string(repository.beside("token")).unwrap(),
        "7\n"
    );
}

#[test]
fn the_new_layout_of_the_build_folder_breaks_nothing() {
    let repository = Repository::new();
    let config = "[env]\nRUSTC_BOOTSTRAP = '1'\nCARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT = 'true'\n\
        [[command]]\nname = 'c'\nbuild = 'cargo build'\nrun = 'target/debug/app'";
    let is_new = r#"|| {
        assert!(std::env::current_exe().unwrap().parent().unwrap().ends_with("out"));
        app::a() * env!("FACTOR").parse::<f64>().unwrap()
    }"#;
    repository
        .write("benchtrail.toml", config)
        .write(".cargo/config.toml", "build.build-dir = 'elsewhere'")
        .write("src/main.rs", "fn main() {}")
        .suite(&format!(r#"("a", {is_new}), ("b", app::b)"#))
        .commit("Start");
    repository.library("13e3", "10e3");
    for (factor, base) in [("1", 10e3), ("2", 20e3)] {
        let mut gate = repository.command(&["compare", "HEAD", "--format=json", "--package=app"]);
        let gate = Outcome::of(gate.env("FACTOR", factor)).expect(1);
        assert_eq!(gate.verdicts(), ["a regressed 130", "b unchanged 100"]);
        assert_eq!(gate.item("benchmarks", "a", "time")["base"], base);
    }
    repository.commit("Slow a down");
    let walk = repository.walk(&["--package=command", "--max-time=0.1s", "--verbose"]);
    assert_eq!(walk.trend("c").len(), 2);
}

#[test]
fn an_old_commit_whose_dependency_is_gone_blocks_no_other() {
    let repository = Repository::new();
    repository.commit("Start");
    let gone = "[dependencies]\nno-such-crate-anywhere = '1'";
    let broken = repository
        .write("Cargo.toml", &MANIFEST.replace("[dependencies]", gone))
        .commit("Depend");
    repository
        .write("Cargo.toml", MANIFEST)
        .library("13e3", "10e3")
        .commit("Mend");
    for _ in 0..2 {
        let mut walk = repository.command(&["run", "--format=json"]);
        let walk = Outcome::of(walk.env("CARGO_NET_OFFLINE", "true")).expect(0);
        assert_eq!(walk.column("failures", "commit"), [&*broken]);
        assert_eq!(walk.trend("a"), [100, 130]);
        walk.says(&format!("] {broken:.7} Depend"));
    }
}
