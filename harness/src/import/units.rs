//! What a unit, as other tools spell it, says of its metric.

use benchtrail_reports::{Better, TIME};

use crate::amounts::{in_base, is_rate};
use crate::record::Metric;

const TIME_WORDS: [(&str, &str); 5] = [
    ("nanosecond", "ns"),
    ("microsecond", "us"),
    ("millisecond", "ms"),
    ("second", "s"),
    ("sec", "s"),
];

/// The metric, and the factor that takes a value to its unit. With no name and no unit,
/// it is a time in ns.
pub(super) fn metric(name: &str, unit: &str, better: Option<Better>) -> (Metric, f64) {
    let is_time = name.is_empty() || name.eq_ignore_ascii_case(TIME);
    let lowered = unit.to_lowercase();
    let of_one = ["/iter", "/op"]
        .iter()
        .find_map(|end| lowered.strip_suffix(end))
        .unwrap_or(&lowered);
    let spelled = TIME_WORDS
        .iter()
        .find(|(word, _)| of_one.trim_end_matches('s') == *word);
    let (factor, unit) = match in_base(spelled.map_or(of_one, |(_, short)| short)) {
        (factor, "ns") => (factor, "ns"),
        _ if unit.is_empty() && is_time => (1.0, "ns"),
        _ if lowered == "count" => (1.0, "count"),
        _ if lowered == "bytes" => (1.0, "B"),
        _ if unit.ends_with("elem/s") => (in_base(&unit.replace("elem", "item")).0, "item/s"),
        _ => in_base(unit),
    };
    let name = match () {
        () if is_time && unit == "ns" => TIME,
        () if !is_time => name,
        () if is_rate(unit) => "throughput",
        () => "value",
    };
    let is_throughput = is_rate(unit) || name.to_lowercase().contains("throughput");
    let better = better.unwrap_or(if is_throughput {
        Better::Higher
    } else {
        Better::Lower
    });
    (
        Metric {
            name: name.to_owned(),
            unit: unit.to_owned(),
            better,
        },
        factor,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_brought_to_their_base() {
        for (name, unit, expected) in [
            ("", "", "time ns Lower 1"),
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
        ] {
            let (Metric { name, unit, better }, factor) = metric(name, unit, None);
            assert_eq!(format!("{name} {unit} {better:?} {factor}"), expected);
        }
    }
}
