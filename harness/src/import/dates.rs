//! Dates as git, programs and spreadsheets write them. Only all dates together tell what
//! `03/04/26` means.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use regex::{Captures, Regex};

/// The orders in which the three numbers of a date may stand.
pub(super) const CONVENTIONS: [[&str; 3]; 3] = [
    ["day", "month", "year"],
    ["month", "day", "year"],
    ["year", "month", "day"],
];

/// A date under each convention that it fits.
pub(super) type Readings = [Option<Moment>; CONVENTIONS.len()];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    /// A time with no offset is taken as UTC, even beside the name of a zone.
    pub at: Timestamp,
    /// In seconds. A date with no time has none.
    offset: Option<i32>,
}

impl Moment {
    /// In RFC 3339.
    pub(super) fn text(self) -> String {
        match self.offset.and_then(|one| Offset::from_seconds(one).ok()) {
            Some(Offset::UTC) => self.at.to_string(),
            Some(offset) => self.at.display_with_offset(offset).to_string(),
            None => Offset::UTC.to_datetime(self.at).date().to_string(),
        }
    }
}

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]{1,9})[0-9]*)?)?";
    let zone = r"(?:(?:z|utc|msk|[a-z]{1,2}[sde]t|gmt)\b)?";
    Regex::new(&format!(r"{clock}\s*(?:([ap])\.?m\.?)?\s*{zone}")).expect("it is valid")
});

/// git puts the year between a time and its offset.
static OFFSET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("([+-])([0-9]{2}):?([0-9]{2})?$").expect("it is valid"));

/// `20260318`, perhaps with a time, or a time with other signs than colons, as in a file's name.
static COMPACT: LazyLock<Regex> = LazyLock::new(|| {
    let day = "((?:19|20)[0-9]{2})-?([01][0-9])-?([0-3][0-9])";
    let clock = "(?:[t_ -]?([0-9]{2})[.-]?([0-9]{2})(?:[.-]?([0-9]{2}))?(z|[+-][0-9]{4})?)?";
    Regex::new(&format!("^{day}{clock}$")).expect("it is valid")
});

/// With git's sign before it, or its zone after it.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^@?([0-9]+)(?:[.,]([0-9]+))?(?: [+-][0-9]{4})?$").expect("it is valid")
});

/// Words that add nothing to a date.
static FILLER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|t|z|at|of|utc|gmt|st|nd|rd|th)$")
        .expect("it is valid")
});

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+|[a-z]+").expect("it is valid"));

pub(super) fn read(text: &str) -> Readings {
    if text.len() > 100 {
        return Readings::default();
    }
    // JavaScript and mail add a zone's name in brackets.
    let text = text.split(['(', '[']).next().unwrap_or_default();
    let text = text.trim().to_lowercase();
    let spelled_out = COMPACT.captures(&text).map(|parts| {
        let part = |number| parts.get(number).map_or("00", |part| part.as_str());
        let [year, month, day, hour, minute, second] = [1, 2, 3, 4, 5, 6].map(part);
        let zone = parts.get(7).map_or("", |zone| zone.as_str());
        match parts.get(4) {
            Some(_) => format!("{year}-{month}-{day} {hour}:{minute}:{second}{zone}"),
            None => format!("{year}-{month}-{day}"),
        }
    });
    let text = spelled_out.unwrap_or(text);
    match NUMBER.captures(&text) {
        Some(parts) => [of_number(&parts); CONVENTIONS.len()],
        None => of_words(&text).unwrap_or_default(),
    }
}

/// Unix time in seconds or thousandths of those, or a spreadsheet's count of days.
fn of_number(parts: &Captures) -> Option<Moment> {
    let fraction = parts.get(2).map_or("0", |part| part.as_str());
    let number: f64 = format!("{}.{fraction}", &parts[1]).parse().ok()?;
    let seconds = match parts[1].len() {
        // 1970 began on the spreadsheet's day 25,569.
        5 if (30_000.0..70_000.0).contains(&number) => (number - 25_569.0) * 86_400.0,
        9 | 10 => number,
        digits @ (13 | 16 | 19) => number / 10_f64.powi(digits as i32 - 10),
        _ => return None,
    };
    Some(Moment {
        at: Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok()?,
        offset: (parts[1].len() > 5 || parts.get(2).is_some()).then_some(0),
    })
}

fn of_words(text: &str) -> Option<Readings> {
    let (mut rest, mut time, mut offset) = (text.to_owned(), Time::MIN, None);
    if let Some(clock) = CLOCK.captures(text) {
        let span = clock.get_match().range();
        // Before a time, the end of a date would pass for an offset.
        let zone = OFFSET
            .captures(&text[span.end..])
            .filter(|_| span.start > 0);
        let zone_length = zone.as_ref().map_or(0, |zone| zone[0].len());
        let after = &text[span.end..text.len() - zone_length];
        rest = format!("{} {after}", &text[..span.start]);
        (time, offset) = (time_of(&clock)?, Some(zone.as_ref().map_or(0, seconds_of)));
    }
    let words = WORD.find_iter(&rest).map(|word| word.as_str());
    let words: Vec<_> = words.filter(|word| !FILLER.is_match(word)).collect();
    let words = words.try_into().ok()?;
    let zone = Offset::from_seconds(offset.unwrap_or(0)).ok()?;
    Some(CONVENTIONS.map(|order| {
        let local = DateTime::from_parts(day_of(words, order)?, time);
        let at = zone.to_timestamp(local).ok()?;
        Some(Moment { at, offset })
    }))
}

fn day_of(words: [&str; 3], order: [&str; 3]) -> Option<Date> {
    let is_name = |word: &str| word.starts_with(char::is_alphabetic);
    let order = match words {
        [first, ..] if is_name(first) => CONVENTIONS[1],
        [first, ..] if first.len() == 4 => CONVENTIONS[2],
        [_, second, _] if is_name(second) => CONVENTIONS[0],
        _ => order,
    };
    let field = |(part, word): (&str, &str)| match part {
        "day" => "%d",
        "month" if is_name(word) => "%b",
        "month" => "%m",
        _ if word.len() == 2 => "%y",
        _ => "%Y",
    };
    let format: Vec<_> = order.into_iter().zip(words).map(field).collect();
    let short = words.map(|word| match is_name(word) {
        true => word.get(..3).unwrap_or(word),
        false => word,
    });
    let date = Date::strptime(format.join(" "), short.join(" "));
    date.ok().filter(|date| date.year() >= 1900)
}

fn number(parts: &Captures, place: usize) -> i8 {
    let part = parts.get(place);
    part.and_then(|part| part.as_str().parse().ok())
        .unwrap_or(0)
}

fn time_of(clock: &Captures) -> Option<Time> {
    let [hour, minute, second] = [1, 2, 3].map(|place| number(clock, place));
    let [fraction, half] = [4, 5].map(|place| clock.get(place).map_or("", |part| part.as_str()));
    let hour = match half {
        "a" => hour % 12,
        "p" => hour % 12 + 12,
        _ => hour,
    };
    let nanoseconds = format!("{fraction:0<9}").parse().ok()?;
    Time::new(hour, minute, second.min(59), nanoseconds).ok()
}

fn seconds_of(offset: &Captures) -> i32 {
    let [hours, minutes] = [2, 3].map(|place| i32::from(number(offset, place)));
    let sign = if &offset[1] == "-" { -1 } else { 1 };
    sign * 60 * (60 * hours + minutes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> String {
        let mut all: Vec<_> = read(text).into_iter().flatten().map(Moment::text).collect();
        all.dedup();
        all.join(" or ")
    }

    #[test]
    fn each_spelling_gives_its_moment() {
        let days = "2026-03-18|20260318|18-Mar-2026|18-MAR-26|March 18th, 2026|18 March 2026|\
            3/18/2026|18.03.2026|18. 3. 2026|2026/3/18|2026年3月18日|46099|Wednesday, 18 March 2026";
        let in_utc = "1773838800|1773838800000|@1773838800 +0100|1773838800000000000|\
            2026-03-18T13:00:00.000Z|20260318130000|20260318T130000Z|2026-03-18_13-00-00|\
            3/18/2026 1:00 PM|18.03.2026, 13:00|Wed Mar 18 13:00:00 UTC 2026|46099,5416666667|\
            Wed, 18 Mar 2026 13:00:00 GMT|Wed Mar 18 01:00:00 PM CET 2026|13:00 18/03/2026";
        let with_zone = "Wed Mar 18 13:00:00 2026 -0530|Wed, 18 Mar 2026 13:00:00 -0530|\
            2026-03-18 13:00:00 -0530|2026-03-18T13:00-05:30|\
            Wed Mar 18 2026 13:00:00 GMT-0530 (Some Time)";
        for (spellings, expected) in [
            (days, "2026-03-18"),
            (in_utc, "2026-03-18T13:00:00Z"),
            (with_zone, "2026-03-18T13:00:00-05:30"),
            ("03/04/2026", "2026-04-03 or 2026-03-04"),
            ("18/03/26", "2026-03-18 or 2018-03-26"),
            (
                "yesterday|3 days ago|31/02/2026|17|2026-03|1.77E+09|3.11.9",
                "",
            ),
        ] {
            for spelling in spellings.split('|') {
                assert_eq!(texts(spelling), expected, "{spelling}");
            }
        }
    }
}
