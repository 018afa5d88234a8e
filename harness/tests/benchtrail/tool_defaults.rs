//! What the user has chosen in rustup and in git.

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn a_rustup_override_is_kept_and_a_toolchain_that_rustup_pinned_is_dropped() {
    let repository = Repository::new();
    let mut rustup = repository.program("rustup");
    let active = Outcome::of(rustup.args(["show", "active-toolchain"])).expect(0);
    let installed = active.stdout.split_whitespace().next().unwrap();
    // This toolchain is missing, so the commit builds only where another outranks it.
    let pinned = repository
        .suite(r#"("a", app::a)"#)
        .write("rust-toolchain.toml", "[toolchain]\nchannel = '1.41.0'")
        .commit("Pin");
    repository.git(&["rm", "--quiet", "rust-toolchain.toml"]);
    repository.commit("Unpin");

    // With the variables that rustup sets on the way to `cargo benchtrail`.
    let failures = |source: &str| {
        let mut walk = repository.command(&["--format=json", "--retry"]);
        walk.env("PATH", std::env::var("PATH").unwrap())
            .env("RUSTUP_AUTO_INSTALL", "0")
            .env("RUSTUP_TOOLCHAIN", installed)
            .env("RUSTUP_TOOLCHAIN_SOURCE", source);
        Outcome::of(&mut walk)
            .expect(0)
            .column("failures", "commit")
    };
    assert_eq!(failures("toolchain-file"), [pinned]);
    assert_eq!(failures("path-override"), [""; 0]);
}

#[test]
fn a_default_of_sha_256_for_new_repositories_breaks_no_checkout() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "[init]\ndefaultObjectFormat = sha256\n").unwrap();
    let config = config.path().to_str().unwrap();
    for (name, value) in [
        ("GIT_DEFAULT_HASH", "sha256"),
        ("GIT_CONFIG_GLOBAL", config),
    ] {
        let repository = Repository::new();
        repository.suite(r#"("a", app::a)"#).commit("Start");
        let walk = Outcome::of(repository.command(&["--format=json"]).env(name, value));
        assert_eq!(walk.expect(0).trend("a"), [100], "{name}");
    }
}
