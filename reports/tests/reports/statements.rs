//! What the pages say agrees with their charts.

use std::fs;

use model::*;

use crate::sample::{Site, assert_in_order, failure, hash, report, series, size};

fn script(site: &Site, start: &str) -> String {
    let is_it = |path: &std::path::PathBuf| {
        path.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with(start)
    };
    fs::read_to_string(site.files("js").into_iter().find(is_it).unwrap()).unwrap()
}

#[test]
fn the_headline_says_what_is_left_of_a_regression() {
    let mut all = vec![
        series("p/t/mended", &[10.0, 100.0, 20.0]),
        series("p/t/steady", &[10.0, 15.0, 15.0]),
    ];
    all[0].changes[0].remaining = Some(2.0);
    assert_in_order(
        &Site::of(&report(all)).page("index"),
        &[
            "The worst is",
            "mended",
            "+100.0%</b> now",
            "regressed +100.0%",
        ],
    );
}

#[test]
fn a_commit_that_slowed_many_benchmarks_ranks_over_one_that_slowed_one() {
    let mut all = vec![series("p/t/one", &[10.0, 15.0, 15.0])];
    all.extend((0..5).map(|index| series(&format!("p/t/many{index}"), &[10.0, 10.0, 12.0])));
    assert_in_order(
        &Site::of(&report(all)).page("index"),
        &[
            "Open regressions",
            "Commit 2",
            "many0",
            "Commit 1",
            "p/t/one",
            "<h2",
        ],
    );
}

#[test]
fn an_imported_series_stands_at_its_level_and_its_jump_gets_no_tick() {
    let mut one = series("p/t/noisy", &[100.0, 104.0, 97.0, 500.0]);
    let level = Level {
        value: 101.0,
        margin: 0.02,
    };
    one.fitted = vec![Corner { point: 0, level }];
    one.changes.clear();
    one.jump = Some(Jump {
        commit: hash(3),
        ratio: 5.0,
    });
    let site = Site::of(&report(vec![one]));
    let overview = site.page("index");
    assert_in_order(
        &overview,
        &["1 jump awaits confirming", "×5.0 at", "101 ns"],
    );
    assert!(!overview.contains('✓'));
    assert_in_order(&site.page("p-t-noisy"), &["101 ns", "×5.0 at 0000003"]);
}

#[test]
fn a_small_exact_change_is_told_as_a_count() {
    let site = Site::of(&report(vec![size("p/t/f", &[2_345_600.0, 2_345_664.0])]));
    assert_in_order(
        &site.page("index"),
        &["+64 B, worse", "2,345,600 B → 2,345,664 B"],
    );
    assert!(script(&site, "p-t-f").contains("[2345600,2345664]"));
}

#[test]
fn failures_are_one_only_while_the_same_error_lasts() {
    let error = |index, line: u32, code: &str| Failure {
        message: format!("error: mismatched types\n --> src/lib.rs:{line}:5\n{line} | {code}"),
        ..failure(index)
    };
    let all = [
        error(1, 9, "a()"),
        error(2, 12, "a()"),
        error(3, 9, "b()"),
        error(5, 9, "b()"),
    ];
    let mut report = report(vec![series("p/t/f", &[1.0; 6])]);
    report.failures = all.into();
    let lengths = |report: &Report| {
        let groups = Tried::of(report).lasting(report.failures.iter());
        Vec::from_iter(groups.iter().map(Vec::len))
    };
    assert_eq!(lengths(&report), [2, 1, 1]);
    // Another testbed's results say nothing of whether it was mended in between.
    report.series[0].testbed = "other".to_owned();
    assert_eq!(lengths(&report), [2, 2]);
}

#[test]
fn a_tag_stands_at_its_own_commit_though_that_has_no_build() {
    let mut report = report(vec![series("p/t/f", &[10.0; 4])]);
    report.series[0].points[1..3]
        .iter_mut()
        .for_each(|point| point.carried = true);
    let site = Site::of(&report);
    assert_in_order(
        &site.page("p-t-f"),
        &["pin release", &format!("commit-{}", hash(1)), "tagged"],
    );
    assert!(!script(&site, "commits").contains("0000002"));
}

#[test]
fn a_missing_part_is_a_gap_and_no_two_parts_share_a_colour() {
    let part = |index| Series {
        metric: format!("time by kind/{index}"),
        ..series("p/t/f", &[1.0; 3])
    };
    let mut all = vec![series("p/t/f", &[8.0; 3])];
    all.extend((0..8).map(part));
    all[1].points.remove(1);
    let site = Site::of(&report(all));
    let numbers = script(&site, "p-t-f");
    assert_in_order(
        &numbers,
        &[
            r#""label":"0","steps":[0,2],"values":[1,1]"#,
            r#""apart":[2]"#,
        ],
    );
    let page = site.page("p-t-f");
    let looks = page
        .split("<g ")
        .skip(1)
        .filter_map(|rest| rest.split('>').next());
    assert_eq!(looks.collect::<std::collections::HashSet<_>>().len(), 8);
}

#[test]
fn a_pairs_ratio_faces_one_way_and_has_its_value_interval_and_limit() {
    let mut all = vec![
        series("p/t/fallback::a", &[30.0, 30.0]),
        series("p/t/fallback::b", &[5.0, 5.0]),
        series("p/t/primary::a", &[10.0, 10.0]),
        series("p/t/primary::b", &[10.0, 10.0]),
    ];
    (all[0].relative_to, all[0].max_ratio) = (Some("p/t/primary::a".to_owned()), Some(4.0));
    assert_in_order(
        &Site::of(&report(all)).page("index"),
        &[
            "fallback over primary",
            "3 × now",
            "limit 4 ×",
            "<polygon",
            "fallback over primary",
            "0.5 × now",
        ],
    );
}

#[test]
fn no_related_group_is_dropped() {
    let both =
        |index| ["one", "two"].map(|way| series(&format!("p/t/{way}::{index}"), &[1.0, 1.0]));
    let site = Site::of(&report((0..5).flat_map(both).collect()));
    assert_in_order(
        &site.page("index"),
        &["*::3", "1 more, on their", "#related\">p/t/*::4"],
    );
}

#[test]
fn the_download_of_a_series_that_ended_long_ago_has_its_values_and_their_commits() {
    let mut report = report(vec![
        series("p/t/old", &[7.0; 2]),
        series("p/t/z", &[1.0; 40]),
    ]);
    report.series.resize(40_000, Series::default());
    let site = Site::of(&report);
    let file = site
        .files("csv")
        .into_iter()
        .find(|path| path.to_string_lossy().contains("p-t-old"));
    assert_in_order(
        &fs::read_to_string(file.unwrap()).unwrap(),
        &[
            "testbed,date,subject,tags\n",
            "7.0",
            "2026-01-01",
            "Commit 0",
            "Commit 1",
            ",\"</script>",
        ],
    );
}

#[test]
fn what_is_slower_than_at_the_start_gets_no_tick() {
    let mut one = series("p/t/f", &[10.0, 100.0, 17.0]);
    one.changes[0].recovered_at = Some(hash(2));
    let page = Site::of(&report(vec![one])).page("index");
    assert!(page.contains("slower than at the start</a>") && !page.contains('✓'));
}

#[test]
fn the_last_tag_is_held_against_the_newest_commit_that_has_results() {
    let mut report = report(vec![series("p/t/f", &[10.0, 10.0, 20.0, 20.0])]);
    report.series[0].points.pop();
    report.failures.push(failure(3));
    assert_in_order(
        &Site::of(&report).page("index"),
        &["to=0000002", "1 slower", "Since the start"],
    );
}
