//! Publishing the report, against a mock of Pages.

use std::fs;

use serde_json::json;

use crate::action::step;
use crate::github::{Fault, GitHub};
use crate::outcome::Outcome;
use crate::repository::Repository;

fn turn_on(github: &GitHub, build_type: &str, is_public: bool) {
    let address = format!("{}/site/", github.url);
    let settings = json!({ "html_url": address, "build_type": build_type, "public": is_public });
    github.state.lock().unwrap().pages = Some(settings);
}

#[test]
fn a_backfill_is_published_although_the_branch_has_not_moved() {
    let (repository, github) = (Repository::new(), GitHub::start());
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.idle(1).publish();
    turn_on(&github, "workflow", true);
    for (artifact, commits) in [("1", "--last=1"), ("2", "--all")] {
        repository.walk(&[commits]);
        repository.benchtrail(&["sync"]).expect(0);
        let pushed = repository.at("origin.git").git(&["rev-list", "--all"]);
        github.state.lock().unwrap().pushed_commits = pushed.lines().map(String::from).collect();

        let runner = repository.shallow_runner(artifact, "main");
        _ = ["deepen", "render"].map(|id| Outcome::of(&mut step(&runner, id)).expect(0));
        let read = |name| fs::read_to_string(runner.beside(name)).unwrap();
        let outputs = read("GITHUB_OUTPUT");
        let commit = outputs.rsplit_once("commit=").unwrap().1.trim();
        let mut publish = step(&runner, "publish");
        publish.env("ARTIFACT", artifact).env("COMMIT", commit);
        Outcome::of(github.set_up(&mut publish, &runner, "")).expect(0);
        assert!(read("GITHUB_OUTPUT").ends_with(&format!("page-url={}/site/\n", github.url)));
        let mut state = github.state.lock().unwrap();
        assert_eq!(state.deployments.last().unwrap().1.to_string(), artifact);
        state.site = Some(read("temp/benchtrail/report/index.html"));
    }
}

#[test]
fn another_site_and_a_private_repository_each_need_a_word() {
    let (repository, github) = (Repository::new(), GitHub::start());
    let state = || github.state.lock().unwrap();
    state().pushed_commits = vec!["abc".to_owned()];
    let publish = |options: &[&str], code| {
        let mut command = repository.command(&["publish", "--artifact=1", "--commit=abc"]);
        let outcome = Outcome::of(github.set_up(command.args(options), &repository, ""));
        assert_eq!(
            state().deployments.drain(..).count(),
            usize::from(code == 0),
            "{outcome:?}"
        );
        outcome.expect(code)
    };
    publish(&[], 2).says("Pages is off");
    turn_on(&github, "legacy", true);
    publish(&[], 2).says("is built from a branch");
    turn_on(&github, "workflow", true);
    state().job_states = vec!["in_progress", "failure"];
    publish(&[], 0);
    state().faults = [Fault::new("GET", 500), Fault::new("POST", 502)].into();
    publish(&[], 0);
    state().job_states.push("success");
    publish(&[], 2).says("has no front page");
    state().site = Some("<title>The book</title>".to_owned());
    publish(&[], 2).says("is not a report of benchtrail");
    publish(&["--replace"], 0);

    state().is_private = true;
    publish(&["--replace"], 2).says("the repository is private");
    publish(&["--replace", "--allow-public"], 0);
    turn_on(&github, "workflow", false);
    publish(&[], 2).says("can't be checked");
    publish(&["--replace"], 0);
    state().is_read_only = true;
    publish(&["--replace"], 3).says("pages: write");
}
