//! What the `fuzz` example calls.

use super::parsers::PARSERS;

/// Writes the seeds of the parser with this name into `corpus`, and returns its check.
pub fn fuzzed(name: &str, corpus: &std::path::Path) -> fn(&str) {
    let Some(parser) = PARSERS.iter().find(|one| one.name == name) else {
        panic!(
            "PARSER must be one of {:?}",
            Vec::from_iter(PARSERS.iter().map(|one| one.name))
        );
    };
    std::fs::create_dir_all(corpus).unwrap();
    for (number, seed) in (parser.seeds)().iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
    parser.check
}
