//! What a unit, as other tools spell it, says of its metric.

use benchtrail_reports::{Better, TIME};

use crate::amounts::{in_base, is_rate};
use crate::cli::Hints;
use crate::record::Metric;

const TIME_WORDS: [(&str, &str); 12] = [
    ("nanosecond", "ns"),
    ("nsec", "ns"),
    ("nano", "ns"),
    ("microsecond", "us"),
    ("usec", "us"),
    ("micro", "us"),
    ("millisecond", "ms"),
    ("msec", "ms"),
    ("milli", "ms"),
    ("second", "s"),
    ("sec", "s"),
    ("minute", "min"),
];

const OF_ONE: [&str; 6] = [
    "/iter",
    "/op",
    "_per_iter",
    "_per_op",
    " per iter",
    " per op",
];

/// The factor to a unit's base, and that base.
fn base(unit: &str) -> (f64, &str) {
    let lowered = unit.to_lowercase();
    let of_one = OF_ONE.iter().find_map(|end| lowered.strip_suffix(end));
    let of_one = of_one.unwrap_or(&lowered);
    let spelled = TIME_WORDS
        .iter()
        .find(|(word, _)| of_one.trim_end_matches('s') == *word);
    match in_base(spelled.map_or(of_one, |(_, short)| short)) {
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
    is_size || ["ns", "B", "count", "%"].contains(&base(amount).1) || is_rate(text) || is_time(text)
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
/// The direction is the `stated` one, else that of a time or a rate, else the hinted one.
pub(super) fn metric(
    name: &str,
    unit: &str,
    stated: Option<Better>,
    hints: &Hints,
) -> (Metric, f64) {
    let (name, unit) = match &hints.unit {
        Some(hinted) if unit.is_empty() && needs_unit(name) => ("", &**hinted),
        _ => (name, unit),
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
    let metric = Metric {
        name: name.to_owned(),
        unit: unit.to_owned(),
        better: stated.unwrap_or(usual),
    };
    (metric, factor)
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
            let (found, factor) = metric(name, unit, None, &Hints::default());
            let Metric { name, unit, better } = found;
            assert_eq!(format!("{name} {unit} {better:?} {factor}"), expected);
        }
    }
}
