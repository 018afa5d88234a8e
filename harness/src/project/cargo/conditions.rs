//! Finds the `cfg` conditions that benchmarks stand behind, and what would turn them on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use regex::Regex;

use crate::build::framework::libtest;
use crate::warning::Switch;

static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"#(!?)\[\s*cfg(_attr)?\s*\(").expect("it is valid"));

/// What an item that defines or registers a benchmark has, in any framework.
static BENCHMARK: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"#\[(\w+::)?bench\b|\b(Criterion|Bencher)\b|\.bench_\w+\(|_group!|_benchmark\]";
    Regex::new(signs).expect("it is valid")
});

/// It skips the attributes before an item.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:#\[.*\]\s*)*(?:pub(?:\(\w+\))?\s+)?(use|extern|mod)\s+(\w*)\s*(;?)")
        .expect("it is valid")
});

static INVOKED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s*(\w+)!").expect("it is valid"));

static OTHER_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"#\[path\s*=\s*"([^"]*)"#).expect("it is valid"));

/// These are on without being asked for, where the processor has them at all.
const USUAL_TARGET_FEATURES: [&str; 4] = ["sse", "sse2", "fxsr", "neon"];

/// Any other name, such as `unix` or `miri`, is not the user's to choose.
const CHOSEN_NAMES: [&str; 3] = ["bench", "nightly", "unstable"];

pub(super) struct Condition {
    expression: CfgExpr,
    /// Without it, the target has no benchmark at all.
    pub is_for_all: bool,
}

pub(super) fn has_benchmark(code: &str) -> bool {
    BENCHMARK.is_match(code)
}

/// `files` are those of one target with their code, and `root` is its first.
pub(super) fn find(root: &Path, files: &[(PathBuf, String)]) -> Vec<Condition> {
    let module_has_benchmark = |name: &str| {
        let is_inside = |path: &Path| path.with_extension("").iter().any(|part| part == name);
        (files.iter()).any(|(path, code)| is_inside(path) && BENCHMARK.is_match(code))
    };
    let macro_has_benchmark = |name: &str| {
        let start = format!("macro_rules! {name} ");
        let mut definitions = files.iter().filter_map(|(_, code)| code.split_once(&start));
        definitions.any(|(_, rest)| BENCHMARK.is_match(item_at(rest)))
    };
    let holds_benchmark = |item: &str| match KEYWORD.captures(item).map(|found| found.extract().1) {
        Some(["mod", name, ";"]) => {
            let file = OTHER_PATH.captures(item);
            let stem = file
                .as_ref()
                .and_then(|file| Path::new(&file[1]).file_stem()?.to_str());
            module_has_benchmark(stem.filter(|stem| *stem != "mod").unwrap_or(name))
        }
        Some(["use" | "extern", ..]) => false,
        _ => {
            BENCHMARK.is_match(item)
                || INVOKED
                    .captures(item)
                    .is_some_and(|one| macro_has_benchmark(&one[1]))
        }
    };
    let mut conditions = Vec::new();
    for (path, code) in files {
        for found in ATTRIBUTE.captures_iter(code) {
            let (whole, is_inner) = (found.get_match(), !found[1].is_empty());
            let (text, rest) = split_at_outer(&code[whole.end()..], &[',', ')']);
            let (added, rest) = split_at_outer(rest.trim_start_matches(')'), &[']']);
            let line_before = code[..whole.start()].trim_end().lines().next_back();
            let guards_benchmark = match (found.get(2).is_some(), is_inner) {
                (true, false) => {
                    BENCHMARK.is_match(&format!("#[{}", added.trim_start_matches([',', ' '])))
                }
                (true, true) => {
                    libtest::needs_nightly(added)
                        && files.iter().any(|(_, code)| libtest::is_in(code))
                }
                (false, true) => path == root || BENCHMARK.is_match(code),
                (false, false) => {
                    holds_benchmark(item_at(rest.trim_start_matches(']')))
                        || line_before.is_some_and(|line| line.ends_with("bench]"))
                }
            };
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            if let (true, Ok(expression)) = (guards_benchmark, text.parse()) {
                let is_for_all = is_inner && path == root && !code[..whole.start()].contains('{');
                conditions.push(Condition {
                    expression,
                    is_for_all,
                });
            }
        }
    }
    conditions
}

/// Before the first of these characters that is in no brackets.
fn split_at_outer<'a>(code: &'a str, ends: &[char]) -> (&'a str, &'a str) {
    let mut depth = 0_usize;
    let end = code.find(|c| {
        let is_end = depth == 0 && ends.contains(&c);
        depth += usize::from("([{".contains(c));
        depth = depth.saturating_sub(usize::from(")]}".contains(c)));
        is_end
    });
    code.split_at(end.unwrap_or(code.len()))
}

/// The item, statement or element with which the code starts.
fn item_at(code: &str) -> &str {
    let (head, rest) = split_at_outer(code, &['{', ';', '}', ')']);
    let body = (rest.strip_prefix('{')).map_or("", |body| split_at_outer(body, &['}']).0);
    &code[..code.ceil_char_boundary(head.len() + 1 + body.len())]
}

impl Condition {
    /// The fewest that it lacks.
    pub(super) fn missing(&self, is_on: &dyn Fn(&Switch) -> bool) -> BTreeSet<Switch> {
        missing(&self.expression, is_on)
    }
}

fn missing(expression: &CfgExpr, is_on: &dyn Fn(&Switch) -> bool) -> BTreeSet<Switch> {
    let switch = match expression {
        CfgExpr::All(all) => return all.iter().flat_map(|one| missing(one, is_on)).collect(),
        CfgExpr::Any(any) => {
            let each = any.iter().map(|one| missing(one, is_on));
            return each.min_by_key(BTreeSet::len).unwrap_or_default();
        }
        CfgExpr::Value(Cfg::KeyPair(key, name)) if key.as_str() == "feature" => {
            Some(Switch::Feature(name.clone()))
        }
        CfgExpr::Value(Cfg::KeyPair(key, name)) if key.as_str() == "target_feature" => {
            let is_usual = USUAL_TARGET_FEATURES.contains(&&**name);
            (!is_usual).then(|| Switch::TargetFeature(name.clone()))
        }
        CfgExpr::Not(inner) => match &**inner {
            CfgExpr::Value(Cfg::KeyPair(key, name)) if key.as_str() == "feature" => {
                Some(Switch::Without(name.clone()))
            }
            _ => None,
        },
        CfgExpr::Value(Cfg::Name(name)) => {
            let is_chosen = CHOSEN_NAMES.iter().any(|part| name.as_str().contains(part));
            is_chosen.then(|| Switch::Name(name.to_string()))
        }
        _ => None,
    };
    switch.into_iter().filter(|one| !is_on(one)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_conditions_on_benchmarks_count() {
        for (code, expected) in [
            (r#"#![cfg(feature = "a")] fn main() {}"#, "all: a"),
            (
                "#![cfg_attr(all(\n  test,\n  feature = \"a\",\n), feature(test))]",
                "all: a",
            ),
            ("#![cfg_attr(bench, feature(test))]", "all: bench"),
            (r#"#![cfg_attr(feature = "a", feature(portable_simd))]"#, ""),
            (r#"#[cfg(feature = "a")] fn f(c: &mut Criterion) {}"#, "a"),
            ("#[divan::bench]\n#[cfg(feature = \"a\")] fn f() {}", "a"),
            (
                r#"#[cfg(feature = "a")] { c.bench_function("f", g); }"#,
                "a",
            ),
            (r#"#[cfg(feature = "a")] mod more;"#, "a"),
            (
                r#"mod m { #![cfg(feature = "a")] #[bench] fn f() {} }"#,
                "a",
            ),
            (
                r#"#[cfg(feature = "a")] mod helpers; #[bench] fn f() {}"#,
                "",
            ),
            (r#"#[cfg(feature = "a")] use other::Criterion;"#, ""),
            (r#"#[cfg(feature = "a")] fn g() {} #[bench] fn f() {}"#, ""),
            (r#"#[cfg(not(feature = "a"))] #[bench] fn f() {}"#, "-a"),
            (
                r#"#[cfg(target_feature = "avx2")] #[bench] fn f() {}"#,
                "+avx2",
            ),
            (r#"#[cfg_attr(feature = "a", bench)] fn f() {}"#, "a"),
            (r#"#[cfg(feature = "a")] #[path = "more/a.rs"] mod b;"#, "a"),
            (
                r#"macro_rules! m { () => { #[bench] fn f() {} } } #[cfg(feature = "a")] m!();"#,
                "a",
            ),
            (
                r#"#[cfg(any(feature = "a", feature = "on"))] #[bench] fn f() {}"#,
                "",
            ),
            (
                r#"#[cfg(all(unix, feature = "a", feature = "b"))] #[bench] fn f() {}"#,
                "a b",
            ),
        ] {
            let files = [("suite.rs", code), ("more/a.rs", "#[bench] fn f() {}")];
            let files = files.map(|(path, code)| (path.into(), code.to_owned()));
            let mut words = Vec::new();
            for condition in find("suite.rs".as_ref(), &files) {
                words.extend(condition.is_for_all.then(|| "all:".to_owned()));
                let missing = condition.missing(&|one| *one == Switch::Feature("on".into()));
                let name = |switch| match switch {
                    Switch::Feature(name) | Switch::Name(name) => name,
                    Switch::Without(name) => format!("-{name}"),
                    Switch::TargetFeature(name) => format!("+{name}"),
                };
                words.extend(missing.into_iter().map(name));
            }
            assert_eq!(words.join(" "), expected, "{code}");
        }
    }
}
