//! Looks for the cause of each metric that moved, once all verdicts are in.

use anyhow::Result;
use indexmap::IndexMap;
use model::{Pair, TIME, Verdict};

use super::{Event, Finding, Reason, Results};
use crate::error::Stop;
use crate::judge::explain::{Depth, Explainer, Subject};
use crate::warning::Warning;

/// The verdicts stand, whatever goes wrong here. Only Ctrl-C makes them partial.
pub(crate) fn explain(mut explainer: Explainer, tell: &dyn Fn(Event), results: &mut Results) {
    let cause = match Stop::of(explain_all(&mut explainer, tell, results)) {
        Ok(None) => None,
        Ok(stop @ Some(Stop::Interrupted)) => return results.stop = stop,
        Ok(Some(stop)) => Some(stop.to_string()),
        Err(error) => Some(format!("{error:#}")),
    };
    results.warnings.extend(cause.map(Warning::NotExplained));
}

/// The worst come first, since only so many are profiled.
fn explain_all(
    explainer: &mut Explainer,
    tell: &dyn Fn(Event),
    results: &mut Results,
) -> Result<()> {
    let Results {
        findings, compared, ..
    } = results;
    let has_moved = |one: &Finding| {
        let moved = [Verdict::Regressed, Verdict::Accepted, Verdict::Improved];
        moved.contains(&one.row.verdict) || one.row.probably_regressed
    };
    let mut by_benchmark = IndexMap::<_, Vec<_>>::new();
    for finding in findings.iter_mut().filter(|one| one.row.pairs > 0) {
        if let Some((id, _)) = compared.get_key_value(&*finding.row.benchmark)
            && compared[id].shifts.contains_key(TIME)
            && (has_moved(finding) || explainer.depth != Depth::Usual && finding.row.metric == TIME)
        {
            by_benchmark.entry(id).or_default().push(finding);
        }
    }
    if !by_benchmark.is_empty() && explainer.takes_profiles() {
        tell(Event::Explaining(by_benchmark.len()));
    }

    for (id, findings) in by_benchmark {
        let shift = &compared[id].shifts[TIME];
        // A full run or other layouts may have overruled the first pairs.
        let time = findings
            .iter()
            .find(|one| one.row.metric == TIME)
            .map(|one| &one.row);
        let (ratio, interval) = time.map_or((shift.ratio(), shift.interval()), |row| {
            (row.ratio, row.interval)
        });
        let old = time.and_then(|row| row.base).unwrap_or(shift.old);
        let subject = Subject {
            sides: &compared[id].sides,
            times: Pair::new(old, old * ratio.unwrap_or(1.0)),
            has_moved: findings
                .iter()
                .any(|one| one.row.metric == TIME && has_moved(one))
                || interval.is_some_and(Subject::moves_by),
            starts_late: compared[id].is_overruled,
            reaches: &compared[id].reaches,
        };
        let metrics: Vec<_> = findings.iter().map(|one| &*one.row.metric).collect();
        let all = explainer.explain(&subject, &metrics)?;
        for (Finding { row, notes, .. }, explained) in findings.into_iter().zip(all) {
            (row.explanation, row.profile) = (explained.explanation, explained.profile);
            row.instructions = explained.instructions;
            notes.retain(|note| !matches!(note, Reason::Reaches(_)) || !row.explanation.is_sure());
            let has_risen = subject.times.new >= subject.times.old;
            notes.push(Reason::Work {
                explanation: Box::new(row.explanation.clone()),
                instructions: row.instructions.clone(),
                has_risen,
            });
            notes.extend(explained.notes.into_iter().map(Reason::Uncounted));
        }
    }
    Ok(())
}
