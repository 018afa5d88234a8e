//! How numbers and commits are written for people, in pages and in the terminal alike.

use crate::{Change, Point, Series, TIME};

/// A value with its unit, to four digits: `1.234 µs`, `12.23 GB/s`.
pub fn quantity(value: f64, unit: &str) -> String {
    let (divisor, unit) = scale(value, unit);
    format!("{} {unit}", digits(value / divisor)).trim_end().to_owned()
}

/// The divisor and the unit that suit values near `value`.
pub(crate) fn scale(value: f64, unit: &str) -> (f64, String) {
    let names: Vec<String> = match unit {
        "ns" => ["ns", "µs", "ms", "s"].map(String::from).into(),
        "B" | "B/s" | "item/s" | "char/s" | "Hz" => {
            ["", "k", "M", "G", "T"].map(|prefix| format!("{prefix}{unit}")).into()
        }
        "count" => vec![String::new()],
        _ => vec![unit.to_owned()],
    };
    // From 999.95 on, four digits round to 1000.
    let reached = |&step: &usize| value.abs() >= 0.999_95 * 1e3_f64.powi(step as i32);
    let step = (1..names.len()).take_while(reached).count();
    (1e3_f64.powi(step as i32), names[step].clone())
}

pub(crate) fn digits(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.3e}");
    }
    let decimals = (3.0 - value.abs().log10().floor()).max(0.0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// A ratio of new over old: `+8.2%`, `−25.0%`, or `×35.1` from three times on.
pub fn ratio(ratio: f64) -> String {
    in_one_notation([ratio]).concat()
}

/// `+7.9% to +8.5%`.
pub fn interval(ends: [f64; 2]) -> String {
    in_one_notation(ends).join(" to ")
}

fn in_one_notation<const N: usize>(ratios: [f64; N]) -> [String; N] {
    let are_large = ratios.iter().all(|&ratio| ratio >= 3.0);
    ratios.map(|ratio| match (ratio - 1.0) * 100.0 {
        _ if are_large => format!("×{ratio:.1}"),
        percent if percent.abs() < 0.05 => "0.0%".to_owned(),
        percent => format!("{percent:+.1}%").replace('-', "−"),
    })
}

/// Half the width of a point's interval, as `±0.4%`. It is empty for the newest point or an exact value.
pub fn margin(point: &Point) -> String {
    match (point.interval[1] - point.interval[0]) / 2.0 / point.value * 100.0 {
        percent if percent > 0.0 => format!("±{percent:.1}%"),
        _ => String::new(),
    }
}

/// A change's size and direction: `+30.1%, slower`.
pub fn change(series: &Series, change: &Change) -> String {
    let direction = match (series.metric == TIME, series.is_regression(change)) {
        (true, true) => "slower",
        (true, false) => "faster",
        (false, true) => "worse",
        (false, false) => "better",
    };
    format!("{}, {direction}", change.ratio.map_or("from zero".to_owned(), ratio))
}

/// The last point over the first, and the steps found: `−41.0% ±3.2%, 2 steps`.
pub fn overall(series: &Series) -> String {
    let steps = if series.changes.is_empty() {
        "no step found".to_owned()
    } else {
        count(series.changes.len(), "step")
    };
    match &series.points[..] {
        [first, rest @ ..] if rest.iter().any(|point| !point.carried) => {
            let last = &rest[rest.len() - 1];
            if first.value <= 0.0 || rest.iter().any(|point| point.unpaired) {
                return steps;
            }
            let overall = last.value / first.value;
            let [a, b] =
                [first, last].map(|point| (point.interval[1] - point.interval[0]) / 2.0 / point.value);
            let margin = a.hypot(b) * overall * 100.0;
            format!(
                "{}{}, {steps}",
                ratio(overall),
                if margin > 0.0 { format!(" ±{margin:.1}%") } else { String::new() }
            )
        }
        _ if series.changes.is_empty() => "one build so far".to_owned(),
        _ => steps,
    }
}

/// Where a change happened: its commit, or the range if some commits in it are unmeasured.
pub fn place(change: &Change) -> String {
    match change.unmeasured {
        0 => short(&change.commit).to_owned(),
        _ => format!("{}..{}", short(&change.previous), short(&change.commit)),
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// `1 commit`, `2 commits`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c`, and past eight, `and 3 more`.
pub fn listed(mut items: impl Iterator<Item = String>) -> String {
    let first = items.by_ref().take(8).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Names and subjects can hold line breaks and escape codes, which a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Cut to `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() { text.to_owned() } else { format!("{text:.*}…", most - 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_take_a_fitting_unit() {
        for (value, unit, expected) in [
            (0.0, "ns", "0 ns"),
            (0.0421, "ns", "0.0421 ns"),
            (999.99, "ns", "1 µs"),
            (1.4432e8, "ns", "144.3 ms"),
            (7.2e12, "ns", "7200 s"),
            (1.223e10, "B/s", "12.23 GB/s"),
            (12_340.0, "count", "12340"),
            (-7.0, "fps", "-7 fps"),
        ] {
            assert_eq!(quantity(value, unit), expected);
        }
    }

    #[test]
    fn ratios_read_as_percent_or_factor() {
        assert_eq!([1.082, 0.75, 0.9999, 35.12].map(ratio), ["+8.2%", "−25.0%", "0.0%", "×35.1"]);
    }
}
