//! A series stays one line, whatever the machine does and however many runs measure it.

use std::fs;

use crate::tests::simulation::{Outcome, Project};

/// Returns the commits of three steps: +30% in `a`, −25% in `d`, and +8% in `b`.
fn three_steps(project: &Project) -> [String; 3] {
    project.commit("Start");
    let slower = project.set("a", 13e3).commit("Slow a down");
    let faster = project.idle(1).set("d", 7.5e3).commit("Speed d up");
    [
        slower,
        faster,
        project.set("b", 10.8e3).commit("Slow b down"),
    ]
}

#[track_caller]
fn assert_three_steps(walk: &Outcome, [slower, faster, newest]: [String; 3]) {
    assert_eq!(walk.trend("a"), [100, 130, 130, 130, 130]);
    assert_eq!(walk.trend("d"), [100, 100, 100, 75, 75]);
    assert_eq!(walk.trend("b"), [100, 100, 100, 100, 108]);
    let changes = ["a", "d", "b"].map(|name| walk.changes(name));
    assert_eq!(changes, [[(slower, 130)], [(faster, 75)], [(newest, 108)]]);
}

#[test]
fn a_machine_that_slows_down_half_way_changes_nothing() {
    let project = Project::new();
    let steps = three_steps(&project);
    let walk = project.slow_from(100).walk(&["--time-all"]);
    assert!((150..400).contains(&project.take_runs().len()));
    assert_three_steps(&walk, steps);
}

#[test]
fn separate_runs_at_different_speeds_join_into_one_line() {
    let project = Project::new();
    let steps = three_steps(&project);
    project.walk(&["HEAD~3"]);
    assert_three_steps(&project.slow_from(0).walk(&[]), steps);
}

/// The old code feels the neighbour, and the new code doesn't.
#[test]
fn a_neighbour_that_slows_only_the_old_code_makes_no_false_step() {
    let project = Project::new();
    project.script("a", |call| if call.earlier_runs > 45 { 26e3 } else { 20e3 });
    for time in [1.0, 2.0, 3.0, 4.0] {
        project.set("b", time).commit("Change something else");
    }
    let faster = project.set("a", 10e3).commit("Speed a up");
    let [(commit, percent)] = &project.walk(&["--filter=/a$", "--time-all"]).changes("a")[..]
    else {
        panic!("not one change")
    };
    assert!(
        *commit == faster && (38..=50).contains(percent),
        "{percent}"
    );
    assert!(project.take_runs().len() > 90);
}

#[test]
fn benchmarks_come_and_go_without_breaking_the_line() {
    let project = Project::new();
    project.suite(&[("old", "a"), ("d", "d")]).commit("Start");
    project.set("a", 12e3).commit("Slow a down");
    project
        .suite(&[("new", "b"), ("d", "d")])
        .set("d", 5e3)
        .commit("Swap a benchmark");
    project.set("b", 15e3).commit("Slow b down");
    let walk = project.walk(&[]);
    assert_eq!(
        [walk.trend("old"), walk.trend("new")],
        [[100, 120], [100, 150]]
    );
    assert_eq!(walk.trend("d"), [100, 100, 50, 50]);
}

#[test]
fn a_renamed_benchmark_is_joined_to_its_past_afterwards_and_can_be_parted_again() {
    let project = Project::new();
    project.suite(&[("old", "a")]).commit("Start");
    project.set("a", 12e3).commit("Slow it down");
    project
        .suite(&[("new", "a")])
        .set("a", 18e3)
        .commit("Rename, and slow it down");
    assert_eq!(project.walk(&[]).trend("new"), [100]);
    project
        .gate(&["HEAD~1", "HEAD"], 0)
        .says("no [[alias]] joins them");

    project.config("[[alias]]\nfrom = 'app/suite/old'\nto = 'app/suite/new'");
    let walk = project.walk(&["--filter=new"]);
    assert_eq!(walk.trend("new"), [100, 120, 180]);
    let percentages = walk.changes("new").into_iter().map(|change| change.1);
    assert_eq!(Vec::from_iter(percentages), [120, 150]);
    assert_eq!(
        project.gate(&["HEAD~1", "HEAD"], 1).verdicts(),
        ["new regressed 150"]
    );
    assert_eq!(project.config("").walk(&[]).trend("old"), [100, 120]);
}

#[test]
fn shards_of_different_speeds_join_into_one_line_and_a_lost_one_is_filled() {
    let (project, levels) = (
        Project::with(&["a"]),
        [100, 101, 130, 131, 130, 98, 99, 106],
    );
    let commits = levels.map(|level| project.set("a", f64::from(level) * 100.0).commit("Work"));
    let [first, second, third, fourth] =
        [(1, 3), (2, 4), (3, 4), (4, 3)].map(|(shard, planned)| {
            let database = project.beside(&format!("{shard}.db"));
            project
                .slow_from(if shard == 2 { 0 } else { usize::MAX })
                .walk(&["--all", &format!("--shard={shard}/4"), "--db", &database])
                .says(&format!("{planned} commits"));
            database
        });
    let import = |files: &[&str]| {
        project.benchtrail(&[&["import"], files].concat()).expect(0);
        project.json("report", &[]).expect(0).trend("a")
    };
    assert_eq!(
        import(&[&first, &second, &fourth]),
        [100, 101, 131, 130, 98, 99, 106]
    );
    let whole = project.walk(&["--all"]).says("Measuring 1 of 8");
    assert_eq!(whole.trend("a"), levels);
    let steps = Vec::from_iter(whole.changes("a").into_iter().map(|change| change.0));
    assert_eq!(steps, [2, 5, 7].map(|index| commits[index].clone()));
    assert_eq!(import(&[&first, &second, &third, &fourth]), levels);
    project
        .walk(&["--last=2", "--shard=4/4"])
        .says("more shards than commits");
}

#[test]
fn whichever_record_is_lost_one_run_brings_every_result_back() {
    let project = Project::with(&["a", "b"]);
    project.commit("Start");
    for time in [1.0, 2.0, 2.02] {
        project.set("a", 13e3).set("b", time).commit("Work");
    }
    let story = |report: Outcome| ["a", "b"].map(|name| (report.trend(name), report.changes(name)));
    let [whole, own] = ["whole.db", "own.db"].map(|name| project.beside(name));
    let sound = story(project.walk(&["--db", &whole]));
    for place in 0.. {
        fs::copy(&whole, &own).unwrap();
        let edit = "UPDATE visit SET cpu = 'x' WHERE id = (SELECT id FROM visit LIMIT 1 OFFSET ?)";
        if rusqlite::Connection::open(&own)
            .unwrap()
            .execute(edit, [place])
            == Ok(0)
        {
            assert!(place > 3);
            break;
        }
        assert_eq!(
            story(project.walk(&["--db", &own]).says("is damaged")),
            sound,
            "{place}"
        );
        let again = project.walk(&["--db", &own]);
        assert!(!again.stderr.contains("[1/"), "{place}: {}", again.stderr);
    }
}

#[test]
fn long_links_keep_the_errors_of_a_long_row_from_adding_up() {
    let project = Project::with(&["a"]);
    for number in 0..34 {
        project
            .set("a", 10e3 + f64::from(number % 2))
            .set("b", number.into())
            .commit("Work");
    }
    let walk = project.noise(0.02).walk(&["--all"]).says("[link]");
    let oldest = &walk.item("series", "a", "time")["points"][0];
    let width = oldest["interval"][1].as_f64().unwrap() / oldest["value"].as_f64().unwrap();
    assert!(width < 1.03, "{oldest}");
    assert!(
        walk.trend("a")
            .iter()
            .all(|level| (97..=103).contains(level)),
        "{:?}",
        walk.trend("a")
    );
    assert!(!project.walk(&["--all"]).stderr.contains("[link]"));
}
