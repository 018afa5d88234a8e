//! Recognises the output of tools that can't be read, to say what to import in its place.

use anyhow::{Error, anyhow};
use regex::Regex;

const MEASURE_IT: &str = "save its results as a CSV, or let `cargo benchtrail run` measure them";

/// Each with a pattern that one of its lines has, and the advice.
const FORMATS: [(&str, &str, &str); 4] = [
    (
        "a table of hyperfine",
        r#"(?i)^\W*command\W+mean\W.*\bmax\b(?:\W+(?:parameter_\w+|\w?s|relative))*\W*$"#,
        "import what `hyperfine --export-json` writes",
    ),
    (
        "the log of criterion",
        r"\btime:\s+\[.* .* .*\]",
        "import the folder `target/criterion`",
    ),
    ("the log of libtest", r"^test .* bench: .*/iter", MEASURE_IT),
    ("the log of divan", r"fastest\s+│ slowest", MEASURE_IT),
];

pub(super) fn explain(text: &str) -> Option<Error> {
    FORMATS.iter().find_map(|(name, pattern, advice)| {
        let pattern = Regex::new(pattern).expect("it is valid");
        let is_it = text.lines().any(|line| pattern.is_match(line));
        is_it.then(|| anyhow!("it is {name}, which can't be imported; {advice}"))
    })
}
