//! Help, the config file, and wrong usage.

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn completions_name_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        Repository::new()
            .benchtrail(&["completions", shell])
            .expect(0)
            .says("benches-from");
    }
}

#[test]
fn colour_obeys_no_color() {
    let repository = Repository::new();
    let help = |variables: &[(&str, &str)]| {
        Outcome::of(
            repository
                .command(&["--help"])
                .env_remove("NO_COLOR")
                .envs(variables.iter().copied()),
        )
        .stdout
    };
    assert!(help(&[("CLICOLOR_FORCE", "1")]).contains('\x1b'));
    assert!(!help(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\x1b'));
}

#[test]
fn a_mistake_is_named_before_anything_is_built() {
    let repository = Repository::new();
    repository.benchtrail(&[]).expect(2).says("no commits yet");
    repository.commit("Start");
    for (argument, cause) in [
        ("--package=ap", "no package `ap`; it has: app, dep"),
        ("--bench=sweet", "no bench target `sweet`"),
        ("--features=x", "the feature `x`"),
        ("--filter=(", "unclosed group"),
        ("--max-time=0", "not a time above zero"),
        ("--profile=fast", "profile `fast` is not defined"),
        ("--variant=x", "no variant `x`"),
        ("--shard=5/4", "I from 1 to N"),
        ("--cache-limit=20", "not a size"),
        ("--db=Cargo.toml", "not a database"),
    ] {
        repository.benchtrail(&[argument]).expect(2).says(cause);
    }
    for (config, cause) in [
        ("pakages = []", "unknown field `pakages`"),
        ("timeout = 'soon'", "`soon` is not a time"),
    ] {
        repository
            .write("benchtrail.toml", config)
            .benchtrail(&[])
            .expect(2)
            .says(cause)
            .says("line 1");
    }
    assert_eq!(repository.take_runs().len(), 0);
}

#[test]
fn todays_config_applies_to_older_commits_and_an_option_replaces_its_key() {
    let repository = Repository::new();
    repository
        .library(r#"std::env::var("COST").unwrap().parse().unwrap()"#, "10e3")
        .commit("Start");
    repository.write(
        "benchtrail.toml",
        "\u{feff}filter = '/a$'\r\n\r\n[env]\r\nCOST = '7e3'\r\n",
    );
    let walk = repository.walk(&[]);
    assert_eq!(walk.column("series", "benchmark"), ["app/suite/a"]);
    assert_eq!(walk.item("series", "a", "time")["points"][0]["value"], 7e3);
    assert_eq!(
        repository
            .walk(&["--filter=/b$"])
            .column("series", "benchmark"),
        ["app/suite/b"]
    );
}

#[test]
fn the_json_of_run_and_bisect() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository
        .idle(1)
        .library("13e3", "1.0")
        .commit("Slow a down");
    let shown = [
        repository.walk(&["--all"]),
        repository.bisect(&["HEAD~1", "HEAD"]),
    ]
    .map(|run| run.steady())
    .concat();
    insta::assert_snapshot!(shown);
}
