//! Damages a valid text, in the ways that reach far into a parser.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use super::parsers::PARSERS;

const NUMBERS: [&str; 12] = [
    "0",
    "-1",
    "0.0",
    "1e308",
    "1e-320",
    "NaN",
    "inf",
    "4294967295",
    "18446744073709551616",
    "1,5",
    "",
    "1e999",
];

const MARKS: [&str; 24] = [
    "\n", "\r", " ", "  ", "\t", "\"", "'", ",", ";", ".", ":", "::", "/", "[", "]", "{", "}", "│",
    "├─ ", "╰─ ", "é", "🚀", "\u{feff}", "null",
];

#[test]
fn each_parser_refuses_a_damaged_text_or_gives_something_usable() {
    for parser in PARSERS {
        let outcome = TestRunner::new(super::config(200)).run(&mutated((parser.seeds)()), |text| {
            (parser.check)(&text);
            Ok(())
        });
        assert!(outcome.is_ok(), "{}: {outcome:?}", parser.name);
    }
}

fn mutated(seeds: Vec<String>) -> impl Strategy<Value = String> {
    let edits = vec(
        (0..6_u8, any::<Index>(), any::<Index>(), any::<char>()),
        0..6,
    );
    (select(seeds), edits).prop_map(|(mut text, edits)| {
        for (kind, at, choice, letter) in edits {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            let end = text.floor_char_boundary(start + choice.index(60));
            match kind {
                0 => text.insert(start, letter),
                1 => text.insert_str(start, MARKS[choice.index(MARKS.len())]),
                2 => text.replace_range(start..end, ""),
                3 => text.insert_str(start, &text[start..end].repeat(2)),
                _ => {
                    let from = text[start..]
                        .find(|c: char| c.is_ascii_digit())
                        .map_or(start, |found| start + found);
                    let rest =
                        text[from..].trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
                    text.replace_range(
                        from..text.len() - rest.len(),
                        NUMBERS[choice.index(NUMBERS.len())],
                    );
                }
            }
        }
        text
    })
}
