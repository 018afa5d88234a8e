//! Looks for the cause of each metric that moved, once all verdicts are in.

use anyhow::Result;
use benchtrail_reports::{TIME, Verdict};
use indexmap::IndexMap;

use super::{Event, Finding, Gate, Reason, Results};
use crate::cli::Counting;
use crate::explain::{Depth, Explainer, Subject};

/// The worst come first, since only so many are profiled.
pub(super) fn explain(gate: &Gate, results: &mut Results) -> Result<()> {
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
            && (has_moved(finding) || gate.depth != Depth::Usual && finding.row.metric == TIME)
        {
            by_benchmark.entry(id).or_default().push(finding);
        }
    }
    if !by_benchmark.is_empty() && gate.engine.settings.instructions != Counting::Never {
        (gate.tell)(Event::Explaining(by_benchmark.len()));
    }
    let mut explainer = Explainer::new(gate.project, gate.engine, gate.depth);
    for (id, findings) in by_benchmark {
        let Some(shift) = compared[id].shifts.get(TIME) else {
            continue;
        };
        // Long runs or other layouts may have overruled the first pairs.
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
            times: [old, old * ratio.unwrap_or(1.0)],
            has_moved: findings
                .iter()
                .any(|one| one.row.metric == TIME && has_moved(one))
                || interval.is_some_and(|[low, high]| {
                    low > 1.0 + SURELY_MOVED || high < 1.0 - SURELY_MOVED
                }),
            reaches: &compared[id].reaches,
        };
        let metrics: Vec<_> = findings.iter().map(|one| &*one.row.metric).collect();
        let all = explainer.explain(&subject, &metrics)?;
        for (Finding { row, notes, .. }, explained) in findings.into_iter().zip(all) {
            (row.explanation, row.profile) = (explained.explanation, explained.profile);
            row.instructions = explained.instructions;
            let has_risen = subject.times[1] >= subject.times[0];
            notes.push(Reason::Work(
                row.explanation.lines(row.instructions.as_ref(), has_risen),
            ));
            notes.extend(explained.notes.into_iter().map(Reason::Uncounted));
        }
    }
    Ok(())
}

/// Relinking alone moves a time by about this much.
const SURELY_MOVED: f64 = 0.01;
