//! `[[command]]`. Its own time depends on a clock, so these tests read what it reports.

use crate::repository::Repository;

const PROGRAM: &str = r##"fn main() {
    let megabytes: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    std::hint::black_box(vec![1u8; megabytes << 20]);
    let cost = app::a() * if cfg!(feature = "double") { 2.0 } else { 1.0 };
    let line = format!(r#"{{"benchmark": "{}", "metric": "cost", "value": {cost}}}"#, std::env::args().nth(2).unwrap());
    std::fs::write(std::env::var("BENCHTRAIL_METRICS").unwrap(), line).unwrap();
}"##;

const CONFIG: &str = "max-time = '0.1s'
[[command]]
name = 'small'
build = 'cargo build'
run = 'target/debug/app 0 small'
[[command]]
name = 'large'
build = ['cargo', 'build', '--features=double']
run = ['target/debug/app', '100', 'command/large']
";

fn values(walk: &crate::outcome::Outcome, name: &str, metric: &str) -> Vec<f64> {
    let points = walk.item("series", name, metric)["points"]
        .as_array()
        .unwrap()
        .clone();
    points
        .iter()
        .map(|point| point["raw"].as_f64().unwrap())
        .collect()
}

#[test]
fn commands_are_built_apart_tracked_and_gated() {
    let repository = Repository::new();
    let manifest = format!("{}[features]\ndouble = []", crate::repository::MANIFEST);
    repository
        .write("Cargo.toml", &manifest)
        .write("src/main.rs", PROGRAM)
        .commit("Start");
    repository.library("13e3", "10e3").commit("Slow a down");
    repository.write("README.md", "Prose").commit("Explain");
    repository.walk(&["--filter=/a$"]);

    // Commits that are stored already get a command that is added later.
    let walk = repository
        .write("benchtrail.toml", CONFIG)
        .walk(&["-p", "command"]);
    assert_eq!(values(&walk, "small", "cost"), [10e3, 13e3, 13e3]);
    assert_eq!(values(&walk, "large", "cost"), [20e3, 26e3, 26e3]);
    assert!((100e6..120e6).contains(&values(&walk, "large", "peak memory")[0]));
    assert!(
        values(&walk, "small", "peak memory")[0] < 6e6,
        "benchtrail's own memory is counted"
    );
    assert!(values(&walk, "large", "CPU time")[0] > 0.0);
    repository
        .benchtrail(&["-p", "command"])
        .expect(0)
        .says("Nothing is missing");

    // An edited command shares no result with its former self.
    let edited = repository
        .write("benchtrail.toml", &CONFIG.replace("app 0", "app 50"))
        .walk(&["--bench=small"]);
    assert!(
        values(&edited, "small", "peak memory")
            .iter()
            .all(|&bytes| bytes > 50e6)
    );

    let rule = "[[rule]]\nbenchmarks = 'command/small$'\nmetric = 'cost'\nthreshold = '1%'";
    repository
        .write(
            "benchtrail.toml",
            &format!("threshold = '9000%'\n{CONFIG}{rule}"),
        )
        .library("26e3", "10e3");
    assert!(
        repository
            .gate(&["HEAD", "--bench=small"], 1)
            .verdicts()
            .contains(&"small cost regressed 200".to_owned())
    );
}

#[test]
fn a_command_sees_only_its_own_commit_and_all_of_it() {
    let repository = Repository::new();
    let config = "max-time = '0.1s'\n[[command]]\nname = 'x'\nbuild = 'cargo build'\nrun = 'target/debug/app 0 x'";
    let before = repository.write("benchtrail.toml", config).commit("Start");
    repository
        .write("src/main.rs", PROGRAM)
        .commit("Add the program");
    repository
        .write(".ci/helper", "")
        .commit("Add what a script may call");
    repository
        .write("examples/one.rs", "fn main() {}")
        .commit("Add an example");
    let walk = repository.idle(2).walk(&["-p", "command"]);
    assert_eq!(walk.column("failures", "commit"), [before]);
    let points = walk.item("series", "x", "time")["points"]
        .as_array()
        .unwrap()
        .clone();
    assert_eq!(
        points
            .iter()
            .map(|point| point["carried"] == true)
            .collect::<Vec<_>>(),
        [false, false, false, true]
    );
}

#[test]
fn a_command_that_fails_is_a_row_and_a_wrong_one_is_refused() {
    let repository = Repository::new();
    repository.commit("Start");
    let walk = |keys: &str| {
        repository
            .write("benchtrail.toml", &format!("[[command]]\n{keys}"))
            .benchtrail(&["-p", "command"])
    };
    walk("name = 'x'\nrun = 'echo no cheese >&2; exit 7'")
        .expect(3)
        .says("exit status: 7")
        .says("no cheese");
    walk("name = 'x'\nrun = ['./missing']")
        .expect(3)
        .says("cannot start ./missing");
    walk("name = 'x'\nbuild = 'false'\nrun = 'true'")
        .expect(3)
        .says("command/x at")
        .says("the build step ended");
    walk("name = 'x'\nrun = './missing | cat'")
        .expect(3)
        .says("exit status: 127");
    walk("name = 'x'\nprepare = 'false'\nrun = 'true'")
        .expect(3)
        .says("its `prepare` ended");
    walk("name = 'x'\nprepare = 'rm -f out'\nrun = 'mkfifo out'").expect(0);
    walk("name = 'a/b'\nrun = 'true'")
        .expect(2)
        .says("a name without `/`");
    walk("name = 'x'\nrun = []").expect(2).says("an empty step");
    walk("name = 'x'\nrun = 5")
        .expect(2)
        .says("a line for the shell");
}

#[test]
fn a_command_that_runs_cargo_never_compiles_while_it_is_timed() {
    for build in ["", "build = 'cargo build'"] {
        let repository = Repository::new();
        let run = "run = 'cargo run -- 0 x 2>> \"$MACHINE/cargo.log\"'";
        let config = format!("max-time = '1ns'\n[[command]]\nname = 'x'\n{build}\n{run}");
        repository
            .write("benchtrail.toml", &config)
            .write("src/main.rs", PROGRAM)
            .commit("Start");
        repository.library("13e3", "10e3").commit("Slow a down");
        assert_eq!(
            values(&repository.walk(&["-p", "command"]), "x", "cost"),
            [10e3, 13e3]
        );
        // With no build step, one untimed run builds each commit.
        let log = std::fs::read_to_string(repository.beside("cargo.log")).unwrap();
        assert_eq!(
            log.matches("Compiling app").count(),
            if build.is_empty() { 2 } else { 0 },
            "{log}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_command_may_print_much_and_end_with_its_own_code() {
    let repository = Repository::new();
    let config = "[[command]]\nname = 'loud'\nrun = 'head -c 100000000 /dev/zero; exit 1'\nexit-code = 1\n\
        [[command]]\nname = 'wrong'\nrun = 'true'\nexit-code = 1";
    repository.write("benchtrail.toml", config).commit("Start");
    let walk = repository.walk(&["--package=command"]);
    assert_eq!(walk.trend("loud"), [100]);
    assert_eq!(walk.column("failures", "benchmark"), ["command/wrong"]);
    walk.says("the command ended with 0, and its `exit-code` is 1");
}
