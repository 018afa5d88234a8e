//! Charts do what the hand means, in a real browser.

use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::driver::{Driver, Mouse};
use crate::sample::{Site, hash, report, series, size};

const COMMITS: usize = 600;

/// `f::a` doubles at commit 300. `f::b` starts at 100, and has a result at every 50th.
fn open(start: &str, width: u32) -> (Site, Chromium) {
    let step = |before, after| {
        Vec::from_iter((0..COMMITS).map(|index| if index < 300 { before } else { after }))
    };
    let mut all = vec![
        series("p/t/f::a", &step(1000.0, 2000.0)),
        series("p/t/f::b", &step(500.0, 500.0)),
        size("p/t/size", &step(2_345_600.0, 2_345_664.0)),
    ];
    all[1].points = Vec::from_iter(all[1].points[100..].iter().step_by(50).cloned());
    let mut report = report(all);
    report.commits[450].tags = vec!["v1".to_owned()];
    let (site, mut browser) = (Site::of(&report), Chromium::start(width));
    let is_it = |path: &std::path::PathBuf| {
        path.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with(start)
    };
    browser.open(&site.files("html").into_iter().find(is_it).unwrap());
    (site, browser)
}

fn share(index: usize) -> f64 {
    (index as f64 + 0.5) / COMMITS as f64
}

fn commit_in_tip(browser: &mut Chromium) -> String {
    browser.texts(".tip").concat().chars().take(7).collect()
}

#[track_caller]
fn assert_is_at(browser: &mut Chromium, index: usize) {
    let path = browser.run("location.pathname");
    assert!(path.as_str().unwrap().contains(&hash(index)), "{path}");
    assert_eq!(browser.problems, [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_click_near_an_arrow_opens_its_commit_and_with_control_in_a_new_tab() {
    let (_site, mut browser) = open("p-t-f-a", 1100);
    browser.run("window.open = (file, target) => { window.opened = [file, target] }");
    browser.holds_control = true;
    browser.click(".plot", share(296));
    assert_eq!(
        browser.run("opened"),
        json!([format!("commit-{}.html", hash(300)), "_blank"])
    );
    browser.holds_control = false;
    browser.navigate(|browser| browser.click(".plot", share(304)));
    assert_is_at(&mut browser, 300);
}

#[test]
#[ignore = "needs Chromium"]
fn the_pointer_finds_a_sparse_series_and_a_zoom_to_its_edge_holds_for_all_charts() {
    let (_site, mut browser) = open("p-t-f-b", 1100);
    browser.mouse(Mouse::Move, ".plot", 115.0 / 451.0);
    assert_eq!(commit_in_tip(&mut browser), "0000200");

    browser.mouse(Mouse::Press, ".plot", 4.5 / 451.0);
    browser.mouse(Mouse::Move, ".plot", -0.02);
    browser.mouse(Mouse::Release, ".plot", -0.02);
    browser.click("#numbers a", 0.5);
    browser.reload();
    let ticks = "[...document.querySelectorAll('.ticks')].map(all => all.firstChild.textContent)";
    assert_eq!(browser.run(ticks), json!(["0000100", "0000100"]));

    assert_eq!(browser.texts("p.banner"), [] as [String; 0]);
    browser.run("address.set({at: 'abc1234'})");
    assert!(browser.texts("p.banner").concat().contains("names abc1234"));
    assert_eq!(browser.problems, [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_only_a_second_tap_on_one_commit_opens_it() {
    let (_site, mut browser) = open("p-t-f-a", 320);
    browser.call(
        "Emulation.setTouchEmulationEnabled",
        json!({"enabled": true}),
    );
    assert!(browser.texts(".release span").contains(&"v1".to_owned()));
    browser.tap(".plot", share(100));
    browser.tap(".plot", share(112));
    assert_eq!(commit_in_tip(&mut browser), "0000112");
    let [plot, tip] = [".plot", ".tip"]
        .map(|one| format!("document.querySelector('{one}').getBoundingClientRect()"));
    assert_eq!(browser.run(&format!("{tip}.top >= {plot}.bottom")), true);
    browser.tap(".plot", share(290));
    browser.navigate(|browser| browser.tap(".plot", share(310)));
    assert_is_at(&mut browser, 300);
}

#[test]
#[ignore = "needs Chromium"]
fn an_exact_chart_has_every_digit_in_its_tip_and_every_commit_in_its_download() {
    let (_site, mut browser) = open("p-t-size", 1100);
    browser.mouse(Mouse::Move, ".plot", share(300));
    let tip = browser.texts(".tip").concat();
    assert!(tip.contains("2,345,664 B (+64 B since 0000299)"), "{tip}");

    browser
        .run("window.Blob = class { constructor([text]) { window.saved = text; throw 'kept' } }");
    browser.click("[name=csv]", 0.5);
    let saved = browser.run("saved");
    let rows: Vec<_> = saved.as_str().unwrap().lines().collect();
    assert_eq!(rows.len(), COMMITS + 1);
    assert!(
        rows[451].ends_with(r#","v1","executable size","B",2345664,0"#),
        "{}",
        rows[451]
    );
}

#[test]
#[ignore = "needs Chromium"]
fn each_heading_sorts_both_ways_and_a_search_outlasts_a_link_and_going_back() {
    let (_site, mut browser) = open("index", 320);
    let names = |browser: &mut Chromium| browser.texts(".tree .id > a").join(" ");
    assert_eq!(
        browser.texts("thead th"),
        ["Benchmark", "Trend", "Now", "Since first"]
    );
    browser.click("[data-sort=value] button", 0.5);
    assert_eq!(names(&mut browser), "p/t/f::a p/t/f::b p/t/size");
    browser.click("[data-sort=value] button", 0.5);
    assert_eq!(names(&mut browser), "p/t/size p/t/f::b p/t/f::a");

    browser.click(".standings [href^='#']", 0.5);
    browser.wait_for(".tree tr[hidden] a");
    browser.click("nav [href$='#benchmarks']", 0.5);
    browser.navigate(|browser| browser.click(".tree tr:not([hidden]) .id > a", 0.2));
    browser.run("history.back()");
    browser.wait_for(".tree tr[hidden] a");
    assert_eq!(names(&mut browser), "p/t/f::a p/t/size");
    assert_eq!(browser.problems, [] as [Value; 0]);
}
