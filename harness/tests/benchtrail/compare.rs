//! `compare`: verdicts, exit codes and output.

use crate::outcome::Outcome;
use crate::repository::Repository;

fn started() -> Repository {
    let repository = Repository::new();
    repository.commit("Start");
    repository
}

#[test]
fn each_verdict_has_its_reasons_in_every_format() {
    let repository = started();
    repository
        .library("11e3", "5e3")
        .dependency("10.2e3")
        .commit("Trade a for b");
    let gate = repository.gate(&["HEAD~1", "HEAD"], 1);
    assert_eq!(
        gate.verdicts(),
        ["a regressed 110", "b improved 50", "d unchanged 102"]
    );

    let shown = |format| {
        repository
            .benchtrail(&[
                "compare",
                "HEAD~1..HEAD",
                "--filter=/[abd]$",
                "--format",
                format,
            ])
            .expect(1)
            .steady()
    };
    let shown = ["table", "markdown", "json", "junit"].map(shown).join("\n");
    insta::assert_snapshot!(shown);
}

#[test]
fn the_printed_command_reproduces_the_gate() {
    let repository = started();
    repository.library("10.3e3", "20e3").commit("Slow down");
    repository.gate(&["HEAD~1", "--filter=/a$"], 0);
    let gate = repository.gate(&["HEAD~1", "--threshold=2%", "--filter=/a$|it's"], 1);
    let command =
        gate.json()["reproduce"]
            .as_str()
            .unwrap()
            .replacen("cargo benchtrail", "\"$0\"", 1)
            + " --format=json";
    let again = Outcome::of(repository.program("sh").args([
        "-c",
        &command,
        env!("CARGO_BIN_EXE_cargo-benchtrail"),
    ]));
    assert_eq!(again.expect(1).verdicts(), ["a regressed 103"]);
}

#[test]
fn a_test_passes_unmeasured_and_a_data_file_is_measured() {
    let repository = Repository::new();
    let read = r#"std::fs::read_to_string("cost.txt").unwrap().parse().unwrap()"#;
    repository
        .library(read, "10e3")
        .write("cost.txt", "10e3")
        .commit("Start");
    let gate = repository
        .write("tests/a.rs", "")
        .gate(&[], 0)
        .says("reads none of the files that differ");
    assert_eq!(
        gate.verdicts(),
        ["a unchanged 100", "b unchanged 100", "d unchanged 100"]
    );
    assert!(gate.list("benchmarks").iter().all(|row| row["pairs"] == 0));
    assert_eq!(
        repository
            .write("cost.txt", "12e3")
            .gate(&["--filter=/a$"], 1)
            .verdicts(),
        ["a regressed 120"]
    );
}

#[test]
fn a_broken_head_or_nothing_measured_never_passes() {
    let repository = started();
    assert_eq!(
        repository
            .gate(&["--filter=typo"], 3)
            .says("no benchmark matches the filter")
            .json()["verdict"],
        "fail"
    );
    let gate = repository
        .library("missing()", "10e3")
        .gate(&[], 3)
        .says("cannot find function");
    assert_eq!(
        (
            gate.json()["verdict"].as_str(),
            gate.column("failures", "side")
        ),
        (Some("fail"), vec!["head".to_owned()])
    );
    repository
        .library("10e3", "10e3")
        .suite("")
        .gate(&[], 3)
        .says("removed");
    repository
        .write("Cargo.toml", "[")
        .gate(&[], 3)
        .says("Cargo.toml:1:2");
}

#[test]
fn no_name_or_subject_becomes_markup_or_a_workflow_command() {
    let name = "x|`@all` <img>##[error]%0A,:";
    let repository = Repository::new();
    repository
        .suite(&format!("({name:?}, app::a)"))
        .commit("::stop-commands::x ##[warning]");
    repository.library("20e3", "1.0");
    let [summary, outputs] = ["summary", "outputs"].map(|name| repository.beside(name));
    let mut command = repository.command(&["compare", "--format=github"]);
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", &summary)
        .env("GITHUB_OUTPUT", &outputs);
    let gate = Outcome::of(&mut command).expect(1);

    let lines = gate.stdout.lines().chain(gate.stderr.lines());
    let commands: Vec<_> = lines
        .filter(|line| line.trim_start().starts_with("::") || line.contains("##["))
        .collect();
    assert_eq!(commands.len(), 1, "{commands:?}");
    assert!(
        commands[0].starts_with(
            "::error file=src/lib.rs,line=1,title=regressed%3A app/suite/x|`@all` <img>##[error]%250A%2C%3A::Possible"
        ),
        "{commands:?}"
    );
    assert_eq!(
        std::fs::read_to_string(outputs).unwrap(),
        "verdict=fail\nfailing=1\n"
    );
    let summary = std::fs::read_to_string(summary).unwrap();
    let row = summary
        .lines()
        .find(|line| line.starts_with("| ❌"))
        .unwrap();
    assert!(
        row.matches('|').count() == 8 && !row.contains("<img>") && !row.contains("@all"),
        "{row}"
    );
}

#[test]
fn many_equal_builds_take_one_paragraph() {
    let repository = Repository::new();
    let suite: String = (0..20)
        .map(|number| format!(r#"("f{number}", app::a),"#))
        .collect();
    repository.suite(&suite).commit("Start");
    let gate = repository
        .write("tests/a.rs", "")
        .benchtrail(&["compare"])
        .expect(0);
    let gate = gate
        .says("Each of 20 benchmarks")
        .says("Pass: 20 unchanged");
    assert!(gate.stdout.lines().count() < 12, "{}", gate.stdout);
}

#[test]
fn a_new_budget_is_checked_though_the_builds_are_equal() {
    let repository = Repository::new();
    let budget = |most| format!("[[rule]]\nmax = '{most}'");
    repository
        .write("benchtrail.toml", &budget("20 us"))
        .commit("Start");
    let gate = repository.write("tests/a.rs", "").gate(&[], 0);
    assert!(gate.list("benchmarks").iter().all(|row| row["pairs"] == 0));
    repository
        .write("benchtrail.toml", &budget("5 us"))
        .gate(&[], 1)
        .says("breaks the budget");
}
