//! What a unit, as other tools spell it, says of its metric.

use model::amounts::{in_base, is_rate};
use model::record::Metric;
use model::{Better, TIME};

use super::entry::Entry;
use crate::history::import::hints::Hints;

/// Each short unit of time, and then the words for it.
const TIME_WORDS: [&[&str]; 5] = [
    &["ns", "nanosecond", "nsec", "nano"],
    &["us", "microsecond", "usec", "micro"],
    &["ms", "millisecond", "msec", "milli"],
    &["s", "second", "sec"],
    &["min", "minute"],
];

const OF_ONE: &str = "/iter|/op|_per_iter|_per_op| per iter| per op";

/// The factor to a unit's base, and that base.
fn base(unit: &str) -> (f64, &str) {
    let lowered = unit.to_lowercase();
    let of_one = OF_ONE.split('|').find_map(|end| lowered.strip_suffix(end));
    let of_one = of_one.unwrap_or(&lowered);
    let word = of_one.trim_end_matches('s');
    let spelled = TIME_WORDS.iter().find(|all| all.contains(&word));
    match in_base(spelled.map_or(of_one, |all| all[0])) {
        (factor, "ns") => (factor, "ns"),
        _ if lowered == "count" => (1.0, "count"),
        _ if lowered == "bytes" || lowered == "byte" => (1.0, "B"),
        _ if unit.ends_with("elem/s") => (in_base(&unit.replace("elem", "item")).0, "item/s"),
        _ => in_base(unit),
    }
}

/// Whether a text can only be a unit, and no part of a name.
pub(super) fn is_unit(text: &str) -> bool {
    let amount = text.split('/').next().unwrap_or(text);
    let is_size = ["kb", "mb", "gb", "kib", "mib", "gib"].contains(&&*amount.to_lowercase());
    is_size || ["ns", "B", "count", "%"].contains(&base(amount).1) || is_rate(text)
}

pub(super) fn is_time(unit: &str) -> bool {
    base(unit).1 == "ns"
}

/// Whether a metric's name leaves open what was measured, or in which unit of time.
pub(super) fn needs_unit(name: &str) -> bool {
    ["", "value", "throughput", TIME].contains(&&*name.to_lowercase())
}

/// The metric, and the factor that takes a value to its unit.
///
/// The direction is the entry's own, else that of a time or a rate, else the hinted one.
pub(super) fn metric(entry: &Entry, hints: &Hints) -> (Metric, f64) {
    let (name, unit) = match &hints.unit {
        Some(hinted) if entry.unit.is_empty() && needs_unit(entry.metric) => ("", &**hinted),
        _ => (entry.metric, entry.unit),
    };
    let is_time = name.is_empty() || name.eq_ignore_ascii_case(TIME);
    let (factor, unit) = base(unit);
    let name = match () {
        () if is_time && unit == "ns" => TIME,
        () if !is_time => name,
        () if is_rate(unit) => "throughput",
        () => "value",
    };
    // As a name, `disk ops` is a count.
    let is_throughput = is_rate(unit)
        || unit.is_empty() && is_rate(name) && !name.to_lowercase().ends_with("ops")
        || name.to_lowercase().contains("throughput");
    let usual = match () {
        () if is_throughput => Better::Higher,
        () if unit == "ns" => Better::Lower,
        () => hints.better.unwrap_or(Better::Lower),
    };
    let (name, unit) = (name.to_owned(), unit.to_owned());
    let better = entry.better.unwrap_or(usual);
    (Metric { name, unit, better }, factor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_brought_to_their_base() {
        for (name, unit, expected) in [
            ("", "", "value  Lower 1"),
            ("Time", "US/iter", "time ns Lower 1000"),
            ("", "Seconds", "time ns Lower 1000000000"),
            ("", "ps", "time ns Lower 0.001"),
            ("", "QPS", "throughput QPS Higher 1"),
            ("", "MB/s", "throughput B/s Higher 1000000"),
            ("latency", "ms/op", "latency ns Lower 1000000"),
            ("", "KiB", "value B Lower 1024"),
            ("", "Kelem/s", "throughput item/s Higher 1000"),
            ("", "GFLOPS", "throughput GFLOPS Higher 1"),
            ("Throughput", "", "Throughput  Higher 1"),
            ("size", "", "size  Lower 1"),
            ("", "ops/hr", "throughput ops/hr Higher 1"),
            ("", "Jobs per Day", "throughput Jobs per Day Higher 1"),
            ("", "rows / 10 min", "throughput rows / 10 min Higher 1"),
            ("", "s⁻¹", "throughput s⁻¹ Higher 1"),
            ("req_per_sec", "", "req_per_sec  Higher 1"),
            ("", "allocs/op", "value allocs/op Lower 1"),
            ("disk-ops", "", "disk-ops  Lower 1"),
            ("", "PFLOPS", "throughput PFLOPS Higher 1"),
            ("", "loops", "value loops Lower 1"),
        ] {
            let mut entry = Entry::default();
            (entry.metric, entry.unit) = (name, unit);
            let (Metric { name, unit, better }, factor) = metric(&entry, &Hints::default());
            assert_eq!(format!("{name} {unit} {better:?} {factor}"), expected);
        }
    }
}
