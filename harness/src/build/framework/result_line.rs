//! The line in which libtest and `bencher` print a result.

use std::sync::LazyLock;

use regex::Regex;

use super::{Reading, Timed};

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"bench: +([\d,.]+) ns/iter \(\+/- [\d,.]+\)(?: = (\d+) MB/s)?")
        .expect("it is valid")
});

/// The last result in the text. One that never iterated prints a time of zero.
pub(super) fn timed(text: &str) -> Option<Timed> {
    let found = RESULT.captures_iter(text).last()?;
    let number = |index| {
        found
            .get(index)?
            .as_str()
            .replace(',', "")
            .parse::<f64>()
            .ok()
    };
    number(1).filter(|&time| time > 0.0).map(|time| {
        let mut timed = Timed::once(time);
        // It divides by whole nanoseconds, and cuts the result to whole megabytes,
        // which is too coarse under 100.
        let rate = |megabytes| megabytes * 1e6 * time.floor().max(1.0) / time;
        let fine = number(2).filter(|&megabytes| megabytes >= 100.0);
        timed
            .readings
            .extend(fine.map(rate).map(Reading::byte_throughput));
        timed
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_fractions_and_a_benchmarks_own_output_are_read() {
        let values = |text| {
            Some(
                timed(text)?
                    .readings
                    .iter()
                    .map(|one| one.value)
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(
            values("test a ... 42bench:   43,824.02 ns/iter (+/- 9,718.93) = 22 MB/s"),
            Some(vec![43_824.02])
        );
        assert_eq!(
            values("test a ... bench:  1.60 ns/iter (+/- 0.01) = 8000 MB/s"),
            Some(vec![1.6, 5e9])
        );
        assert_eq!(
            values("test a ... bench:       1,439 ns/iter (+/- 847)"),
            Some(vec![1439.0])
        );
        assert_eq!(
            values("test a ... bench:        0.00 ns/iter (+/- 0.00)"),
            None
        );
    }
}
