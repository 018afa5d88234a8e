//! Replaces the values of configured variables in a testbed's flags by digests.
//!
//! It works on the text of the flags, because stored records may hold the values in that
//! text. Those then get the same name as new ones, and their series join.

use std::sync::LazyLock;

use regex::Regex;

const DIGEST_LENGTH: usize = 12;

/// The words that follow the variables: compiler options, and benchtrail's own settings.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(-[CZ] ?|--cfg[ =]|input=|benches-from=)\S+|no-default-features|unaligned";
    Regex::new(&format!("((^| )({word}))*$")).expect("it is valid")
});

/// A compiler option whose argument is the next word, and may look like a variable.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(^|=)(-[CZLl]|--(cfg|check-cfg|codegen|emit|extern|remap-path-prefix))$";
    Regex::new(pattern).expect("it is valid")
});

/// `configured` has today's variables, whose values need no guess about where they end.
/// Applying it twice changes nothing more.
pub(super) fn with_digests(flags: &str, configured: &[(String, String)]) -> String {
    let mut configured = Vec::from_iter(configured.iter().filter(|(name, _)| !is_readable(name)));
    configured.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    let padded = configured
        .into_iter()
        .fold(format!(" {flags} "), |text, (name, value)| {
            let is_whole = |rest: &str| {
                rest.split(' ').next().is_some_and(|next| {
                    next.is_empty() || next.contains(['-', '=']) || next == "unaligned"
                })
            };
            let value = value.replace('\x1f', " ");
            match text.split_once(&format!(" {name}={value} ")) {
                Some((start, rest)) if is_whole(rest) => {
                    format!("{start} {name}={} {rest}", digest(&value))
                }
                _ => text,
            }
        });
    let flags = &padded[1..padded.len() - 1];
    let settings = SETTINGS
        .find(flags)
        .map_or(flags.len(), |found| found.start());
    // Each part is a readable word, or a variable's name with the words of its value.
    let mut parts: Vec<(&str, Option<Vec<&str>>)> = Vec::new();
    for word in flags[..settings].split(' ') {
        let variable = word
            .split_once('=')
            .filter(|_| !word.starts_with(['-', '=']));
        match (parts.last_mut(), variable) {
            (Some((_, Some(value))), _) if !variable.is_some_and(starts_variable) => {
                value.push(word)
            }
            (Some((last, None)), _) if OPTION.is_match(last) => parts.push((word, None)),
            (_, Some((name, value))) if !is_readable(name) && !is_digest(value) => {
                parts.push((name, Some(vec![value])))
            }
            _ => parts.push((word, None)),
        }
    }
    let parts = parts.into_iter().map(|(word, value)| match value {
        Some(words) => format!("{word}={}", digest(&words.join(" "))),
        None => word.to_owned(),
    });
    Vec::from_iter(parts).join(" ") + &flags[settings..]
}

/// Inside a value, only a word that is written like a variable is taken for the next one.
fn starts_variable((name, value): (&str, &str)) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    name.bytes().all(is_usual) && !value.is_empty() || is_digest(value)
}

/// These hold options of the compiler, which a reader needs to tell testbeds apart.
fn is_readable(name: &str) -> bool {
    name == "RUSTFLAGS"
        || name.starts_with("CARGO_") && name.ends_with("RUSTFLAGS")
        || name.starts_with("CARGO_PROFILE_")
        || ["CARGO_BUILD_TARGET", "CARGO_INCREMENTAL", "input"].contains(&name)
}

fn is_digest(value: &str) -> bool {
    let hex = value.strip_prefix('#').unwrap_or_default();
    hex.len() == DIGEST_LENGTH && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn digest(value: &str) -> String {
    format!(
        "#{}",
        &blake3::hash(value.as_bytes()).to_hex()[..DIGEST_LENGTH]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_values_of_configured_variables_are_replaced() {
        let hidden = digest;
        for (flags, expected) in [
            ("", String::new()),
            (
                "-C lto=fat -L native=lib unaligned",
                "-C lto=fat -L native=lib unaligned".into(),
            ),
            ("URL=a://b?c=d", format!("URL={}", hidden("a://b?c=d"))),
            (
                "A=x -p y=z B= RUSTFLAGS=-C panic=abort -g proxy=p -Clto input=data",
                format!(
                    "A={} RUSTFLAGS=-C panic=abort -g proxy={} -Clto input=data",
                    hidden("x -p y=z B="),
                    hidden("p")
                ),
            ),
            ("A=1 B=2", format!("A={} B={}", hidden("1"), hidden("2"))),
        ] {
            assert_eq!(with_digests(flags, &[]), expected);
            assert_eq!(with_digests(&expected, &[]), expected);
        }
    }

    #[test]
    fn no_part_of_a_configured_value_stays() {
        for value in ["a input=private", "a -Cprivate", "a PRIVATE=b"] {
            let configured = [("MY_RUSTFLAGS".to_owned(), value.to_owned())];
            let masked = with_digests(&format!("MY_RUSTFLAGS={value} -g"), &configured);
            assert_eq!(masked, format!("MY_RUSTFLAGS={} -g", digest(value)));
            assert_eq!(with_digests(&masked, &[]), masked);
        }
    }
}
