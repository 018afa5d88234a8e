//! Finds the `cfg` conditions that benchmarks stand behind, and what would turn them on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};

use super::benchmark_code::{self, has_benchmark};
use crate::project::rust_source::{self, Source, Token};
use crate::warning::Switch;

/// These are on without being asked for, where the processor has them at all.
const USUAL_TARGET_FEATURES: [&str; 4] = ["sse", "sse2", "fxsr", "neon"];

/// Any other name, such as `unix` or `miri`, is not the user's to choose.
const CHOSEN_NAMES: [&str; 3] = ["bench", "nightly", "unstable"];

pub(super) struct Condition {
    expression: CfgExpr,
    /// Without it, the target has no benchmark at all.
    pub is_for_all: bool,
}

/// `files` are those of one target with their code, and `root` is its first.
pub(super) fn find(root: &Path, files: &[(PathBuf, Source)]) -> Vec<Condition> {
    let has_libtest =
        || (files.iter()).any(|(_, code)| benchmark_code::has_libtest_benchmark(code));
    let mut conditions = Vec::new();
    for (path, code) in files {
        let lists = rust_source::lists(code.tokens_if_it_has("cfg")).enumerate();
        let items = lists.flat_map(|(place, list)| {
            rust_source::statements(list).map(move |item| (place == 0, item))
        });
        for (is_outermost, item) in items {
            for (at, attribute) in item
                .iter()
                .enumerate()
                .filter(|(_, one)| one.is_attribute())
            {
                let [name, list] = &attribute.inner[..] else {
                    continue;
                };
                let (is_inner, mut added) = (attribute.is("#!["), list.arguments().skip(1));
                let guards_benchmark = match (&*name.text, is_inner) {
                    ("cfg_attr", false) => added.any(benchmark_code::marks_benchmark),
                    ("cfg_attr", true) => {
                        added.any(benchmark_code::turns_on_libtest) && has_libtest()
                    }
                    ("cfg", true) => path == root || has_benchmark(code.tokens()),
                    ("cfg", false) => {
                        let before = item[..at].iter().rposition(|token| !token.is("#["));
                        holds_benchmark(&item[before.map_or(0, |before| before + 1)..], files)
                    }
                    _ => false,
                };
                let text =
                    rust_source::words(list.arguments().next().unwrap_or_default()).join(" ");
                if let (true, Ok(expression)) = (guards_benchmark, text.parse()) {
                    conditions.push(Condition {
                        expression,
                        is_for_all: is_inner && is_outermost && path == root,
                    });
                }
            }
        }
    }
    conditions
}

/// It follows a module into its files, and a macro's call to its definition.
fn holds_benchmark(item: &[Token], files: &[(PathBuf, Source)]) -> bool {
    if let Some(name) = benchmark_code::declared_module(item) {
        let file = benchmark_code::module_path(item).map(PathBuf::from);
        let stem = file.as_ref().and_then(|file| file.file_stem()?.to_str());
        let name = stem.filter(|stem| *stem != "mod").unwrap_or(name);
        let is_inside = |path: &Path| path.with_extension("").iter().any(|part| part == name);
        return (files.iter()).any(|(path, code)| is_inside(path) && has_benchmark(code.tokens()));
    }
    let macro_has_benchmark = |name: &str| {
        let lists =
            (files.iter()).flat_map(|(_, code)| rust_source::lists(code.tokens_if_it_has(name)));
        lists.flat_map(|list| list.windows(4)).any(|four| {
            four[0].is("macro_rules") && four[2].is(name) && has_benchmark(&four[3].inner)
        })
    };
    let is_prefix = |token: &Token| token.is_attribute() || token.is("pub") || token.is("(");
    match &item[item.iter().take_while(|token| is_prefix(token)).count()..] {
        [keyword, ..] if keyword.is("use") || keyword.is("extern") => false,
        [name, bang, ..] if bang.is("!") && macro_has_benchmark(&name.text) => true,
        _ => has_benchmark(item),
    }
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
            (r#"/* #[cfg(feature = "a")] */ #[bench] fn f() {}"#, ""),
            (r#"#[cfg(feature = "a")] fn f() { g("Criterion") }"#, ""),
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
            let files = files.map(|(path, code)| (path.into(), Source::new(code)));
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
