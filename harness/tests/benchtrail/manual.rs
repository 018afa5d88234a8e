//! The manual is true: its tutorial runs, its messages exist, and its links lead somewhere.

use std::path::{Path, PathBuf};
use std::{env, fs};

use regex::Regex;
use walkdir::WalkDir;

use crate::outcome::Outcome;
use crate::repository::Repository;

fn top() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = WalkDir::new(top().join(folder)).into_iter();
    let all = all.map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension() == Some(extension.as_ref()))
        .collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let page = fs::read_to_string(top().join(page)).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    let fenced = fenced.map(|block| block.split_once('\n').unwrap());
    fenced
        .map(|(language, text)| (language.into(), text.into()))
        .collect()
}

/// Without what differs between machines: hashes, amounts, folders and the width of columns.
fn steady(line: &str) -> String {
    let varying = r"\b[0-9a-f]{7}\b|[×+−±]?\d[\d.,]*( [nµm]?s\b|%)?|[/…].*/words/target/";
    let is_exit_code = line.len() == 1;
    let line = match is_exit_code {
        true => line.into(),
        false => Regex::new(varying).unwrap().replace_all(line, "#"),
    };
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs a script in the folder, with `cargo benchtrail` installed.
fn shell(repository: &Repository, script: &str) -> Outcome {
    let ours = Path::new(env!("CARGO_BIN_EXE_cargo-benchtrail")).with_file_name("");
    let cargo_home =
        env::var("CARGO_HOME").map_or(env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let path = format!(
        "{}:{}/bin:{}",
        ours.display(),
        cargo_home.display(),
        env::var("PATH").unwrap()
    );
    let mut bash = repository.program("bash");
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "test");
        bash.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    Outcome::of(bash.env("PATH", path).args(["-c", script]))
}

#[test]
#[ignore = "needs valgrind"]
fn the_tutorial_prints_what_it_shows() {
    let (mut script, mut shown) = (
        "exec 2>&1; unset BENCHTRAIL_INSTRUCTIONS\n".to_owned(),
        Vec::new(),
    );
    for (language, text) in blocks("docs/tutorial.md") {
        if language == "sh" {
            script += &format!("set -e\n{text}set +e\n");
            continue;
        }
        for line in text.lines().filter(|line| !["", "…"].contains(line)) {
            match line.strip_prefix("$ ") {
                Some(command) => script += &format!("{command}\n"),
                None => shown.push(line.to_owned()),
            }
        }
    }
    let home = Repository::new().at(".");
    // Optimising divan's parser of options would take longer than all the rest.
    home.write(
        ".cargo/config.toml",
        "profile.bench.package.clap_builder.opt-level = 0",
    );
    let printed = shell(&home, &script).expect(0).stdout;
    let mut lines = printed.lines().map(steady);
    assert!(shown.len() > 10);
    for line in shown {
        let wanted = steady(&line);
        assert!(
            lines.any(|line| line == wanted),
            "`{line}` is missing from:\n{printed}"
        );
    }
}

#[test]
fn the_recipe_for_gitlab_gates_a_merge_request() {
    let repository = Repository::new();
    let base = repository.commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    let (_, recipe) = &blocks("docs/other-ci.md")[0];
    let job = &yaml_rust2::YamlLoader::load_from_str(recipe).unwrap()[0]["benchmarks"];
    let script = job["script"][0].as_str().unwrap();
    shell(
        &repository,
        &format!("CI_MERGE_REQUEST_DIFF_BASE_SHA={base}\n{script}"),
    )
    .expect(1);
    let report = job["artifacts"]["reports"]["junit"].as_str().unwrap();
    let report = fs::read_to_string(repository.folder.join(report)).unwrap();
    assert!(report.contains(r#"<failure message="regressed +30.0%">"#));
}

#[test]
#[ignore = "needs jq"]
fn the_loop_for_agents_keeps_a_gain_and_drops_a_loss() {
    let repository = Repository::new();
    repository.commit("Start");
    let (_, turn) = &blocks("docs/agents.md")[0];
    for cost in ["5e3", "7e3"] {
        shell(repository.library(cost, "10e3"), turn).expect(0);
        assert_eq!(repository.git(&["status", "--short"]), "");
        assert!(repository.git(&["show", "HEAD:src/lib.rs"]).contains("5e3"));
    }
}

#[test]
fn each_message_under_troubleshooting_is_in_the_code() {
    let sources = [
        files("harness/src", "rs"),
        files("harness/model/src", "rs"),
        files("harness/process/src", "rs"),
        files("reports/src", "rs"),
        files(".github/actions", "yml"),
        files(".github/actions", "sh"),
    ];
    let code: String = sources
        .concat()
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let code = Regex::new(r"\\\n\s*").unwrap().replace_all(&code, "");
    let page = fs::read_to_string(top().join("docs/troubleshooting.md")).unwrap();
    let messages: Vec<_> = page
        .lines()
        .filter_map(|line| line.strip_prefix("### "))
        .collect();
    assert!(messages.len() > 20);
    for words in messages.iter().flat_map(|message| message.split('…')) {
        assert!(code.contains(words.trim()), "no message has `{words}`");
    }
}

#[test]
fn each_link_has_its_page_and_its_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let others = ["README.md", "CONTRIBUTING.md"].map(|name| top().join(name));
    for page in files("docs", "md").iter().chain(&others) {
        for found in link.captures_iter(&fs::read_to_string(page).unwrap()) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            let has_heading = |name: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == name.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
