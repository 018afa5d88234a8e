//! The action's own shell steps, run as GitHub's runner would run them.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use yaml_rust2::{Yaml, YamlLoader};

use crate::github::GitHub;
use crate::outcome::Outcome;
use crate::repository::Repository;

const ACTION: &str = include_str!("../../../.github/actions/benchtrail/action.yml");

fn steps() -> Vec<Yaml> {
    let action = YamlLoader::load_from_str(ACTION).unwrap();
    action[0]["runs"]["steps"].as_vec().unwrap().clone()
}

pub(crate) fn step(runner: &Repository, id: &str) -> Command {
    let step = steps()
        .into_iter()
        .find(|step| step["id"].as_str() == Some(id))
        .unwrap();
    let ours = Path::new(env!("CARGO_BIN_EXE_cargo-benchtrail"))
        .parent()
        .unwrap();
    let mut bash = runner.program("bash");
    bash.args([
        "--noprofile",
        "--norc",
        "-eo",
        "pipefail",
        "-c",
        step["run"].as_str().unwrap(),
    ])
    .env(
        "PATH",
        format!("{}:{}", ours.display(), env::var("PATH").unwrap()),
    )
    .env("GITHUB_ACTIONS", "true")
    .env(
        "GITHUB_ACTION_PATH",
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../.github/actions/benchtrail"),
    )
    .env("GITHUB_WORKSPACE", &runner.folder)
    .env("RUNNER_TEMP", runner.beside("temp"))
    .envs(
        [
            "GITHUB_OUTPUT",
            "GITHUB_ENV",
            "GITHUB_PATH",
            "GITHUB_STEP_SUMMARY",
        ]
        .map(|name| (name, runner.beside(name))),
    );
    bash
}

#[test]
fn no_expression_is_part_of_a_script() {
    let scripts: Vec<_> = steps()
        .iter()
        .filter_map(|step| step["run"].as_str().map(String::from))
        .collect();
    assert!(scripts.len() >= 7 && scripts.iter().all(|script| !script.contains("${{")));
}

#[test]
fn git_gets_the_token_from_no_file_and_in_no_step_that_builds() {
    let (repository, mut asked) = (Repository::new(), Vec::new());
    let mut prepare = step(&repository, "prepare");
    prepare
        .env("COMMAND", "history")
        .env("GITHUB_SERVER_URL", "https://forge.example");
    Outcome::of(&mut prepare).expect(0);
    let outputs = fs::read_to_string(repository.beside("GITHUB_OUTPUT")).unwrap();
    let config = outputs
        .lines()
        .find_map(|line| line.strip_prefix("git-config="))
        .unwrap();
    let ask = "printf 'protocol=https\\nhost=forge.example\\n' | git credential fill";
    let variables = [("GIT_CONFIG_PARAMETERS", config), ("GIT_TOKEN", "a b")];
    Outcome::of(repository.program("sh").args(["-c", ask]).envs(variables)).says("password=a b\n");
    for step in steps()
        .iter()
        .filter(|step| !step["env"]["GIT_TOKEN"].is_badvalue())
    {
        let given = step["env"]["GIT_CONFIG_PARAMETERS"].as_str();
        assert_eq!(given, Some("${{ steps.prepare.outputs.git-config }}"));
        asked.push(step["id"].as_str().unwrap().to_owned());
    }
    assert_eq!(
        asked,
        ["deepen", "take", "unsent", "merge", "render", "store"]
    );
}

#[test]
fn a_shallow_pull_request_is_gated_and_a_refused_comment_fails_nothing() {
    let repository = Repository::new();
    repository.commit("Start");
    repository
        .publish()
        .git(&["switch", "--quiet", "--create", "topic"]);
    repository
        .library("11e3", "10e3")
        .commit("Validate\n\nBenchtrail-Accept: 15% /a$");
    repository.write(".github/workflows/benchtrail-comment.yml", "");
    repository.library("11e3", "12e3").commit("Slow b down");
    let merge = repository.open_pull_request();
    let runner = repository.shallow_runner("runner", "refs/pull/1/merge");

    Outcome::of(step(&runner, "prepare").env("COMMAND", "compar"))
        .expect(2)
        .says("::error::");
    Outcome::of(step(&runner, "prepare").env("COMMAND", "compare")).expect(0);
    Outcome::of(&mut step(&runner, "deepen")).expect(0);
    Outcome::of(&mut step(&runner, "newcomer")).says("::notice::This pull request gets no comment");
    let event = [
        ("GITHUB_EVENT_NAME", "pull_request"),
        ("GITHUB_SHA", &merge),
    ];
    let mut compare = step(&runner, "compare");
    compare.envs(event);
    Outcome::of(compare.env("ARGUMENTS", "--filter=/[ab]$|$(touch x) *\n\n--strict\n"))
        .expect(1)
        .says("Fail: 1 regressed, 1 accepted\n::error");
    let outputs = fs::read_to_string(runner.beside("GITHUB_OUTPUT")).unwrap();
    assert!(
        regex::Regex::new(
            "^machine=\\w{40}\njob=\\w{40}\ngit-config=.*\ndata=\nverdict=fail\nfailing=1\n$"
        )
        .unwrap()
        .is_match(&outputs),
        "{outputs}"
    );
    assert_eq!(runner.git(&["status", "--short"]), "");

    let github = GitHub::start();
    let comment =
        || Outcome::of(github.set_up(&mut step(&runner, "comment"), &runner, "abc")).expect(0);
    comment().says("Commented on #7");
    github.state.lock().unwrap().is_read_only = true;
    comment()
        .says("403")
        .says("::warning::The comment was not posted");
}

#[test]
fn a_backfill_merges_what_its_shards_finished() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#);
    ["10e3", "13e3", "13.1e3"]
        .iter()
        .for_each(|cost| _ = repository.library(cost, "1.0").commit("Work"));
    repository.publish();
    let (made, shards) = (
        repository.beside("temp/benchtrail/shard.db"),
        repository.beside("temp/benchtrail/shards"),
    );
    for number in ["1", "2", "3"] {
        let runner = repository.shallow_runner(number, "main");
        Outcome::of(&mut step(&runner, "deepen")).expect(0);
        Outcome::of(step(&runner, "take").env("COMMAND", "shard")).expect(0);
        Outcome::of(
            step(&runner, "shard").env("ARGUMENTS", format!("--shard={number}/3\n--all\n")),
        )
        .expect(0);
        Outcome::of(&mut step(&runner, "unsent")).expect(0);
        fs::remove_file(made.with_file_name("whole.db")).unwrap();
        fs::create_dir_all(shards.join(number)).unwrap();
        fs::rename(&made, shards.join(number).join("shard.db")).unwrap();
    }
    fs::write(shards.join("1/shard.db"), "SQLite format 3\0 and no more").unwrap();
    Outcome::of(&mut step(&repository, "merge"))
        .expect(0)
        .says("::warning::A shard is lost")
        .says("+30.");
    repository
        .shallow_runner("later", "main")
        .benchtrail(&["sync"])
        .expect(0)
        .says("Took 9 records");

    let again = repository.shallow_runner("again", "main");
    Outcome::of(step(&again, "take").env("COMMAND", "shard")).says("Took 9 records");
    Outcome::of(step(&again, "shard").env("ARGUMENTS", "--last=1\n--label=other")).expect(0);
    Outcome::of(&mut step(&again, "unsent")).expect(0);
    let import = ["import", made.to_str().unwrap(), "--db=../empty.db"];
    repository.benchtrail(&import).says("Added 1 record,");
}

#[test]
fn a_regression_on_main_is_stored_and_blocks_no_later_push() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.publish();
    let push = |name: &str| {
        repository.git(&["push", "--quiet", "origin", "main"]);
        let runner = repository.shallow_runner(name, "main");
        ["deepen", "take", "history", "store"]
            .map(|id| Outcome::of(&mut step(&runner, id)).expect(0))
    };
    push("first");
    repository.library("20e3", "1.0").commit("Slow a down");
    let [.., history, store] = push("second");
    history.says("Measuring 1 of 2 commits").says("+100.0%");
    store.says("gave 3");
    repository.library("20e3", "2.0").commit("Something else");
    let [.., history, _] = push("third");
    history.says("Measuring 1 of 3 commits");
    repository.gate(&["HEAD~1"], 0);
    assert!(
        repository
            .beside("temp/benchtrail/report/index.html")
            .exists()
    );
    repository.git(&["fetch", "--quiet", "origin"]);
    Outcome::of(&mut step(&repository, "deepen")).expect(0);
    let first = repository.git(&["rev-parse", "origin/benchtrail-data~2"]);
    assert!(
        fs::read_to_string(repository.beside("GITHUB_OUTPUT"))
            .unwrap()
            .ends_with(&format!("data={first}\n"))
    );
}

#[test]
fn a_queued_pull_request_answers_for_all_its_commits_and_none_ahead() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.publish().git(&[
        "switch",
        "--quiet",
        "--create",
        "gh-readonly-queue/main/pr-2",
    ]);
    let ahead = repository
        .library("20e3", "10e3")
        .commit("Another's change");
    repository.library("20e3", "13e3").commit("Slow b down");
    let head = repository.write("README.md", "Prose").commit("Explain");
    repository.git(&["push", "--quiet", "origin", "HEAD"]);
    let runner = repository.shallow_runner("runner", "gh-readonly-queue/main/pr-2");
    let event = serde_json::json!({ "merge_group": { "base_sha": ahead, "head_sha": head } });
    fs::write(runner.beside("event.json"), event.to_string()).unwrap();
    Outcome::of(&mut step(&runner, "deepen")).expect(0);
    let mut compare = runner.command(&["compare", "--format=json"]);
    compare
        .env("GITHUB_EVENT_NAME", "merge_group")
        .env("GITHUB_SHA", head)
        .env("GITHUB_EVENT_PATH", runner.beside("event.json"));
    let verdicts = Outcome::of(&mut compare).expect(1).verdicts();
    assert_eq!(
        verdicts,
        ["a unchanged 100", "b regressed 130", "d unchanged 100"]
    );
}

#[test]
fn valgrind_is_installed_only_on_a_runner_of_githubs() {
    let runner = Repository::new();
    let script = "printf '#!/bin/sh\\necho \"$@\" >> asked\\n' > apt-get; cp apt-get sudo; chmod +x *; ln -s \"$(command -v bash)\" .";
    Outcome::of(runner.program("sh").args(["-c", script])).expect(0);
    let on = |kind| {
        Outcome::of(
            step(&runner, "valgrind")
                .env("PATH", &runner.folder)
                .env("RUNNER_ENVIRONMENT", kind),
        )
        .expect(0)
    };
    let asked = runner.folder.join("asked");
    on("self-hosted").says("::warning::valgrind is not installed");
    assert!(!asked.exists());
    assert_eq!(on("github-hosted").stdout, "");
    assert!(fs::read_to_string(asked).unwrap().ends_with("valgrind\n"));
}
