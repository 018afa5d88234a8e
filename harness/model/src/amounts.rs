//! Percentages, quantities, times and units, as people type them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;

/// A share: 5% is 0.05.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = String;

    /// Only a whole number may go without the sign: 0.05 and 1.05 could each mean 5%.
    fn from_str(text: &str) -> Result<Self, String> {
        let number = match text.trim().strip_suffix('%') {
            Some(number) => number.trim().parse::<f64>().ok(),
            None => text.trim().parse::<u32>().ok().map(f64::from),
        };
        let number = number.filter(|number| number.is_finite() && *number >= 0.0);
        number.map(|number| Self(number / 100.0)).ok_or(format!(
            "`{text}` is not a percentage with its sign, such as 5% or 0.5%"
        ))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}

/// A number and a unit, which is matched to a metric's once that is known.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Quantity {
    number: f64,
    unit: String,
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let split = |end| Some((text.get(..end)?.parse::<f64>().ok()?, text[end..].trim()));
        match (1..=text.len().min(64)).rev().find_map(split) {
            Some((number, unit))
                if number.is_finite()
                    && !unit.starts_with(|c: char| ",._".contains(c) || c.is_ascii_digit()) =>
            {
                Ok(Self {
                    number,
                    unit: unit.to_owned(),
                })
            }
            _ => Err(format!(
                "`{text}` is not a plain number and a unit, such as 1500 ms or 23.5 fps"
            )),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str(format!("{} {}", self.number, self.unit).trim_end())
    }
}

impl Quantity {
    /// The number in `unit`, if that measures the same thing.
    pub fn to(&self, unit: &str) -> Option<f64> {
        let ((factor, base), (wanted_factor, wanted_base)) = (in_base(&self.unit), in_base(unit));
        (base.eq_ignore_ascii_case(wanted_base) || self.number == 0.0 && base.is_empty())
            .then(|| self.number * factor / wanted_factor)
    }
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelled = text
            .to_uppercase()
            .replace('I', "i")
            .trim_end()
            .trim_end_matches('B')
            .to_owned()
            + "B";
        let bytes = spelled
            .parse::<Quantity>()
            .ok()
            .and_then(|amount| amount.to("B"));
        // A bare 20 would mean bytes, and empty the cache at every run.
        let bytes = bytes.filter(|&bytes| bytes >= 0.0 && text.contains(char::is_alphabetic));
        bytes
            .map(|bytes| Self(bytes as u64))
            .ok_or(format!("`{text}` is not a size, such as 20GB"))
    }
}

/// The factor to a unit's base, which is `ns` for a time and has no prefix.
pub fn in_base(unit: &str) -> (f64, &str) {
    const TIMES: [(&str, f64); 8] = [
        ("ps", 1e-3),
        ("ns", 1.0),
        ("us", 1e3),
        ("µs", 1e3),
        ("μs", 1e3),
        ("ms", 1e6),
        ("s", 1e9),
        ("min", 60e9),
    ];
    const PREFIXES: [(&str, f64); 7] = [
        ("Ki", 1024.0),
        ("Mi", 1_048_576.0),
        ("Gi", 1_073_741_824.0),
        ("k", 1e3),
        ("K", 1e3),
        ("M", 1e6),
        ("G", 1e9),
    ];
    let prefixed = |&(prefix, factor): &(&str, f64)| {
        let base = unit.strip_prefix(prefix)?;
        ["B", "B/s", "item/s", "char/s", "Hz"]
            .contains(&base)
            .then_some((factor, base))
    };
    match TIMES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit))
    {
        Some(&(_, factor)) => (factor, "ns"),
        None if unit == "count" => (1.0, ""),
        None => PREFIXES.iter().find_map(prefixed).unwrap_or((1.0, unit)),
    }
}

/// Whether a unit is anything per time.
pub fn is_rate(unit: &str) -> bool {
    static RATE: LazyLock<Regex> = LazyLock::new(|| {
        let time = "(?:(?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)|m|mins?|minutes?|\
            h|hrs?|hours?|d|days?|w|wk|weeks?|mo|months?|y|yr|years?)";
        let ends = [
            &format!(r"(?:/|(?:^|[ _-])per[ _-])\s*[0-9]*\s*{time}\.?"),
            &format!(r"(?:^|[ ·*]){time}(?:\^-1|-1|⁻¹)"),
            "(?:^|[ _-])[kmgtpe]?(?:ops|flops|iops|ips|[qrtfe]p[smh]|[kmgt]?i?bps|hz)",
            "persec(?:ond)?",
            "(?:^|[ _-])(?:ops|reqs?|requests|items|tok|toks|tokens|rows|msgs|it|iters?|bytes|\
            calls|docs|elems|evals|events|frames|lines|packets|queries|records|samples|txn?|[kmg]i?b)_(?:s|sec)",
        ];
        Regex::new(&format!("(?:{})$", ends.join("|"))).expect("it is valid")
    });
    RATE.is_match(&unit.to_lowercase())
}

/// For a rate, the factor to one per second, and a name that all of its spellings share.
pub fn per_second(unit: &str) -> Option<(f64, String)> {
    const SYNONYMS: [&str; 9] = [
        "B byte",
        "char character",
        "op operation",
        "iter it iteration",
        "item elem element",
        "req request",
        "query querie",
        "tok token",
        "msg message",
    ];
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(.+?)\s*(?:/|[ _-]per[ _-]|_)\s*([0-9]*)\s*(\pL+)\.?$")
            .expect("it is valid")
    });
    let unit = match &*unit.to_lowercase() {
        "rps" => "req/s",
        "qps" => "query/s",
        "fps" => "frame/s",
        "kbps" | "mbps" | "gbps" if unit.ends_with("bps") => &unit.replace("ps", "/s"),
        _ => unit,
    };
    let (_, [amount, count, time]) = PARTS.captures(unit).filter(|_| is_rate(unit))?.extract();
    let period = parse_duration(&format!("{count:1>1}{}", time.to_lowercase())).ok()?;
    let singular = |word: &str| word.trim().to_lowercase().trim_end_matches('s').to_owned();
    // A known word may have a prefix, which scales it as it does bytes.
    let known = (0..=2).find_map(|length| {
        let (prefix, word) = amount.split_at_checked(length)?;
        let has_word = |all: &&str| {
            all.split(' ')
                .any(|one| one == word || one == singular(word))
        };
        let name = SYNONYMS.into_iter().find(has_word)?.split(' ').next()?;
        let bytes = format!("{prefix}B");
        let (factor, base) = in_base(&bytes);
        (base == "B").then(|| (factor, name.to_owned()))
    });
    let (factor, name) = known.unwrap_or_else(|| match amount.ends_with(['b', 'B']) {
        // Only the letter case tells bits from bytes.
        true => (1.0, amount.to_owned()),
        false => (1.0, singular(amount)),
    });
    Some((factor / period.as_secs_f64(), format!("{name}/s")))
}

/// `90s`, `2 min`, `1.5s`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or(format!(
            "`{text}` is not a time above zero, such as 90s or 2m"
        ))
}

/// A config value may be a bare number or a string.
pub fn text_of(value: toml::Value) -> String {
    value.as_str().map_or(value.to_string(), String::from)
}

impl TryFrom<toml::Value> for Percent {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        text_of(value).parse()
    }
}

impl TryFrom<toml::Value> for Quantity {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        text_of(value).parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_is_never_guessed() {
        for text in ["5%", " 5 % ", "5", "+5.0%"] {
            assert_eq!(text.parse(), Ok(Percent(0.05)));
        }
        for text in ["0.05", "1.05", "2,5%", "-5%", "NaN%", "inf%", ""] {
            assert!(text.parse::<Percent>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_spellings_of_a_rate_share_a_name() {
        for (spellings, factor, name) in [
            (
                "ops/s|ops/sec|op/s|Ops / Second|operations per second|ops_per_sec|ops_s",
                1.0,
                "op/s",
            ),
            ("ops/ms|kops/s|K ops/sec", 1e3, "op/s"),
            ("RPS|requests/sec", 1.0, "req/s"),
            ("MB/s|MB/sec|Mbytes/s", 1e6, "B/s"),
            ("Mb/s", 1.0, "Mb/s"),
            ("Kitem/s|Kelem/sec", 1e3, "item/s"),
            ("Rows / 10 min", 1.0 / 600.0, "row/s"),
        ] {
            for unit in spellings.split('|') {
                assert_eq!(per_second(unit), Some((factor, name.to_owned())), "{unit}");
            }
        }
        for unit in ["ns/op", "allocs/op", "time_ms", "ops/0s", ""] {
            assert_eq!(per_second(unit), None, "{unit}");
        }
    }

    #[test]
    fn a_quantity_converts_only_within_its_kind() {
        for (text, unit, expected) in [
            ("200 ms", "ns", Some(2e8)),
            ("1.5s", "ms", Some(1500.0)),
            ("2e3 US", "ns", Some(2e6)),
            ("24 FPS", "fps", Some(24.0)),
            ("2 KiB", "B", Some(2048.0)),
            ("1 GB/s", "B/s", Some(1e9)),
            ("3", "count", Some(3.0)),
            ("0", "B", Some(0.0)),
            ("200", "ns", None),
            ("24 fps", "item/s", None),
            ("1 Mb", "B", None),
        ] {
            assert_eq!(
                text.parse::<Quantity>().unwrap().to(unit),
                expected,
                "{text}"
            );
        }
        for text in ["1,500 ms", "1 500 ms", "fast", "inf ms"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }
}
