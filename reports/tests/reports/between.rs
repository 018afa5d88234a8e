//! Any two commits, and the suite as a whole.

use benchtrail_reports::*;
use model::Pair;
use model::*;

use crate::driver::Driver;
use crate::sample::{HOSTILE, Site, assert_in_order, hash, report, series, size};

/// One benchmark of each kind, over five commits. `v1` is the second, and `v2` the fourth.
fn mixed() -> Report {
    let mut all = vec![
        series("p/t/added", &[1.0, 1.0, 9e3, 9e3, 9e3]),
        series("p/t/broken", &[10.0, 10.0, 10.5, 10.5, 10.5]),
        series("p/t/doubtful", &[10.0, 10.0, 10.0, 10.8, 10.8]),
        series("p/t/faster", &[10.0, 10.0, 5.0, 5.0, 5.0]),
        series("p/t/flat", &[10.0, 10.0, 10.0, 10.1, 30.0]),
        series("p/t/rate", &[10.0, 10.0, 8.0, 8.0, 8.0]),
        series("p/t/redefined", &[10.0, 10.0, 70.0, 70.0, 70.0]),
        series("p/t/removed", &[10.0, 10.0]),
        size("p/t/size", &[2e6, 2e6, 2e6, 2_000_064.0, 2_000_064.0]),
        series("p/t/slower", &[10.0, 10.0, 40.0, 40.0, 40.0]),
        size("p/t/zero", &[0.0, 0.0, 0.0, 8.0, 8.0]),
    ];
    all[0].points.drain(..2);
    all[0].changes.clear();
    all[1].points[2].unpaired = true;
    all[2].points[1].interval = [9.0, 11.1];
    (all[5].better, all[5].metric) = (Better::Higher, "rate".to_owned());
    all[6].changes[0].code_ratio = Some(1.0);
    all[9].changes[0].explanation.culprits.push(Culprit {
        function: HOSTILE.to_owned(),
        ..Culprit::default()
    });
    all[10].changes[0].ratio = None;
    let mut report = report(all);
    report.commits[1].tags = vec!["v1".to_owned()];
    report.commits[3].tags = vec!["v2".to_owned()];
    report
}

/// Each row's verdict, benchmark, change and interval.
fn rows(between: &Between) -> Vec<String> {
    let brief = |row| {
        let [verdict, name, _, _, change, interval, _] = between.cells(row);
        format!("{name}: {change} {verdict} {interval}")
    };
    let words = |line: String| Vec::from_iter(line.split_whitespace()).join(" ");
    between.benchmarks.iter().map(brief).map(words).collect()
}

#[test]
fn each_benchmark_gets_its_ratio_worst_first() {
    let between = mixed().between(Pair::new(1, 3));
    assert_eq!(
        rows(&between),
        [
            "p/t/zero (executable size): from zero regressed",
            "p/t/slower: ×4.0 regressed ×3.9 to ×4.1",
            "p/t/rate (rate): −20.0% regressed −21.1% to −18.9%",
            "p/t/size (executable size): +64 B regressed",
            "p/t/doubtful: +8.0% inconclusive −2.7% to +19.9%",
            "p/t/broken: not paired inconclusive",
            "p/t/removed: removed",
            "p/t/faster: −50.0% improved −50.7% to −49.3%",
            "p/t/added: added",
            "p/t/flat: +1.0% unchanged −0.4% to +2.4%",
            "p/t/redefined: 0.0% for the code alone unchanged −1.4% to +1.4%",
        ]
    );
    // The seventh root of 4 × 1.25 × 1.08 × 0.5 × 1.01.
    assert_eq!(
        between.suites[0].headline(),
        "4 slower and 1 faster; +15.4% in the geometric mean of 7 benchmarks"
    );
    let causes: Vec<_> = between.causes.iter().map(BetweenCause::place).collect();
    assert_eq!(causes, ["0000002", "0000003"]);
    assert_eq!(between.causes[0].culprits[0].function, HOSTILE);
}

#[test]
fn release_notes_keep_every_name_text() {
    let (mut notes, (_, write)) = (Vec::new(), Between::FORMATS[1]);
    write(&mixed().between(Pair::new(1, 3)), &mut notes).unwrap();
    assert_in_order(
        &String::from_utf8(notes).unwrap(),
        &[
            "### Performance from `v1` to `v2`",
            "| regressed | `p/t/slower` | `10 ns` | `40 ns` | `×4.0` |",
            "| `2,000,000 B` | `2,000,064 B` | `+64 B` |",
            &format!("- `0000002` `Commit 2 {HOSTILE}` moved"),
            &format!("  - `Possible cause, on weak evidence: {HOSTILE}`"),
            "<summary>2 unchanged",
        ],
    );
}

#[test]
fn added_removed_and_redefined_benchmarks_do_not_bend_the_suites_line() {
    let mut all = vec![
        series("p/t/added", &[1.0, 1.0, 9e9, 9e9, 9e9]),
        series("p/t/doubles", &[10.0, 10.0, 10.0, 10.0, 80.0]),
        series("p/t/redefined", &[10.0, 10.0, 10.0, 70.0, 70.0]),
        series("p/t/removed", &[1e-3, 1e-3]),
    ];
    all[0].points.drain(..2);
    all[0].changes.clear();
    all[2].changes[0].code_ratio = Some(1.0);
    let site = Site::of(&report(all));
    let script = std::fs::read_to_string(site.0.path().join("suite.js")).unwrap();
    assert!(script.contains(r#""values":[1,1,1,1,2]"#), "{script}");
    assert_in_order(
        &site.page("index"),
        &[
            "Since &lt;/script",
            "1 slower",
            "0 faster",
            "Since the start",
            "+100.0% in the geometric mean",
            "open regression",
        ],
    );
}

/// The page agrees with the command.
pub(crate) fn compare_each_two_commits(browser: &mut impl Driver) {
    let report = mixed();
    let site = Site::of(&report);
    let shown = "[...document.querySelectorAll('.between tr')].slice(1).map(row => \
        `${row.querySelector('a').innerText}: ${row.cells[3].innerText}`.split(/\\s+/).join(' ').trim())";
    browser.open(&site.0.path().join("between.html"));
    browser.wait_for(".between");
    assert_eq!(browser.texts(".banner b"), ["v2 → 0000004"]);
    for (from, to) in (0..5).flat_map(|to| (0..to).map(move |from| (from, to))) {
        browser.run(&format!(
            "address.set({{from: '{}', to: '{}'}})",
            hash(from),
            &hash(to)[..7]
        ));
        let between = report.between(Pair::new(from, to));
        let mut both = [
            serde_json::from_value(browser.run(shown)).unwrap(),
            rows(&between),
        ];
        // Rows that have no size come in no certain order.
        both.iter_mut().for_each(|rows| rows.sort());
        assert_eq!(both[0], both[1], "{from}..{to}");
        assert_eq!(browser.texts(".banner p"), [between.suites[0].headline()]);
    }

    browser.run("address.set({from: 'v1', to: 'v2'})");
    browser.reload();
    browser.wait_for(".between");
    let slower = &browser.texts(".between td:first-child")[1];
    assert!(
        slower.contains("×4.0, slower at 0000002") && slower.ends_with(HOSTILE),
        "{slower}"
    );
    assert_eq!(browser.texts("#outcome li .hash"), ["0000003", "0000002"]);
    for (from, said) in [
        ("v9", "is called “v9”"),
        ("0000004", "is not older than v2"),
    ] {
        browser.run(&format!("address.set({{from: '{from}'}})"));
        assert!(browser.texts(".banner").concat().contains(said));
    }
}
