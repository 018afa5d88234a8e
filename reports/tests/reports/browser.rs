//! The pages in a real browser, from `file://`.

use benchtrail_reports::*;
use model::*;
use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::driver::{Driver, Mouse};
use crate::firefox::Firefox;
use crate::sample::{HOSTILE, Site, failure, hash, report, series};

/// `parse::slow` doubles at commit 10 of 20.
fn site() -> Site {
    let step = |after| {
        (0..20)
            .map(|index| if index < 10 { 1000.0 } else { after })
            .collect::<Vec<_>>()
    };
    let long = format!("p/t/{HOSTILE}{}", "x".repeat(200));
    let mut report = report(vec![
        series("p/t/parse::fast", &step(500.0)),
        series("p/t/parse::slow", &step(2000.0)),
        series("p/t/render::flat", &step(1000.0)),
        series(&long, &step(1200.0)),
    ]);
    report.failures.push(failure(3));
    Site::of(&report)
}

/// The main jobs, which each browser does.
fn main_jobs<D: Driver>(browser: &mut D) {
    let site = site();
    for job in [search_filter_and_sort::<D>, point_at_a_chart] {
        browser.open(&site.0.path().join("index.html"));
        job(browser);
    }
    crate::between::compare_each_two_commits(browser);
}

#[test]
#[ignore = "needs Chromium"]
fn the_main_jobs_work_in_chromium() {
    let mut browser = Chromium::start(1100);
    main_jobs(&mut browser);
    assert_eq!(browser.problems, [] as [Value; 0]);
}

#[test]
#[ignore = "needs Firefox"]
fn the_main_jobs_work_in_firefox() {
    main_jobs(&mut Firefox::start());
}

/// The address keeps all three.
fn search_filter_and_sort<D: Driver>(browser: &mut D) {
    "/PARSE"
        .chars()
        .for_each(|key| browser.press(&key.to_string()));
    assert_eq!(
        browser.texts(".tree .id > a, .level th"),
        ["p/t", "parse", "fast", "slow"]
    );

    let choose = |name, value| {
        format!(
            "{{ const one = document.forms[0].{name}; one.value = '{value}'; \
             one.form.dispatchEvent(new Event('input')) }}"
        )
    };
    browser.run(&choose("sort", "worst"));
    browser.reload();
    assert_eq!(
        browser.texts(".tree .id > a, .level th"),
        ["p/t/parse::slow", "p/t/parse::fast"]
    );
    browser.run(&choose("show", "improved"));
    assert_eq!(browser.texts(".tree .id > a"), ["p/t/parse::fast"]);
}

/// With the pointer and with the keyboard.
fn point_at_a_chart<D: Driver>(browser: &mut D) {
    browser.navigate(|browser| browser.click(".banner .id", 0.5));
    browser.mouse(Mouse::Move, ".plot", 10.5 / 20.0);
    let tip = browser.texts(".tip").concat();
    assert!(
        tip.contains(&format!("0000010 Commit 10 {HOSTILE}")) && tip.contains("2 µs ±1% (+100.0%"),
        "{tip}"
    );

    browser.mouse(Mouse::Press, ".plot", 8.5 / 20.0);
    browser.mouse(Mouse::Move, ".plot", 11.5 / 20.0);
    browser.mouse(Mouse::Release, ".plot", 11.5 / 20.0);
    browser.click("[name=raw]", 0.5);
    browser.reload();
    assert_eq!(
        browser.texts(".chart:not(.small) .ticks span"),
        ["0000008", "0000009", "0000010", "0000011"]
    );
    assert_eq!(browser.run("document.querySelectorAll('.raw').length"), 6);

    browser.run("document.querySelector('.plot').focus()");
    ["Escape", "Home", "ArrowRight", "ArrowRight", "ArrowRight"]
        .iter()
        .for_each(|key| browser.press(key));
    assert!(browser.texts(".tip").concat().contains("build: </script>"));
    browser.navigate(|browser| browser.click(".plot", 10.5 / 20.0));
    assert!(
        browser
            .run("location.pathname")
            .as_str()
            .unwrap()
            .contains(&hash(10))
    );
    assert_eq!(browser.texts(".change .size")[2], "+20.0%, slower");
}

#[test]
#[ignore = "needs Chromium"]
fn every_page_fits_a_phone_and_shows_without_scripts() {
    let site = site();
    let distributions = Some(Distributions {
        base: vec![1.0, 2.0],
        head: vec![2.0, 4.0],
    });
    let (name, ratio, limit) = (HOSTILE.repeat(9), Some(2.0), Some(1.05));
    let row = Row {
        benchmark: name.clone(),
        reasons: vec![name],
        ratio,
        interval: Some([1.9, 2.1]),
        limit,
        distributions,
        ..Row::default()
    };
    let side = json!({"commit": hash(0), "subject": HOSTILE, "date": ""});
    let comparison = json!({
        "schema": 1, "verdict": "fail", "base": side, "head": side,
        "uncommitted": false, "benchmarks": [row], "failures": [],
        "differences": [HOSTILE], "warnings": [HOSTILE], "reproduce": HOSTILE,
    });
    let page = comparison_html(&serde_json::from_value(comparison).unwrap()).unwrap();
    std::fs::write(site.0.path().join("comparison.html"), page).unwrap();

    let too_wide = "\
        [...document.querySelectorAll('main, table, .card, figure, nav')].filter(one => \
            one.getBoundingClientRect().right > 321 \
            || one.matches('.card, nav') && one.scrollWidth > one.clientWidth + 1 \
        ).length";
    let mut browser = Chromium::start(320);
    for has_scripts in [true, false] {
        browser.call(
            "Emulation.setScriptExecutionDisabled",
            json!({"value": !has_scripts}),
        );
        for file in site.files("html") {
            browser.open(&file);
            assert_eq!(browser.run(too_wide), 0, "{file:?}");
            assert!(browser.texts("main").concat().len() > 100, "{file:?}");
        }
    }
    browser.open(&site.0.path().join("index.html"));
    assert_eq!(
        (
            browser.texts(".sparkline").len(),
            browser.texts("form").len()
        ),
        (4, 0)
    );
    assert_eq!(browser.problems, [] as [Value; 0]);
}
