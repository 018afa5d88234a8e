//! How numbers and commits are written for people, in pages and in the terminal alike.

use std::borrow::Cow;

use crate::{
    Blamed, Change, ChangeKind, Function, Instructions, Jump, Label, Movement, Pair, Report,
    Series, TIME, Verdict, word,
};

/// A value with its unit, to four digits: `1.234 µs`, `12.23 GB/s`.
pub fn quantity(value: f64, unit: &str) -> String {
    let (divisor, unit) = scale(value, unit);
    format!("{} {unit}", digits(value / divisor))
        .trim_end()
        .to_owned()
}

/// Before and after. Counts that four digits can't tell apart are written out.
pub fn pair(values: Pair<f64>, unit: &str) -> Pair<String> {
    let brief = values.map(|value| quantity(value, unit));
    let are_counts = values
        .into_iter()
        .all(|value| value >= 0.0 && value.fract() == 0.0);
    if brief.differs() || !values.differs() || !are_counts {
        return brief;
    }
    let name = unit_names(unit).swap_remove(0);
    values.map(|value| format!("{} {name}", grouped(value)).trim_end().to_owned())
}

/// The unit's names, each a thousand times the one before.
pub fn unit_names(unit: &str) -> Vec<String> {
    match unit {
        "ns" => ["ns", "µs", "ms", "s"].map(String::from).into(),
        "B" | "B/s" | "item/s" | "char/s" | "Hz" => ["", "k", "M", "G", "T"]
            .map(|prefix| format!("{prefix}{unit}"))
            .into(),
        "count" => vec![String::new()],
        "QPS" | "ops/s" | "ops/sec" | "iter/sec" => ["", "k ", "M ", "G "]
            .map(|prefix| format!("{prefix}{unit}"))
            .into(),
        _ => vec![unit.to_owned()],
    }
}

/// The divisor and the unit that suit values near `value`.
fn scale(value: f64, unit: &str) -> (f64, String) {
    let mut names = unit_names(unit);
    // From 999.95 on, four digits round to 1000.
    let reached = |&step: &usize| value.abs() >= 0.999_95 * 1e3_f64.powi(step as i32);
    let step = (1..names.len()).take_while(reached).count();
    (1e3_f64.powi(step as i32), names.swap_remove(step))
}

fn digits(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.3e}");
    }
    let decimals = (3.0 - value.abs().log10().floor()).max(0.0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 {
        text
    } else {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}

/// To so many significant digits.
pub fn rounded(value: f64, digits: i32) -> f64 {
    let decimals = digits - 1 - value.abs().log10().floor().clamp(-300.0, 300.0) as i32;
    let factor = 10_f64.powi(decimals.abs());
    let rounded = if decimals >= 0 {
        (value * factor).round() / factor
    } else {
        (value / factor).round() * factor
    };
    if rounded.is_finite() { rounded } else { value }
}

/// A ratio of new over old: `+8.2%`, `−25.0%`, or `×35.1` from three times on.
pub fn ratio(ratio: f64) -> String {
    in_one_notation([ratio]).concat()
}

/// `+7.9% to +8.5%`.
pub fn interval(ends: [f64; 2]) -> String {
    in_one_notation(ends).join(" to ")
}

/// From this ratio on, a change is written as `×3.0`.
const SMALLEST_FACTOR: f64 = 3.0;

fn in_one_notation<const N: usize>(ratios: [f64; N]) -> [String; N] {
    let are_large = ratios.iter().all(|&ratio| ratio >= SMALLEST_FACTOR);
    ratios.map(|ratio| match (ratio - 1.0) * 100.0 {
        _ if ratio.is_infinite() => "×∞".to_owned(),
        _ if ratio >= 1e6 => format!("×{}", digits(ratio)),
        _ if are_large && ratio >= 100.0 => format!("×{}", digits(ratio)),
        _ if are_large => format!("×{ratio:.1}"),
        percent if percent.abs() < 0.05 => "0.0%".to_owned(),
        percent => format!("{percent:+.1}%").replace('-', "−"),
    })
}

/// `±0.4%`, or nothing for none.
pub fn margin(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 => format!("±{percent:.1}%"),
        _ => String::new(),
    }
}

/// A ratio, or `+64 B` where `exact` values are under 1% apart.
pub fn size(of: Option<f64>, exact: Option<Pair<f64>>, unit: &str) -> String {
    match (of, exact) {
        (Some(of), Some(exact)) if (of - 1.0).abs() < 0.01 && exact.differs() => {
            let sign = if exact.new < exact.old { '−' } else { '+' };
            format!("{sign}{}", quantity(exact.difference().abs(), unit))
        }
        (of, _) => of.map_or("from zero".to_owned(), ratio),
    }
}

/// What the code did in a change.
pub fn code_size(series: &Series, change: &Change) -> String {
    let is_exact = change.interval.is_none() && change.code_ratio.is_none();
    let exact = is_exact.then_some(change.values());
    size(change.code_ratio.or(change.ratio), exact, &series.unit)
}

/// `app/suite/parse (+30.1%)`.
pub fn moved(series: &Series, change: &Change) -> String {
    let doubt = if change.is_provisional {
        ", not confirmed"
    } else {
        ""
    };
    format!(
        "{} ({}{doubt})",
        series.benchmark,
        code_size(series, change)
    )
}

/// Its size, or why it has none.
pub fn movement(movement: &Movement, unit: &str) -> String {
    let Some((from, to)) = movement.from.zip(movement.to) else {
        return String::new();
    };
    match movement.ratio {
        None if movement.verdict == Verdict::Inconclusive => "not paired".to_owned(),
        None if from == to => ratio(1.0),
        of => {
            let is_exact = movement.interval.is_none() && movement.has_moved();
            size(of, is_exact.then_some(Pair::new(from, to)), unit)
        }
    }
}

/// `×5.0 at abc1234, which awaits confirming`.
pub fn jump(jump: &Jump) -> String {
    let (size, commit) = (ratio(jump.ratio), short(&jump.commit));
    format!("{size} at {commit}, which awaits confirming")
}

/// A change's size and direction: `+30.1%, slower`.
pub fn change(series: &Series, change: &Change) -> String {
    let exact = change.interval.is_none().then_some(change.values());
    let size = size(change.ratio, exact, &series.unit);
    let direction = match (series.metric == TIME, series.is_regression(change)) {
        _ if change.code_has_no_part() => return format!("{size}, {}", change.other_cause()),
        (true, true) => "slower",
        (true, false) => "faster",
        (false, true) => "worse",
        (false, false) => "better",
    };
    match change.code_ratio {
        Some(code) if change.labels.contains(&Label::Layout) => {
            format!("{}, {direction} ({size} in this code layout)", ratio(code))
        }
        Some(code) => format!(
            "{}, {direction} ({size} with the redefined benchmark)",
            ratio(code)
        ),
        None => format!("{size}, {direction}"),
    }
}

/// Where a change stands, and its labels: `in force`, `confirmed`, `toolchain changed`.
pub fn standing(series: &Series, change: &Change) -> Vec<String> {
    let ended = if series.is_regression(change) {
        "recovered"
    } else {
        "undone"
    };
    let state = change.recovered_at.as_ref().map_or(
        if change.is_provisional {
            "not confirmed"
        } else {
            "in force"
        }
        .to_owned(),
        |at| format!("{ended} at {}", short(at)),
    );
    let label = |label: &Label| match label {
        Label::Redefined => "benchmark redefined".to_owned(),
        Label::Accepted => "accepted".to_owned(),
        other => format!("{} changed", word(other)),
    };
    let confirmed = (change.confirmed && change.interval.is_some()).then(|| "confirmed".to_owned());
    let remaining = change
        .remaining
        .map(|left| format!("partly undone, to {}", ratio(left)));
    [state]
        .into_iter()
        .chain(remaining)
        .chain(confirmed)
        .chain(change.labels.iter().map(label))
        .collect()
}

/// The total, and then a line for each function that moved.
pub fn instructions(counts: &Instructions) -> Vec<String> {
    by_function("instructions", counts)
}

pub fn by_function(noun: &str, counts: &Instructions) -> Vec<String> {
    let size = if counts.from > 0.0 {
        ratio(counts.to / counts.from)
    } else {
        "from zero".to_owned()
    };
    let total = format!(
        "{noun} {} to {} ({size})",
        grouped(counts.from),
        grouped(counts.to)
    );
    let function =
        |one: &Function| format!("  {} in {}", difference(one), shortened(&one.name, 160));
    [total]
        .into_iter()
        .chain(counts.functions.iter().map(function))
        .collect()
}

/// `+3,400`, `−12`.
fn difference(function: &Function) -> String {
    format!(
        "{}{}",
        if function.to < function.from {
            '−'
        } else {
            '+'
        },
        grouped((function.to - function.from).abs())
    )
}

/// A count with its thousands marked.
pub fn grouped(count: f64) -> String {
    let digits = format!("{count:.0}");
    digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect::<Vec<_>>()
        .join(",")
}

/// The same for a mean of counts, which need not be whole.
pub fn fractional(count: f64) -> String {
    match count < 100.0 {
        true => digits(count),
        false => grouped(count),
    }
}

/// `Tree::get` of `app::tree::Tree::get`, or of `<app::Tree as app::Lookup>::get`.
pub fn without_modules(function: &str) -> String {
    let Some((scope, name)) = function.rsplit_once("::") else {
        return function.to_owned();
    };
    let own_type = scope
        .trim_start_matches('<')
        .split(" as ")
        .next()
        .unwrap_or(scope);
    match own_type.rsplit("::").next() {
        Some(last) if own_type != scope || last.starts_with(char::is_uppercase) => {
            format!("{last}::{name}")
        }
        _ => name.to_owned(),
    }
}

/// Takes changed functions, data and files.
pub fn reaches(changes: impl Iterator<Item = impl ToString>) -> String {
    format!("of what changed, it reaches {}", listed(changes))
}

/// A culprit, with its details and all that it moved.
pub fn blamed(blamed: &Blamed<String>) -> Vec<String> {
    let moved = format!("it moved {}", listed(blamed.moved.iter()));
    let details = blamed.details().into_iter().chain([moved]);
    [blamed.title()]
        .into_iter()
        .chain(details.map(|line| format!("  {line}")))
        .collect()
}

/// How many of a report's times needed no timing.
pub fn carried(report: &Report) -> Option<String> {
    let times = report.series.iter().filter(|series| series.metric == TIME);
    let points = times.flat_map(|series| &series.points);
    let carried = points.clone().filter(|point| point.carried).count();
    let all = count(points.count(), "result");
    (carried > 0).then(|| {
        format!("Skipped {carried} of {all}, since the commit changed nothing that the benchmark reaches.")
    })
}

/// The last level over the first, and the changes found: `−41.0% ±3.2%, 2 steps`.
pub fn overall(series: &Series) -> String {
    let of_kind = |kind| {
        let number = series
            .changes
            .iter()
            .filter(|change| change.kind == kind)
            .count();
        (number > 0).then(|| count(number, &word(kind)))
    };
    let steps = [ChangeKind::Step, ChangeKind::Drift]
        .into_iter()
        .filter_map(of_kind)
        .reduce(|a, b| a + ", " + &b);
    let is_settled = series.points.iter().all(|point| !point.provisional);
    let steps = match (steps, is_settled) {
        (None, true) => "no change found".to_owned(),
        (None, false) => "not settled".to_owned(),
        (Some(steps), true) => steps,
        (Some(steps), false) => steps + ", not settled",
    };
    match &series.points[..] {
        [_, rest @ ..] if rest.iter().any(|point| !point.carried) => {
            let overall = series.since_first(0.0);
            if overall.ratio.is_none() {
                return steps;
            }
            // Beside a percentage it is in points, and beside a factor it is a share of that.
            let scale = overall.ratio.filter(|&ratio| ratio >= SMALLEST_FACTOR);
            let width = overall
                .interval
                .map_or(0.0, |[low, high]| (high - low) / 2.0 / scale.unwrap_or(1.0));
            let size = format!("{} {}", movement(&overall, &series.unit), margin(width));
            format!("{}, {steps}", size.trim_end())
        }
        [_, _, ..] if series.changes.is_empty() => "reaches no change".to_owned(),
        _ if series.changes.is_empty() => "one build so far".to_owned(),
        _ => steps,
    }
}

/// Where a change happened: its commit, or a range for a drift or where commits are
/// unmeasured.
pub fn place(change: &Change) -> String {
    match &change.until {
        Some(until) => format!("{}..{}", short(&change.previous), short(until)),
        None => range(&change.previous, &change.commit, change.unmeasured),
    }
}

pub fn range(previous: &str, commit: &str, unmeasured: usize) -> String {
    if unmeasured == 0 {
        short(commit).to_owned()
    } else {
        format!("{}..{}", short(previous), short(commit))
    }
}

/// Seven digits of a hash. An imported file may name its commits otherwise, and those
/// stay whole.
pub fn short(commit: &str) -> &str {
    let is_hash = commit.len() >= 32 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { &commit[..7] } else { commit }
}

/// `1 commit`, `2 commits`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c`, and past eight, `and 3 more`.
pub fn listed(mut items: impl Iterator<Item = impl ToString>) -> String {
    let first = items
        .by_ref()
        .take(8)
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Whether a terminal or a page would obey it, as it does an escape code or a change of
/// the writing's direction.
pub fn is_hidden(c: char) -> bool {
    let turns = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    turns || c.is_control() && c != '\t'
}

/// On one line, with each hidden character spelled out.
pub fn printable(text: &str) -> String {
    printable_lines(text).replace('\n', "\\n")
}

/// The same, but it keeps its lines.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    let is_spelled = |c| c != '\n' && is_hidden(c);
    if !text.contains(is_spelled) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.replace("\r\n", "\n").chars() {
        match is_spelled(c) {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown.into()
}

/// An id for a table, where a long one would pad every row. Ids differ at both ends.
pub fn abridged(id: &str) -> String {
    const END: usize = 60;
    let characters: Vec<_> = id.chars().collect();
    match characters.len().checked_sub(END).filter(|&rest| rest > END) {
        Some(rest) => [&characters[..END], &['…'], &characters[rest..]]
            .concat()
            .into_iter()
            .collect(),
        None => id.to_owned(),
    }
}

/// Cut to `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        text.to_owned()
    } else {
        format!("{text:.*}…", most - 1)
    }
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
        assert_eq!(
            [1.082, 0.75, 0.9999, 35.12].map(ratio),
            ["+8.2%", "−25.0%", "0.0%", "×35.1"]
        );
    }
}
