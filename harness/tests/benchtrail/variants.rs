//! `[[variant]]`, custom profiles, required features and toolchain files.

use crate::outcome::Outcome;
use crate::repository::{MANIFEST, Repository};

const CONFIG: &str = "filter = '/a$'
[[variant]]
name = 'plain'
[[variant]]
name = 'tuned'
default-features = false
rustflags = ['--cfg tuned']
env = { COST = '500' }
";

#[test]
fn each_variant_is_a_series_of_its_own_and_is_gated() {
    let repository = Repository::new();
    let cost = |tuned| {
        let extra = r#"std::env::var("COST").map_or(0.0, |cost| cost.parse().unwrap())"#;
        format!(
            r#"{extra} + if cfg!(tuned) && !cfg!(feature = "usual") {{ {tuned} }} else {{ 10e3 }}"#
        )
    };
    repository.write(
        "Cargo.toml",
        &format!("{MANIFEST}[features]\ndefault = ['usual']\nusual = []"),
    );
    repository
        .write("benchtrail.toml", CONFIG)
        .library(&cost("4500.0"), "1.0")
        .commit("Start");
    repository
        .library(&cost("7000.0"), "1.0")
        .commit("Slow the tuned code down");

    let newest = |series: &serde_json::Value| series["points"][1]["raw"].as_f64().unwrap();
    assert_eq!(
        repository
            .walk(&[])
            .list("series")
            .iter()
            .map(newest)
            .collect::<Vec<_>>(),
        [10e3, 7.5e3]
    );
    let gate = repository.gate(&["HEAD~1"], 1);
    assert_eq!(gate.column("benchmarks", "variant"), ["tuned", "plain"]);
    assert_eq!(
        gate.column("benchmarks", "verdict"),
        ["regressed", "unchanged"]
    );
    repository
        .gate(&["HEAD~1", "--variant=plain"], 0)
        .says("--variant=plain");
    repository.write(
        "benchtrail.toml",
        &format!("{CONFIG}[[variant]]\nname = 'again'"),
    );
    repository
        .benchtrail(&[])
        .expect(2)
        .says("`again` builds and runs as an earlier one");
}

#[test]
fn a_custom_profile_and_required_features_apply() {
    let repository = Repository::new();
    let more = "required-features = ['extra']\n[features]\nextra = []\n[profile.checked]\ninherits = 'dev'";
    let cost = r#"if cfg!(all(debug_assertions, feature = "extra")) { 7e3 } else { 1e3 }"#;
    repository
        .write("Cargo.toml", &format!("{MANIFEST}{more}"))
        .library(cost, "1.0")
        .commit("Start");
    assert_eq!(
        repository
            .walk(&["--profile=checked"])
            .item("series", "a", "time")["points"][0]["value"],
        7e3
    );
}

#[test]
fn a_missing_toolchain_fails_only_its_own_commit() {
    let repository = Repository::new();
    let pinned = repository
        .write("rust-toolchain.toml", "[toolchain]\nchannel = '1.41.0'")
        .commit("Pin");
    repository.git(&["rm", "--quiet", "rust-toolchain.toml"]);
    repository.commit("Unpin");
    let mut walk = repository.command(&["--format=json"]);
    // As under `cargo xtask`, where rustup has pinned today's toolchain.
    walk.env("PATH", std::env::var("PATH").unwrap())
        .env("RUSTUP_AUTO_INSTALL", "0")
        .env("RUSTUP_TOOLCHAIN_SOURCE", "default");
    let walk = Outcome::of(&mut walk).expect(0).says("1.41.0");
    assert_eq!(walk.column("failures", "commit"), [pinned]);
    assert!(
        walk.list("testbeds")[0]["rustc"][0]
            .as_str()
            .unwrap()
            .starts_with("rustc 1.")
    );
}
