//! Credentials don't reach a commit's code, and private values are neither shown nor stored.

use std::fs;

use walkdir::WalkDir;

use crate::outcome::Outcome;
use crate::repository::Repository;

#[test]
fn builds_and_benchmarks_inherit_no_credential() {
    let withheld = [
        ("GITHUB_TOKEN", "x"),
        ("GITHUB_ENV", "x"),
        ("DEPLOY_KEY", "x"),
        ("PGPASSWORD", "x"),
        ("npm_config__authToken", "x"),
        ("DATABASE_URL", "postgres://app:hunter2@db/app"),
    ];
    let given = [
        ("HF_TOKEN", "x"),
        ("RAYON_NUM_THREADS", "2"),
        ("OPENSSL_DIR", "/opt/ssl"),
    ];
    let [unset, set] =
        [&withheld[..], &given].map(|all| Vec::from_iter(all.iter().map(|one| one.0)));
    let check = format!(
        "for name in {unset:?} {{ assert!(std::env::var(name).is_err(), \"{{name}}\") }}
        for name in {set:?} {{ assert!(std::env::var(name).is_ok(), \"{{name}}\") }}"
    );
    let repository = Repository::new();
    repository
        .write("build.rs", &format!("fn main() {{ {check} }}"))
        .write("benchtrail.toml", "pass-env = ['HF_TOKEN']")
        .library(&format!("{check} 1e4"), "1e4")
        .commit("Start");
    let mut walk = repository.command(&["--format=json"]);
    let walk = Outcome::of(walk.envs(withheld).envs(given)).expect(0);
    assert_eq!(walk.column("failures", "message"), [""; 0]);
    assert_eq!(walk.trend("a"), [100]);
}

#[test]
#[cfg(unix)]
fn a_program_that_a_commit_calls_sccache_gets_no_credential() {
    use std::os::unix::fs::PermissionsExt;

    let repository = Repository::new();
    let script = "#!/bin/sh\necho \"[$A_TOKEN]\" >> \"$MACHINE/seen\"\nexec \"$@\"";
    repository
        .write("sccache", script)
        .write(".cargo/config.toml", "build.rustc-wrapper = './sccache'");
    fs::set_permissions(
        repository.folder.join("sccache"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    repository.commit("Start");
    repository.write(".cargo/config.toml", "");
    let mut walk = repository.command(&[]);
    Outcome::of(walk.env_remove("RUSTC_WRAPPER").env("A_TOKEN", "hunter2")).expect(0);
    let seen = fs::read_to_string(repository.beside("seen")).unwrap();
    assert!(seen.contains("[]") && !seen.contains("hunter2"), "{seen}");
}

#[test]
fn what_a_failure_says_is_masked_wherever_it_goes() {
    let repository = Repository::new();
    let config = "pass-env = ['PASSED']\n[env]\nCONFIGURED = 'value-from-config'";
    repository.write("benchtrail.toml", config).commit("Start");
    // The padding puts the secret where the cause is cut short.
    let panics = r#"let [passed, own, usual, home] = ["PASSED", "CONFIGURED", "USUAL", "HOME"].map(|name| std::env::var(name).unwrap());
        panic!("{:290}{passed} {own} {usual} {home}/file {}", "", env!("CARGO_MANIFEST_DIR"))"#;
    let reports = r##"("a", app::a), ("b", || {
        fake::report("b", &format!(r#""facts": {{"key": "{}"}}"#, std::env::var("PASSED").unwrap()));
        app::b()
    })"##;
    repository
        .library(panics, "1e4")
        .suite(reports)
        .commit("Panic");
    let home = repository.beside("home of mine");
    let cargo_home = std::env::var_os("CARGO_HOME");
    let cargo_home = cargo_home.unwrap_or(std::env::home_dir().unwrap().join(".cargo").into());
    let run = |arguments: &[&str], code| {
        let mut command = repository.command(arguments);
        command
            .envs([
                ("PASSED", "top-secret-of-the-team"),
                ("USUAL", "value-from-shell"),
            ])
            .env("HOME", &home)
            .env("CARGO_HOME", &cargo_home)
            .env(
                "GITHUB_STEP_SUMMARY",
                repository.folder.join("target/summary"),
            );
        let done = Outcome::of(&mut command).expect(code);
        done.stdout + &done.stderr
    };
    repository.publish();
    let mut texts = vec![
        run(&["run", "--format=json", "--verbose"], 0),
        run(&["sync"], 0),
        run(
            &[
                "compare",
                "HEAD^",
                "--format=github",
                "--save-html=target/gate.html",
            ],
            1,
        ),
        repository.git(&["log", "--patch", "origin/benchtrail-data"]),
    ];
    assert!(texts[2].contains("  $PASSED $C"), "{}", texts[2]);
    for text in [&texts[0], &texts[3]] {
        assert!(
            text.contains("$PASSED $CONFIGURED $USUAL ~/file <cache>/"),
            "{text}"
        );
    }
    let files =
        ["target", ".benchtrail"].map(|folder| WalkDir::new(repository.folder.join(folder)));
    let files = files
        .into_iter()
        .flatten()
        .filter_map(|entry| fs::read(entry.unwrap().path()).ok());
    texts.extend(files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    assert!(texts.len() > 8);
    for text in &texts {
        for private in [
            "top-secret",
            "value-from",
            "home of mine",
            "cache/benchtrail",
        ] {
            assert!(!text.contains(private), "`{private}` is in:\n{text}");
        }
    }
}

#[test]
fn a_stored_testbed_with_the_values_of_its_variables_joins_the_one_with_their_digests() {
    let repository = Repository::new();
    repository
        .write("benchtrail.toml", "[env]\nURL = 'host one'")
        .commit("Start");
    repository.publish().walk(&[]);
    repository.benchtrail(&["sync"]).expect(0);
    // This makes the branch's record one that has the value, and no checksum.
    let (digest, checksum) = (r"URL=#[0-9a-f]{12}", r#","checksum":"\w+""#);
    let [digest, checksum] = [digest, checksum].map(|pattern| regex::Regex::new(pattern).unwrap());
    let editor = repository.runner("editor");
    editor.git(&["pull", "--quiet", "origin", "benchtrail-data"]);
    let files = WalkDir::new(editor.folder.join("v1")).min_depth(2);
    for file in files.into_iter().map(|entry| entry.unwrap().into_path()) {
        let text = fs::read_to_string(&file).unwrap();
        assert!(digest.is_match(&text), "{text}");
        let text = digest.replace(&text, "URL=host one");
        fs::write(file, &*checksum.replace(&text, "")).unwrap();
    }
    editor.git(&["checkout", "--quiet", "--orphan", "old"]);
    editor.commit("As it was stored");
    editor.git(&["push", "--quiet", "origin", "+HEAD:benchtrail-data"]);

    repository.benchtrail(&["sync", "--db=../old.db"]).expect(0);
    repository.library("20e3", "10e3").commit("Slow a down");
    let walk = repository
        .walk(&["--db=../old.db"])
        .says("Measuring 1 of 2");
    assert_eq!(walk.trend("a"), [100, 200]);
    let names = walk.column("testbeds", "name");
    assert!(names.len() == 1 && digest.is_match(&names[0]), "{names:?}");
    assert!(!walk.stdout.contains("host one"));

    // Nor does a new data branch get the value.
    repository.git(&["push", "--quiet", "origin", ":benchtrail-data"]);
    repository.benchtrail(&["sync", "--db=../old.db"]).expect(0);
    let pushed = repository.git(&["log", "--patch", "origin/benchtrail-data"]);
    assert!(digest.is_match(&pushed) && !pushed.contains("host one"));
}
