//! Culprits and flame graphs, in each format.

use std::sync::Arc;

use benchtrail_reports::*;
use model::*;
use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::driver::Driver;
use crate::sample::{HOSTILE, Site, hash, report, series};

fn explanation() -> Explanation {
    let culprit = Culprit {
        function: format!("app::label{HOSTILE}"),
        file: Some("src/a,b.rs".to_owned()),
        line: Some(27),
        evidence: Evidence::Counted,
        path: vec!["suite::run".to_owned(), HOSTILE.to_owned()],
        diff: vec![DiffLine {
            sign: '+',
            line: 27,
            text: format!("```{HOSTILE}"),
        }],
        ..Culprit::default()
    };
    Explanation {
        culprits: vec![culprit],
        ..Explanation::default()
    }
}

fn profile() -> Option<Arc<Profile>> {
    let frames = [
        (0, 100.0, 200.0),
        (1, 60.0, 170.0),
        (2, 0.0, 110.0),
        (1, 40.0, 30.0),
    ];
    let frame = |(name, (depth, from, to))| ProfileFrame(depth, name, from, to);
    Some(Arc::new(Profile {
        unit: "count".to_owned(),
        names: ["all", "app::label", "String::clone", HOSTILE]
            .map(String::from)
            .into(),
        frames: frames.into_iter().enumerate().map(frame).collect(),
    }))
}

fn comparison() -> Comparison {
    let row = |name: &str| Row {
        benchmark: name.to_owned(),
        metric: TIME.to_owned(),
        verdict: Verdict::Regressed,
        outcome: Outcome::Fail,
        ratio: Some(2.0),
        explanation: explanation(),
        profile: profile(),
        ..Row::default()
    };
    let empty = json!({
        "schema": 1, "verdict": "fail", "base": Commit::default(), "head": Commit::default(), "uncommitted": false,
        "benchmarks": [], "failures": [], "differences": [], "warnings": [], "reproduce": ""
    });
    Comparison {
        benchmarks: ["p/t/f", "p/t/g"].map(row).into(),
        ..serde_json::from_value(empty).unwrap()
    }
}

#[test]
fn benchmarks_with_one_culprit_are_one_finding_on_its_line() {
    let comparison = comparison();
    let commands = annotations(&comparison);
    assert!(commands.starts_with(
        "::error file=src/a%2Cb.rs,line=27,title=regressed%3A p/t/f and 1 more::Cause: app::label"
    ));
    assert_eq!(commands.lines().count(), 1);

    let comment = markdown(&comparison, usize::MAX);
    assert_eq!(comment.matches("**Cause:**").count(), 1);
    assert!(
        comment.contains("````diff\n+ ```</script>")
            && comment.contains("it moved p/t/f (+100.0%), p/t/g")
    );

    let page = comparison_html(&comparison).unwrap();
    assert_eq!(
        ["Cause: app::label", "<img"].map(|text| page.matches(text).count()),
        [1, 0]
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_flame_graph_is_zoomed_searched_and_saved_on_a_phone() {
    let mut report = report(vec![series("p/t/f", &[10.0, 20.0])]);
    let step = &mut report.series[0].changes[0];
    (step.explanation, step.profile) = (explanation(), profile());
    let site = Site::of(&report);
    let alone = site.0.path().join("comparison.html");
    std::fs::write(&alone, comparison_html(&comparison()).unwrap()).unwrap();
    let is_commits = |path: &&std::path::PathBuf| {
        path.to_string_lossy()
            .contains(&format!("commit-{}", hash(1)))
    };
    let commit = site.files("html").iter().find(is_commits).unwrap().clone();

    let mut browser = Chromium::start(360);
    for page in [commit, alone] {
        browser.open(&page);
        let widths = "[...document.querySelector('.frames').querySelectorAll('button')]
            .map((one, _, all) => Math.round(100 * one.offsetWidth / all[0].offsetWidth))";
        assert_eq!(browser.run(widths), json!([100, 81, 52, 19]));
        browser.run("document.querySelector('.frames button').focus()");
        ["ArrowDown", "ArrowRight", "ArrowLeft"]
            .into_iter()
            .for_each(|key| browser.press(key));
        assert_eq!(browser.texts("output")[0], "app::label: 60 → 170 (+110)");
        browser.click(".frames div div button", 0.5);
        assert_eq!(browser.run(widths), json!([100, 100, 65, 0]));
        browser.press("Escape");
        assert_eq!(browser.run(widths), json!([100, 81, 52, 19]));

        "/clone"
            .chars()
            .for_each(|key| browser.press(&key.to_string()));
        assert_eq!(
            browser.texts("output")[0],
            "1 found, with 0.0% of the base and 55.0% of head"
        );
        browser.run("window.Blob = class { constructor(lines) { window.saved = lines.join('') } }; URL.createObjectURL = () => 'data:,'");
        browser.click("[data-do=to]", 0.5);
        let folded =
            format!("all;app::label 60\nall;app::label;String::clone 110\nall;{HOSTILE} 30\n");
        assert_eq!(browser.run("saved"), folded);
        assert_eq!(
            browser.run("document.documentElement.scrollWidth <= innerWidth"),
            true
        );
    }
    assert_eq!(browser.problems, [] as [Value; 0]);
}
