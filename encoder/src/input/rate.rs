//! Frame rates, kept as fractions, and the rule that samples a video by timestamp.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use num_rational::Ratio;

/// Frames a second.
pub(crate) type Rate = Ratio<u32>;

/// A frame counts as on screen this long before its timestamp. Matroska rounds
/// timestamps to milliseconds, and without this a 24 fps file would drop and repeat
/// frames at 24 fps.
pub(super) const EARLY_MICROSECONDS: u32 = 1000;

/// Which frames of a video to encode. It parses from `24`, `29.97`, `30000/1001` or
/// `source`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling(pub(crate) Option<Rate>);

impl FromStr for Sampling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("source") {
            return Ok(Self(None));
        }
        let rate = parse(text).with_context(|| {
            format!("`{text}` is no frame rate; write 24, 29.97, 30000/1001 or source")
        })?;
        ensure!(
            rate < Rate::from(1000),
            "a rate must be under 1000 fps; `source` takes every frame"
        );
        Ok(Self(Some(rate)))
    }
}

/// A positive whole number, decimal or fraction.
pub(super) fn parse(text: &str) -> Option<Rate> {
    let (over, under) = match (text.split_once(['/', ':']), text.split_once('.')) {
        (Some((over, under)), _) => (over.trim().parse().ok()?, under.trim().parse().ok()?),
        (None, Some((whole, decimals))) => {
            let decimals = decimals
                .get(..6)
                .filter(|_| decimals.bytes().all(|b| b.is_ascii_digit()))
                .unwrap_or(decimals);
            (
                format!("{whole}{decimals}").parse().ok()?,
                10u32.checked_pow(decimals.len() as u32)?,
            )
        }
        (None, None) => (text.parse().ok()?, 1),
    };
    (over > 0 && under > 0).then(|| Rate::new(over, under))
}

pub(crate) fn per_second(rate: Rate) -> f64 {
    f64::from(*rate.numer()) / f64::from(*rate.denom())
}

/// The frame of a steady `source` that is on screen when sample `index` is due.
pub(super) fn frame_at(index: u64, rate: Rate, source: Rate) -> u64 {
    let [over, under, source_over, source_under] =
        [rate.numer(), rate.denom(), source.numer(), source.denom()].map(|&part| u128::from(part));
    let due = u128::from(index) * under * 1_000_000 + u128::from(EARLY_MICROSECONDS) * over;
    (due * source_over / (over * 1_000_000 * source_under)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_parse_as_people_write_them() {
        for (text, over, under) in [
            ("24", 24, 1),
            ("29.97", 2997, 100),
            (" 30000/1001", 30000, 1001),
            (".5", 1, 2),
        ] {
            assert_eq!(
                text.parse::<Sampling>().unwrap().0,
                Some(Rate::new(over, under))
            );
        }
        assert_eq!(
            "23.976023976".parse::<Sampling>().unwrap().0,
            Some(Rate::new(23_976_023, 1_000_000))
        );
        assert_eq!("Source".parse::<Sampling>().unwrap().0, None);
        for text in ["0", "-24", "24/0", "23,976", "nan", "", "1e9", "1000"] {
            assert!(text.parse::<Sampling>().is_err(), "{text}");
        }
    }

    #[test]
    fn samples_take_the_frame_on_screen_and_never_drift() {
        let at =
            |index, rate, source| frame_at(index, parse(rate).unwrap(), parse(source).unwrap());
        assert_eq!(
            [0, 1, 2, 3, 23, 24].map(|index| at(index, "24", "60")),
            [0, 2, 5, 7, 57, 60]
        );
        assert_eq!(
            [0, 1, 2, 3].map(|index| at(index, "24", "12")),
            [0, 0, 1, 1]
        );
        assert_eq!(at(24 * 1001 * 80, "24", "30000/1001"), 30000 * 80);
    }
}
