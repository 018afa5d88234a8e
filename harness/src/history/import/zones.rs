//! The time zone of a date: an offset, an abbreviation, or a name such as `Europe/Berlin`.

use std::sync::LazyLock;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use regex::Regex;

/// Each offset follows its abbreviations. CST, IST and AST are left out, since each of them is
/// in wide use for several zones.
const ABBREVIATIONS: &str = "z ut utc gmt wet +00 west bst cet +01 cest eet sast +02 eest msk +03 \
    hkt sgt awst +08 jst kst +09 acst +09:30 aest +10 acdt +10:30 aedt +11 nzst +12 nzdt +13 \
    brt -03 edt -04 est cdt -05 mdt -06 mst pdt -07 pst akdt -08 akst -09 hst -10";

static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s(])(?:gmt|utc)?([+-])([0-9]{1,2})(?::?([0-9]{2}))?\b(?:\s*[(\[].*)?")
        .expect("it is valid")
});

/// Returns the offset in the text after a time, and that text without it.
pub(super) fn take_offset(text: &str) -> (Option<String>, String) {
    let offset = OFFSET.captures(text).map(|parts| {
        let minutes = parts.get(3).map_or("00", |part| part.as_str());
        format!("{}{:0>2}:{minutes}", &parts[1], &parts[2])
    });
    (offset, OFFSET.replace(text, " ").into_owned())
}

/// `name` is in small letters. An empty one means UTC.
pub(super) fn find(name: &str) -> Option<TimeZone> {
    let is_exact = |word: &&str| word.starts_with(['+', '-']) || word.contains('/');
    let name = if name.is_empty() { "utc" } else { name };
    let from_name = ABBREVIATIONS.split(' ').skip_while(|&one| one != name);
    let exact = std::iter::once(name).chain(from_name).find(is_exact)?;
    DateTimeParser::new().parse_time_zone(exact).ok()
}
