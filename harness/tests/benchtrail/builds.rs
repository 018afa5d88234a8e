//! What is built, and which builds count as equal.

use std::fs;

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

fn carried(walk: &Outcome, name: &str) -> Vec<bool> {
    let series = walk.item("series", name, "time");
    series["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point["carried"] == true)
        .collect()
}

#[test]
fn prose_is_not_measured_and_a_data_file_is() {
    let repository = Repository::new();
    let read = r#"std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/cost.txt")).unwrap().parse().unwrap()"#;
    repository
        .library(read, "10e3")
        .write("cost.txt", "10e3")
        .commit("Start");
    repository
        .write("README.md", "Prose")
        .write("docs/page.html", "More")
        .commit("Explain");
    repository
        .write("cost.txt", "14e3")
        .commit("Change the input");
    let walk = repository.walk(&["--all"]);
    assert_eq!(
        (walk.trend("a"), carried(&walk, "a")),
        (vec![100, 100, 140], vec![false, true, false])
    );
}

#[test]
fn targets_are_discovered_at_each_commit() {
    let repository = Repository::new();
    repository.git(&[
        "commit",
        "--quiet",
        "--allow-empty",
        "--message=Before any code",
    ]);
    repository.commit("Start");
    repository.library("11e3", "10e3").commit("Slow a down");
    repository.git(&["mv", "benches/suite.rs", "benches/other-name.rs"]);
    let manifest =
        MANIFEST.replace("suite", "other-name") + "required-features = ['x']\n[features]\nx = []\n";
    repository
        .write("Cargo.toml", &manifest)
        .commit("Rename the target");
    let walk = repository.walk(&["--all", "--filter=/a$"]);
    assert_eq!(
        walk.column("series", "benchmark"),
        ["app/other-name/a", "app/suite/a"]
    );
    assert_eq!(
        (walk.trend("suite/a"), walk.list("failures").len()),
        (vec![100, 110], 0)
    );
}

#[test]
fn features_make_a_testbed_of_their_own() {
    let repository = Repository::new();
    repository.write("Cargo.toml", &format!("{MANIFEST}[features]\nfast = []\n"));
    repository
        .library(r#"if cfg!(feature = "fast") { 5e3 } else { 10e3 }"#, "10e3")
        .commit("Start");
    repository.walk(&["--filter=/a$"]);
    let both = repository
        .walk(&["--filter=/a$", "--features=fast"])
        .list("series");
    assert_eq!(
        [
            &both[0]["points"][0]["value"],
            &both[1]["points"][0]["value"]
        ],
        [10e3, 5e3]
    );
    assert!(
        both[1]["testbed"]
            .as_str()
            .unwrap()
            .ends_with("features[fast]")
    );
}

#[test]
fn a_submodule_matches_each_commit() {
    let repository = Repository::new();
    let in_submodule = |arguments: &[&str]| repository.git(&[&["-C", "dep"], arguments].concat());
    in_submodule(&["init", "--quiet"]);
    for cost in ["10e3", "17e3"] {
        repository.dependency(cost);
        in_submodule(&["add", "--all"]);
        in_submodule(&["commit", "--quiet", "--message", cost]);
        repository.commit(cost);
    }
    assert!(
        repository
            .git(&["ls-tree", "HEAD", "dep"])
            .starts_with("160000")
    );
    assert_eq!(repository.walk(&[]).trend("d"), [100, 170]);
}

#[test]
fn a_workspace_in_a_subfolder_is_found() {
    let repository = Repository::new();
    fs::rename(repository.folder.join(".git"), repository.beside(".git")).unwrap();
    repository.commit("Start");
    repository.library("12e3", "10e3").commit("Slow a down");
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(
        repository
            .walk(&["--cache-dir", cache.path().to_str().unwrap()])
            .trend("a"),
        [100, 120]
    );
}

/// It runs under `cargo test`, so it inherits what a child of `cargo xtask` does.
#[test]
fn each_commit_gets_its_own_cargo_config_and_none_of_ours() {
    let repository = Repository::new();
    let cost = r#"assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "app"); std::env::var("COST").unwrap().parse().unwrap()"#;
    repository
        .library(cost, "10e3")
        .write(".cargo/config.toml", "[env]\nCOST = '10e3'")
        .commit("Start");
    repository
        .write(".cargo/config.toml", "[env]\nCOST = '16e3'")
        .commit("Raise the cost");
    let mut command = repository.command(&["--format=json"]);
    let walk = Outcome::of(command.env("COST", "16e3").env("DIVAN_SAMPLE_COUNT", "1")).expect(0);
    assert_eq!(walk.trend("a"), [100, 160]);
}

#[test]
fn functions_are_aligned_and_the_users_own_flags_stay() {
    let repository = Repository::new();
    let aligned = "[a, b, dep::d].iter().all(|&function| function as usize % 64 == 0)";
    repository.library(
        "if cfg!(ours) { 2e3 } else { 1e3 }",
        &format!("if {aligned} {{ 2e3 }} else {{ 1e3 }}"),
    );
    repository
        .write(
            ".cargo/config.toml",
            "[target.'cfg(unix)']\nrustflags = ['--cfg', 'ours']",
        )
        .commit("Start");
    let walk = repository.walk(&[]);
    assert_eq!(
        ["a", "b"].map(|name| walk.item("series", name, "time")["points"][0]["value"].clone()),
        [2e3; 2]
    );

    let walk = repository
        .write("benchtrail.toml", "align-functions = false")
        .walk(&[]);
    assert!(walk.column("testbeds", "name")[1].ends_with("flags[unaligned]"));
}

/// As `cc` does.
#[test]
fn a_build_script_that_watches_only_variables_is_rerun_when_its_input_changes() {
    let repository = Repository::new();
    let script = r#"fn main() {
        println!("cargo:rerun-if-env-changed=CC");
        std::fs::copy("src/kernel.c", std::env::var("OUT_DIR").unwrap() + "/kernel").unwrap();
    }"#;
    repository
        .write("dep/build.rs", script)
        .dependency(r#"include!(concat!(env!("OUT_DIR"), "/kernel"))"#);
    repository.write(
        "unrelated/Cargo.toml",
        "package = { name = 'unrelated', build = 'b.rs' }",
    );
    for cost in ["1e3", "2e3", "4e3", "8e3"] {
        repository.write("dep/src/kernel.c", cost).commit(cost);
    }
    assert_eq!(
        repository.walk(&["--filter=/d$"]).trend("d"),
        [100, 200, 400, 800]
    );
}

#[test]
fn what_a_macro_reads_and_an_edited_vendored_crate_are_built_again() {
    let repository = Repository::new();
    let expand = r#"#[proc_macro] pub fn cost(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        std::fs::read_to_string("cost").unwrap().parse().unwrap()
    }"#;
    repository
        .write(
            "Cargo.toml",
            &MANIFEST.replace("dep.path", "reads.path = 'reads'\nkept = '1'\ndep.path"),
        )
        .write(
            "reads/Cargo.toml",
            "package = { name = 'reads', edition = '2021' }\nlib.proc-macro = true",
        )
        .write("reads/src/lib.rs", expand)
        .write(
            "vendor/kept/Cargo.toml",
            "package = { name = 'kept', version = '1.0.0' }",
        )
        .write("vendor/kept/.cargo-checksum.json", r#"{"files": {}}"#)
        .write(
            ".cargo/config.toml",
            "source = { crates-io.replace-with = 'here', here.directory = 'vendor' }",
        )
        .library("reads::cost!()", "kept::COST");
    for (read, kept) in [
        ("1e3", "1e3"),
        ("1e3", "2e3"),
        ("2e3", "2e3"),
        ("4e3", "2e3"),
    ] {
        repository
            .write("cost", read)
            .write(
                "vendor/kept/src/lib.rs",
                &format!("pub const COST: f64 = {kept};"),
            )
            .commit("Edit");
    }
    let walk = repository.walk(&["--all", "--filter=/[ab]$"]);
    assert_eq!(
        [walk.trend("a"), walk.trend("b")],
        [[100, 100, 200, 400], [100, 200, 200, 200]]
    );
}

#[test]
fn links_are_followed_for_sources_and_for_data() {
    let repository = Repository::new();
    let link = |target: &str, path: &str| {
        Outcome::of(repository.program("ln").args(["-sf", target, path])).expect(0)
    };
    repository.library(
        r#"include!("cost.rs")"#,
        r#"std::fs::read_to_string("benches/input").unwrap().parse().unwrap()"#,
    );
    repository
        .write("src/slow.rs", "5e3")
        .write("src/fast.rs", "1e3")
        .write("docs/page.md", "1e3");
    link("../docs/page.md", "benches/input");
    for version in ["slow.rs", "fast.rs", "slow.rs", "fast.rs"] {
        link(version, "src/cost.rs");
        repository.commit(version);
    }
    repository.write("docs/page.md", "3e3").commit("Explain");
    let walk = repository.walk(&["--all"]);
    assert_eq!(
        [walk.trend("a"), walk.trend("b")],
        [[100, 20, 100, 20, 20], [100, 100, 100, 100, 300]]
    );
}

#[test]
fn an_ignored_input_is_named_and_can_be_linked_in() {
    let repository = Repository::new();
    let count = r#"std::fs::read_dir("corpus/").map_or(1.0, |files| 1e3 * files.count() as f64)"#;
    repository
        .library(count, "1.0")
        .write(".gitignore", "corpus/")
        .write("corpus/a", "")
        .write("corpus/b", "")
        .commit("Start");
    repository
        .walk(&[])
        .says(r#"put `inputs = ["corpus"]` in benchtrail.toml"#);
    let walk = repository
        .write("benchtrail.toml", "inputs = ['corpus/']")
        .walk(&[]);
    assert_eq!(
        walk.list("series").last().unwrap()["testbed"],
        walk.list("testbeds")[1]["name"]
    );
    assert!(
        walk.list("series")
            .iter()
            .any(|series| series["points"][0]["value"] == 2e3)
            && !walk.stderr.contains("warning")
    );
    repository.gate(&[], 0);
    assert_eq!(
        fs::read_dir(repository.folder.join("corpus"))
            .unwrap()
            .count(),
        2
    );
}

#[test]
fn the_repositorys_own_filters_apply() {
    let repository = Repository::new();
    repository
        .write(".gitattributes", "dep/src/lib.rs filter=triple")
        .commit("Start");
    repository.git(&["config", "filter.triple.smudge", "sed s/10e3/30e3/"]);
    assert_eq!(
        repository.walk(&[]).item("series", "d", "time")["points"][0]["value"],
        30e3
    );
}

#[test]
fn a_workspace_that_moved_keeps_its_past() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .library("12e3", "10e3")
        .write("rust/.gitignore", "")
        .git(&["mv", "Cargo.toml", "src", "benches", "dep", "rust"]);
    repository.commit("Move");
    assert_eq!(
        repository
            .walk(&["--manifest-path=rust/Cargo.toml"])
            .trend("a"),
        [100, 120]
    );
}

#[test]
fn a_feature_that_a_sibling_turns_on_is_on_as_in_cargo_bench() {
    let repository = Repository::new();
    let workspace =
        "[features]\ndear = []\n[workspace]\ndefault-members = ['.', 'tool']\nmembers = ['tool']";
    let tool = |features| {
        format!(
            "[package]\nname = 'tool'\nedition = '2021'\n[dependencies]\napp = {{ path = '..', features = [{features}] }}"
        )
    };
    repository
        .write(
            "Cargo.toml",
            &crate::repository::MANIFEST.replace("[workspace]", workspace),
        )
        .library(
            r#"if cfg!(feature = "dear") { 50e3 } else { 10e3 }"#,
            "10e3",
        )
        .write("tool/Cargo.toml", &tool(""))
        .write("tool/src/main.rs", "fn main() {}")
        .commit("Start");
    let gate = repository
        .write("tool/Cargo.toml", &tool("'dear'"))
        .gate(&["--filter=/a$"], 1);
    assert_eq!(gate.verdicts(), ["a regressed 500"]);
}
