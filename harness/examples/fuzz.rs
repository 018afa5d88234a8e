//! Fuzzes the parser that `PARSER` names, guided by coverage. The arguments are libFuzzer's,
//! and start with the folder of the corpus.
#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
static CHECK: std::sync::LazyLock<fn(&str)> = std::sync::LazyLock::new(|| {
    let corpus = std::env::args().nth(1).expect("a folder is needed");
    let name = std::env::var("PARSER").unwrap_or_default();
    cargo_benchtrail::fuzzed(&name, corpus.as_ref())
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(init: std::sync::LazyLock::force(&CHECK), |bytes: &[u8]| {
    CHECK(&String::from_utf8_lossy(bytes));
});

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("it needs the compiler flags in docs/architecture.md")
}
