//! What `doctor --audit` found.

use anyhow::Result;
use model::amounts::Percent;
use model::{Pair, text};

use super::check_line;
use crate::judge::audit::{Audit, Move, NOTABLE};
use crate::measure::Count;

pub(crate) fn audit(audit: &Audit) -> Result<()> {
    let Audit { skipped, moves, .. } = audit;
    let entries = text::count(audit.entries, "benchmark");
    check_line("ok", &format!("a gate skips {skipped} of {entries}"))?;
    for (benchmark, fault) in &audit.failures {
        check_line("problem", &format!("{benchmark}: {}", fault.cause()))?;
    }
    for one in moves {
        let (state, cause) = cause(one);
        let ratio = one.shift.ratio().map_or(String::new(), text::ratio);
        let interval = one.shift.interval().map_or(String::new(), text::interval);
        let line = format!("{} moved {ratio} ({interval}): {cause}", one.benchmark);
        check_line(state, &line)?;
    }
    let (steady, bound) = (audit.steady, Percent(NOTABLE));
    let timed = text::count(audit.timed, "skipped benchmark");
    let state = if moves.iter().any(Move::is_missed) {
        "problem"
    } else {
        "ok"
    };
    check_line(
        state,
        &format!("of {timed} timed, {steady} stayed within {bound}"),
    )?;
    if audit.unsure > 0 {
        let line = format!("the machine was too noisy to tell for {}", audit.unsure);
        check_line("warning", &line)?;
    }
    match audit.stop {
        Some(stop) => check_line("warning", &format!("{stop}, so the audit is not whole")),
        None => Ok(()),
    }
}

fn cause(one: &Move) -> (&'static str, String) {
    match &one.count {
        Count::Found(Pair { old, new }) if one.is_missed() => (
            "problem",
            format!(
                "it should not have been skipped; --time-all times it. Its instructions went from {old} to {new}"
            ),
        ),
        Count::Found(_) => (
            "ok",
            "its instructions did not follow, so it is where the code lies, or noise".to_owned(),
        ),
        Count::Missing(why) => ("warning", why.to_string()),
        Count::NotWanted => ("warning", "instructions are not counted".to_owned()),
    }
}
