//! Tells from Rust code whether it holds benchmarks, before anything is compiled.

use crate::project::rust_source::{self, Source, Token};

/// Whether the code defines or registers a benchmark of any framework.
pub(super) fn has_benchmark(tokens: &[Token]) -> bool {
    let is_use = |three: &[Token]| {
        three[0].is(".") && three[1].text.starts_with("bench_") && three[2].is("(")
    };
    let is_group = |two: &[Token]| two[0].text.ends_with("_group") && two[1].is("!");
    let is_sign = |token: &Token| {
        token.is("Criterion")
            || token.is("Bencher")
            || token.attributes().into_iter().any(marks_benchmark)
    };
    rust_source::lists(tokens).any(|list| {
        list.iter().any(is_sign) || list.windows(2).any(is_group) || list.windows(3).any(is_use)
    })
}

/// Takes an attribute without its brackets, such as `divan::bench(args = [1])`.
pub(super) fn marks_benchmark(attribute: &[Token]) -> bool {
    let name = attribute.iter().rfind(|token| token.is_name());
    name.is_some_and(|name| name.is("bench") || name.text.ends_with("_benchmark"))
}

/// Whether the code has the standard library's `#[bench]`.
pub(super) fn has_libtest_benchmark(source: &Source) -> bool {
    let tokens = rust_source::all(source.tokens_if_it_has("bench"));
    let mut attributes = tokens.flat_map(Token::attributes);
    attributes.any(|attribute| matches!(attribute, [name] if name.is("bench")))
}

/// Whether a crate with this root asks for the unstable `test`.
pub(super) fn needs_nightly(root: &Source) -> bool {
    let tokens = rust_source::all(root.tokens_if_it_has("feature"));
    tokens.flat_map(Token::attributes).any(turns_on_libtest)
}

/// Takes an attribute without its brackets.
pub(super) fn turns_on_libtest(attribute: &[Token]) -> bool {
    matches!(attribute, [name, list]
        if name.is("feature") && list.inner.iter().any(|feature| feature.is("test")))
}

/// The value of the `#[path]` among these tokens.
pub(super) fn module_path(item: &[Token]) -> Option<String> {
    let mut attributes = item.iter().flat_map(Token::attributes);
    attributes.find_map(|attribute| match attribute {
        [name, _, path] if name.is("path") => path.string(),
        _ => None,
    })
}

/// The name of the module in another file that this item declares.
pub(super) fn declared_module(item: &[Token]) -> Option<&str> {
    match item {
        [.., keyword, name, end] if keyword.is("mod") && end.is(";") => Some(&name.text),
        _ => None,
    }
}
