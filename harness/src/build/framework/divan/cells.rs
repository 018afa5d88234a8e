//! Turns the cells of divan's table into metrics.

use anyhow::{Context, Result, bail};
use model::amounts::in_base;
use model::{ALLOCATION_METRICS, Better, THROUGHPUTS, TIME};

use crate::build::framework::Reading;

/// The smallest time that divan prints. Zero has no logarithm, so it reads as this.
const RESOLUTION_NS: f64 = 0.001;

/// The heading of the block for each of `ALLOCATION_METRICS`.
const BLOCKS: [&str; 5] = ["alloc:", "dealloc:", "grow:", "shrink:", "max alloc:"];

/// Of each of `THROUGHPUTS`.
const RATES: [&str; 4] = ["B/s", "char/s", "item/s", "Hz"];

/// divan leaves out a block that is all zero.
pub(super) fn zero_allocations() -> impl Iterator<Item = Reading> {
    let zero = |name, unit| Reading::new(name, unit, Better::Lower, 0.0);
    ALLOCATION_METRICS
        .into_iter()
        .flat_map(move |(count, bytes)| [zero(count, "count"), zero(bytes, "B")])
}

fn split(cell: &str) -> Result<(f64, &str)> {
    let (number, unit) = cell.split_once(' ').unwrap_or((cell, ""));
    Ok((
        number
            .parse()
            .with_context(|| format!("`{cell}` holds no number"))?,
        unit,
    ))
}

fn unknown_unit(cell: &str) -> String {
    format!("`{cell}` has an unknown unit")
}

/// Multiplies in a prefix such as `K` or `Mi`. The rounding undoes binary error: 1.001
/// × 1000.
fn scaled(number: f64, factor: f64) -> f64 {
    if factor == 1.0 {
        number
    } else {
        (number * factor * 1e3).round() / 1e3
    }
}

fn prefix(prefix: &str) -> Option<f64> {
    let (letter, base) = prefix
        .strip_suffix('i')
        .map_or((prefix, 1000.0_f64), |letter| (letter, 1024.0));
    Some(
        base.powi(
            ["", "K", "M", "G", "T", "P"]
                .iter()
                .position(|&known| known == letter)? as i32,
        ),
    )
}

pub(super) fn time(cell: &str) -> Result<Reading> {
    let (number, unit) = split(cell)?;
    let factor = match in_base(unit) {
        (factor, "ns") => factor,
        // divan also prints minutes, hours and days, each as one letter.
        _ if ["m", "h", "d"].contains(&unit) => {
            humantime::parse_duration(&format!("1{unit}"))?.as_nanos() as f64
        }
        _ => bail!(unknown_unit(cell)),
    };
    anyhow::ensure!(
        number.is_finite() && number >= 0.0,
        "`{cell}` is not a time"
    );
    Ok(Reading::new(
        TIME,
        "ns",
        Better::Lower,
        scaled(number, factor).max(RESOLUTION_NS),
    ))
}

/// A cell under a benchmark's row: a throughput, or a line of the allocation block
/// `heading`.
pub(super) fn detail(cell: &str, heading: Option<&str>) -> Result<Option<Reading>> {
    let (number, unit) = split(cell)?;
    let with_unit = |name, base: &str, better| {
        Some(Reading::new(
            name,
            base,
            better,
            scaled(number, prefix(unit.strip_suffix(base)?)?),
        ))
    };
    let reading = match heading {
        None => RATES
            .into_iter()
            .zip(THROUGHPUTS)
            .find_map(|(base, name)| with_unit(name, base, Better::Higher)),
        Some(heading) => {
            let block = BLOCKS
                .iter()
                .position(|block| *block == heading)
                .map(|at| ALLOCATION_METRICS[at]);
            let (count, bytes) =
                block.with_context(|| format!("`{heading}` is an unknown block"))?;
            if unit.is_empty() {
                Some(Reading::new(count, "count", Better::Lower, number))
            } else {
                with_unit(bytes, "B", Better::Lower)
            }
        }
    };
    // A time of zero gives a throughput of `inf`.
    Ok(Some(reading.with_context(|| unknown_unit(cell))?)
        .filter(|reading| reading.value.is_finite()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_unit_is_no_change_of_value() {
        let ns = |cell| time(cell).unwrap().value;
        assert_eq!(
            [ns("999 µs"), ns("1.001 ms"), ns("1.5 m"), ns("0 ns")],
            [999e3, 1001e3, 90e9, 0.001]
        );
        assert_eq!(detail("1.5 KiB/s", None).unwrap().unwrap().value, 1536.0);
    }

    #[test]
    fn an_unknown_unit_is_an_error() {
        assert!(time("3 weeks").is_err() && time("NaN ns").is_err());
        assert!(detail("3 XB/s", None).is_err() && detail("3 KB", Some("leak:")).is_err());
        assert_eq!(detail("inf B/s", None).unwrap(), None);
    }
}
