//! What one column's heading says: a role, or a name with a unit.

use std::sync::LazyLock;

use model::Better;
use model::amounts::is_rate;
use regex::Regex;

use crate::history::import::hints::Role;
use crate::history::import::units;

/// Each role's other names, likeliest first, in small letters and with no signs.
const NAMES: [(Role, &str); 7] = [
    (
        Role::Commit,
        "sha hash commitsha commithash commitid gitcommit gitsha githash sha1 rev revision \
         gitrev version tag release build",
    ),
    (
        Role::Benchmark,
        "benchmarkname bench benchname name test testname testcase case function command id",
    ),
    (
        Role::Value,
        "median mean average avg time duration elapsed latency runtime walltime realtime \
         meantime mediantime estimate result throughput",
    ),
    (Role::Unit, "units timeunit"),
    (
        Role::Better,
        "direction higherisbetter biggerisbetter lowerisbetter smallerisbetter lessisbetter",
    ),
    (Role::Subject, "message commitmessage title summary"),
    (
        Role::Date,
        "commitdate committerdate committedat committime authordate timestamp datetime createdat",
    ),
];

/// What tells of a measurement's spread or size, or only counts the rows.
const BESIDES: &str = "low high lower upper min max stddev stdev std sd stderr error variance \
    deviation mad range iterations iters samples runs index unnamed0 \
    run runid runnumber rep repeat repetition iteration sample trial attempt seed id pr prnumber";

/// What a spreadsheet or a program leaves where it has no value.
const NO_VALUE: [&str; 8] = ["", "-", "–", "n/a", "na", "#n/a", "null", "none"];

static DIRECTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[ ,;]*\(?\b([a-z]+) is better\)?").expect("it is valid"));

/// What may follow a unit, as in `ns_per_eval` and `vm_ms_median`.
static AFTER_UNIT: LazyLock<Regex> = LazyLock::new(|| {
    let statistic = "median|mean|avg|average|min|max|best|total|p[0-9]+";
    Regex::new(&format!(
        "(?i)(?:(?:/|[ _-]per[ _-])[a-z]+|[ _-](?:{statistic}))+$"
    ))
    .expect("it is valid")
});

pub(super) struct Heading {
    pub whole: String,
    /// Without its unit. It is empty where the heading is only a unit.
    pub name: String,
    pub unit: String,
    pub better: Option<Better>,
}

impl Heading {
    pub(super) fn new(whole: &str) -> Self {
        let better = DIRECTION.captures(whole).and_then(|all| direction(&all[1]));
        let rest = DIRECTION.replace(whole, "");
        // Such a heading stays whole as the name, so that `vm_ms_min` differs from `vm_ms_max`.
        let inner = || split(&rest[..AFTER_UNIT.find(&rest)?.start()]);
        let (name, unit) = split(&rest).unwrap_or_else(|| (&rest, inner().unwrap_or_default().1));
        Self {
            whole: whole.to_owned(),
            name: name.to_owned(),
            unit: unit.to_owned(),
            better,
        }
    }

    /// How well it fits a role, where 0 is the role's own name.
    pub(super) fn rank(&self, role: Role) -> Option<usize> {
        let others = NAMES.iter().filter(|(known, _)| *known == role);
        let usual = role.name();
        let mut names = std::iter::once(&*usual).chain(others.flat_map(|one| one.1.split(' ')));
        let own = bare(if role == Role::Value {
            &self.name
        } else {
            &self.whole
        });
        names.position(|name| name == own)
    }

    /// What a cell says in a column of directions, such as `true` under `higher_is_better`.
    pub(super) fn direction(&self, cell: &str) -> Option<Better> {
        let named = bare(&self.whole)
            .strip_suffix("isbetter")
            .and_then(direction);
        match &*cell.to_lowercase() {
            "true" | "yes" | "1" => named,
            "false" | "no" | "0" => named.map(Better::opposite),
            _ => direction(cell),
        }
    }

    /// Whether it names a time, a rate or a statistic, which a parameter's heading doesn't.
    pub(super) fn is_timed(&self) -> bool {
        units::is_time(&self.unit) || is_rate(&self.unit) || self.rank(Role::Value).is_some()
    }

    pub(super) fn is_beside_a_value(&self) -> bool {
        let name = bare(&self.name);
        let is_spread = ["stddev", "stdev", "variance"]
            .iter()
            .any(|end| name.ends_with(end));
        is_spread || BESIDES.split(' ').any(|one| one == name) || self.whole == "#"
    }
}

pub(super) fn bare(name: &str) -> String {
    name.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// As in `parse (ms)`, `parse [ms]` and `parse_ms`.
fn split(text: &str) -> Option<(&str, &str)> {
    if let Some((name, unit)) = text.rsplit_once(['(', '[']) {
        let unit = unit.trim_end_matches([')', ']']).trim();
        return units::is_unit(unit).then_some((name.trim_end(), unit));
    }
    let is_rate = is_rate(text);
    let is_unit = |unit: &str| {
        let lowered = unit.to_lowercase();
        // These end too many names.
        let last = lowered.rsplit([' ', '_', '-']).next();
        let is_word = ["min", "b", "count", "ps"].contains(&&*lowered)
            || last == Some("ops")
            || lowered.ends_with("/m");
        let is_end_of_rate = is_rate && (units::is_time(unit) || lowered.starts_with("per"));
        units::is_unit(unit) && !is_word && !is_end_of_rate
    };
    let signs = text.rmatch_indices([' ', '_', '-']).take(3);
    let splits = signs.map(|(at, _)| (text[..at].trim_end_matches([' ', ',']), &text[at + 1..]));
    // An id such as `s/parse` is no unit.
    let is_id = |(_, end)| !is_rate && !["op", "iter", "frame", "call"].contains(&end);
    let whole = (text.len() > 1 && !text.rsplit_once('/').is_some_and(is_id)).then_some(("", text));
    splits.chain(whole).find(|(_, unit)| is_unit(unit))
}

fn direction(word: &str) -> Option<Better> {
    let word = word.to_lowercase();
    match word.split([' ', '_', '-']).next()? {
        "higher" | "bigger" | "larger" => Some(Better::Higher),
        "lower" | "smaller" | "less" => Some(Better::Lower),
        _ => None,
    }
}

/// A cell's number, and the unit after it, as in `1.5 ms`. None where it has no value.
pub(super) fn amount(cell: &str) -> Option<(&str, &str)> {
    if NO_VALUE.iter().any(|none| cell.eq_ignore_ascii_case(none)) {
        return None;
    }
    let start = cell.find(|c: char| c.is_alphabetic() && !"eE".contains(c) || c == '%');
    let split = start.map(|at| (cell[..at].trim_end(), &cell[at..]));
    let split = split.filter(|(number, unit)| !number.is_empty() && units::is_unit(unit));
    Some(split.unwrap_or((cell, "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_split_off_only_where_it_is_one() {
        for (whole, expected) in [
            ("mean_ns", "mean|ns"),
            ("Parse big [ms]", "Parse big|ms"),
            ("serve_req_per_s", "serve|req_per_s"),
            ("ns/op", "|ns/op"),
            ("ns_per_iter", "|ns_per_iter"),
            ("score (ops/hr, higher is better)", "score|ops/hr"),
            ("parse (large)", "parse (large)|"),
            ("find_min", "find_min|"),
            ("Requests Per Second", "|Requests Per Second"),
            ("read_mb_s", "read|mb_s"),
            ("wrapper_ms", "wrapper|ms"),
            ("vm_ms_median", "vm_ms_median|ms"),
            ("s/parse", "s/parse|"),
            ("string_ops", "string_ops|"),
        ] {
            let Heading { name, unit, .. } = Heading::new(whole);
            assert_eq!(format!("{name}|{unit}"), expected);
        }
    }
}
