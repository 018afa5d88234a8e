//! Dates as git, programs and spreadsheets write them. Only all dates together tell what
//! `03/04/26` means.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use regex::{Captures, Regex};

use super::zones;

/// The orders in which the three numbers of a date may stand, with both lengths of a year.
pub(super) const CONVENTIONS: [[&str; 2]; 3] = [
    ["%d/%m/%y", "%d/%m/%Y"],
    ["%m/%d/%y", "%m/%d/%Y"],
    ["%y/%m/%d", "%Y/%m/%d"],
];

/// These have one reading under every convention.
const CLEAR_FORMATS: &str = "%Y/%m/%d %Y/%b/%d %d/%b/%y %d/%b/%Y %b/%d/%y %b/%d/%Y";

/// A date under each convention that it fits.
pub(super) type Readings = [Option<Moment>; CONVENTIONS.len()];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    /// A time with no zone, or with an unknown one, is taken as UTC.
    pub at: Timestamp,
    /// A date with no time has no offset.
    offset: Option<Offset>,
    pub has_unknown_zone: bool,
}

impl Moment {
    /// In RFC 3339.
    pub(super) fn text(self) -> String {
        match self.offset {
            Some(Offset::UTC) => self.at.to_string(),
            Some(offset) => self.at.display_with_offset(offset).to_string(),
            None => Offset::UTC.to_datetime(self.at).date().to_string(),
        }
    }
}

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"([0-9]{1,2}:[0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]{1,9})[0-9]*)?)?";
    Regex::new(&format!(r"{clock}(?:\s*([ap]\.?m)\b)?")).expect("it is valid")
});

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

/// A word of a date is a part of its day, or a filler, or else a zone.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let day = "([0-9]+)|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
    let filler = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|t|at|of|st|nd|rd|th)\b";
    let zone = "([a-z]+(?:/[a-z][a-z0-9_+-]*)*)";
    Regex::new(&format!("{day}|{filler}|{zone}")).expect("it is valid")
});

pub(super) fn read(text: &str) -> Readings {
    if text.len() > 100 {
        return Readings::default();
    }
    let text = text.trim().to_lowercase();
    let text = COMPACT.replace(&text, "$1-$2-$3 $4:$5:$6 $7");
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
        offset: (parts[1].len() > 5 || parts.get(2).is_some()).then_some(Offset::UTC),
        has_unknown_zone: false,
    })
}

/// Separates the day, the time and the zone, which come in any order, for jiff to parse each.
fn of_words(text: &str) -> Option<Readings> {
    let (mut rest, mut time, mut offset) = (text.split('(').next()?.to_owned(), None, None);
    if let Some(clock) = CLOCK.captures(text) {
        let part = |place| clock.get(place).map_or("0", |part| part.as_str());
        let [hour_and_minute, second, fraction] = [1, 2, 3].map(part);
        let half = clock.get(4).map_or("", |half| half.as_str());
        let format = if half.is_empty() { "%T.%f" } else { "%T.%f%p" };
        let spelled = format!("{hour_and_minute}:{second}.{fraction}{half}");
        time = Some(Time::strptime(format, spelled.replace(".m", "m")).ok()?);
        let (before, after) = text.split_once(&clock[0])?;
        (offset, rest) = zones::take_offset(after);
        rest.insert_str(0, &format!("{before} "));
    }
    let (mut day, mut names) = (Vec::new(), Vec::new());
    for word in WORD.captures_iter(&rest) {
        day.extend(word.get(1).or(word.get(2)).map(|part| part.as_str()));
        names.extend(word.get(3).map(|part| part.as_str()));
    }
    let zone = zones::find(&offset.unwrap_or(names.join(" ")));
    let (day, has_unknown_zone) = (day.join("/"), zone.is_none());
    // A day with no time has no zone, and an unknown word beside it means that it is no date.
    let zone = match time {
        Some(_) => zone.unwrap_or(TimeZone::UTC),
        None => zone.and(Some(TimeZone::UTC))?,
    };
    // A version such as 3.11.9 has no year of two digits.
    let fits = |date: &Date| date.year() >= 1900 && day.contains(&date.strftime("%y").to_string());
    Some(CONVENTIONS.map(|own| {
        let formats = CLEAR_FORMATS.split(' ').chain(own);
        let mut dates = formats.flat_map(|format| Date::strptime(format, &day));
        let local = dates.find(fits)?.to_datetime(time.unwrap_or_default());
        let at = zone.to_timestamp(local).ok()?;
        let offset = time.map(|_| zone.to_offset(at));
        Some(Moment {
            at,
            offset,
            has_unknown_zone,
        })
    }))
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
            Wed, 18 Mar 2026 13:00:00 GMT|Wed Mar 18 01:00:00 PM GMT 2026|13:00 18/03/2026";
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
