//! `init` and `doctor`.

use std::fs;

use crate::outcome::Outcome;
use crate::repository::Repository;

const GATE: &str = ".github/workflows/benchtrail-gate.yml";

const HASH: &str = "0123456789abcdef0123456789abcdef01234567";

#[test]
fn init_pins_any_source_to_a_commit() {
    let (repository, tool) = (Repository::new(), Repository::new());
    repository.commit("Start");
    let released = tool.commit("Release");
    tool.git(&["tag", "--message=Release", "v1"]);
    let stable = tool.commit("Fix");
    tool.git(&["branch", "stable"]);
    tool.git(&["branch", "v1"]);
    let newest = tool.commit("Go on");
    let (on_github, elsewhere) = (
        "https://github.com/maker/tool",
        "https://forge.invalid/tool",
    );
    for url in [on_github, elsewhere] {
        let key = format!("url.{}.insteadOf", tool.folder.display());
        repository.git(&["config", "--add", &key, url]);
    }
    let init = |source: &str| repository.benchtrail(&["init", "--source", source]);
    let read = |path| fs::read_to_string(repository.folder.join(path)).unwrap();

    init(&format!("{elsewhere}#{released:.8}"))
        .expect(2)
        .says("a whole commit hash");
    init(&format!("{elsewhere}/missing"))
        .expect(2)
        .says("cannot pin");
    let refused = init("https://me:hunter2@forge.invalid/tool").expect(2);
    assert!(
        !refused
            .says("would be committed")
            .stderr
            .contains("hunter2")
    );
    assert!(!repository.folder.join(GATE).exists());

    for (name, commit) in [("#v1", &released), ("#stable", &stable), ("", &newest)] {
        init(&format!("{on_github}{name}")).expect(0).says(commit);
        assert!(read(GATE).contains(&format!("maker/tool/.github/actions/benchtrail@{commit}\n")));
        assert_eq!(init(&format!("{elsewhere}{name}")).expect(0).stderr, "");
        assert!(read(GATE).contains(&format!("REF: \"{commit}\"")));
    }

    // A new workflow is pinned although the one that it takes its source from is not.
    repository
        .write(GATE, &read(GATE).replace(&newest, "HEAD"))
        .benchtrail(&["init", "--comment"])
        .expect(0)
        .says("benchtrail-gate.yml runs whatever code its source has");
    assert!(read(".github/workflows/benchtrail-comment.yml").contains(&newest));
}

#[test]
fn init_writes_one_short_workflow_and_takes_its_source_later() {
    let repository = Repository::new();
    repository.commit("Start");
    let read = |path| fs::read_to_string(repository.folder.join(path)).unwrap();
    let bare = repository.benchtrail(&["init"]).expect(0);
    let has_address = !env!("CARGO_PKG_REPOSITORY").is_empty();
    assert_eq!(bare.stderr.contains("--source"), !has_address);
    assert_eq!(
        repository.git(&["status", "--short", "--untracked-files"]),
        format!("?? {GATE}")
    );
    assert!(read(GATE).lines().count() < 40 && read(GATE).contains("merge_group"));

    repository.write(GATE, &read(GATE).replace("60", "90"));
    let source = &format!("--source=https://github.com/maker/tool.git#{HASH}");
    repository
        .benchtrail(&["init", source])
        .expect(0)
        .says("Set the source in");
    let step = &format!(
        "persist-credentials: false\n      - uses: maker/tool/.github/actions/benchtrail@{HASH}\n"
    );
    assert!(read(GATE).contains(step) && read(GATE).contains("timeout-minutes: 90"));
    repository
        .benchtrail(&["init", "--comment"])
        .expect(0)
        .says("the pull request that adds it gets none");
    assert!(read(".github/workflows/benchtrail-comment.yml").contains("maker/tool/"));

    let edited = read(GATE).replace("- uses: maker", "- name: Bench\n        uses: maker");
    repository
        .write(GATE, &edited.replace("\".\"", "\"other\""))
        .benchtrail(&["init", &source.replace("0123", "3210")])
        .says("the source was not set in .github/workflows/benchtrail-gate.yml")
        .says("the gate is for another workspace")
        .says("See to the warnings");
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_of_init_pass_actionlint_with_either_kind_of_source() {
    let repository = Repository::new();
    for source in ["https://example.invalid/b", "https://github.com/a/b"] {
        repository
            .benchtrail(&[
                "init",
                "--comment",
                "--pages",
                "--backfill",
                "--source",
                &format!("{source}#{HASH}"),
            ])
            .expect(0);
        Outcome::of(&mut repository.program("actionlint")).expect(0);
    }
}

#[test]
fn init_fits_the_repository_and_overwrites_nothing() {
    let repository = Repository::new();
    repository.commit("Start");
    repository.git(&["branch", "--move", "trunk"]);
    repository.write(GATE, "mine").write(
        ".github/workflows/book.yml",
        "- uses: actions/deploy-pages@v5",
    );
    repository
        .benchtrail(&[
            "init",
            "--pages",
            "--backfill",
            "--config",
            &format!("--source=https://example.invalid/b#{HASH}"),
        ])
        .expect(0)
        .says("Kept  .github/workflows/benchtrail-gate.yml")
        .says("Wrote .github/workflows/benchtrail-backfill.yml")
        .says("book.yml seems to make a Pages site")
        .says("Wrote benchtrail.toml");
    let read = |path| fs::read_to_string(repository.folder.join(path)).unwrap();
    assert_eq!(read(GATE), "mine");
    assert!(read(".github/workflows/benchtrail-history.yml").contains("branches: [\"trunk\"]"));
    repository.gate(&[], 0);

    let examples = read("benchtrail.toml")
        .lines()
        .skip(1)
        .map(|line| line.strip_prefix("# ").unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n");
    repository
        .write("benchtrail.toml", &examples.replace("my-crate", "app"))
        .benchtrail(&["doctor", "--filter=/a$", "--max-time=1ns"])
        .expect(0)
        .says("has 4 rules")
        .says("the pattern `frame`");
}

#[test]
fn doctor_tells_a_quiet_machine_from_a_noisy_one() {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    let doctor = |noise| {
        Outcome::of(
            repository
                .command(&["doctor", "--max-time=1h"])
                .env("NOISE", noise),
        )
    };
    doctor("0").expect(0).says("0.25%").says("quiet enough");
    doctor("0.9").expect(0).says("will often be inconclusive");
    repository.suite(r#"("a", app::a), ("b", || panic!("out of cheese"))"#);
    doctor("0").expect(3).says("out of cheese");
}
