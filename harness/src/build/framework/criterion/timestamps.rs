//! An id may hold the moment at which its process started, as when `now()` is a benchmark's
//! parameter. That part is left out, so that the benchmark has one name.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::{Captures, Regex};

/// criterion builds its regex crate without classes such as `\d`.
const MOMENT: &str = concat!(
    "([0-9]{4}-[0-9]{2}-[0-9]{2})[ T][0-9]{2}:[0-9]{2}:[0-9]{2}",
    r"(?:\.[0-9]+)?(?: ?[+-][0-9]{2}:?[0-9]{2}|Z| UTC)?"
);

const NOW: &str = "<now>";

/// Today's date in any time zone is that of a moment this close to now.
const NEAR: Duration = Duration::from_secs(24 * 3600);

pub(super) fn without_now(id: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(MOMENT).expect("it is valid"));
    let replaced = |found: &Captures| {
        let now = SystemTime::now();
        let days = [now - NEAR, now, now + NEAR].map(humantime::format_rfc3339);
        match days
            .iter()
            .any(|day| day.to_string().starts_with(&found[1]))
        {
            true => NOW.to_owned(),
            false => found[0].to_owned(),
        }
    };
    PATTERN.replace_all(id, replaced).into_owned()
}

/// The pattern for such an id.
pub(super) fn pattern(id: &str) -> String {
    regex::escape(id).replace(NOW, &format!("(?:{NOW}|{MOMENT})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_todays_moments_are_left_out() {
        let now = humantime::format_rfc3339_nanos(SystemTime::now()).to_string();
        let id = format!("f(x)/{}/2001-02-03 04:05:06", now.replace('Z', " +00:00"));
        assert_eq!(without_now(&id), "f(x)/<now>/2001-02-03 04:05:06");
        assert!(
            Regex::new(&format!("^{}$", pattern(&without_now(&id))))
                .unwrap()
                .is_match(&id)
        );
    }
}
