//! Finds what the user may think is gated, and isn't.

use std::collections::BTreeSet;

use model::record::Stage;
use model::{Outcome, Side, Verdict};

use super::finding::Finding;
use super::{BuildFailure, Gate, Reason, Results};
use crate::build::Revision;
use crate::judge::engine::Suite;
use crate::warning::{Omission, Warning};

pub(super) fn of_what_is_not_gated(gate: &Gate, head: &Suite, results: &mut Results) {
    of_unreported_metrics(gate, results);
    let (
        Results {
            warnings,
            ids,
            failures,
            ..
        },
        selection,
    ) = (results, &gate.project.selection);
    warnings.extend(gate.policy.idle_patterns(ids));
    warnings.extend(head.warnings());
    warnings.extend(gate.project.unselected_commands());
    if gate.sides.base == gate.sides.built {
        warnings.push(Warning::OneCommit);
    }
    let has_reason = warnings
        .iter()
        .any(|one| matches!(one, Warning::LeftOut { .. }));
    match (&selection.filter, ids.first()) {
        (Some(filter), Some(id)) if !ids.iter().any(|id| selection.may_have_entry(id)) => {
            warnings.push(Warning::FilterMatchesNothing {
                filter: filter.to_string(),
                example: id.clone(),
            });
        }
        (_, None) if failures.is_empty() && !has_reason => warnings.push(Warning::NoBenchmark),
        _ => {}
    }
}

/// A target that can't be built or can't run here fails no gate, unless it worked in the base.
pub(super) fn excuse_targets(
    Results {
        failures, warnings, ..
    }: &mut Results,
) {
    let is_excused = |one: &&BuildFailure| {
        let is_in_base = |old: &BuildFailure| old.side == Side::Base && old.target == one.target;
        matches!(one.fault.stage, Stage::Unavailable | Stage::Build)
            && one.side == Side::Head
            && failures.iter().any(is_in_base)
    };
    let excused = failures.iter().filter(is_excused);
    let excused: Vec<_> = excused
        .filter_map(|one| Some((one.target.clone()?, one.fault.clone())))
        .collect();
    for (what, fault) in excused {
        failures.retain(|one| one.target.as_ref() != Some(&what));
        let why = Omission::Broken(fault);
        warnings.push(Warning::LeftOut { what, why });
    }
}

/// The benchmarks of a side workspace that the change broke would otherwise pass as removed.
pub(super) fn of_newly_broken_manifests(base: &Revision, head: &Revision, results: &mut Results) {
    for (manifest, fault) in head.unreadable_manifests() {
        if base.unreadable_manifests().all(|(old, _)| old != manifest) {
            results.failures.push(BuildFailure {
                side: Side::Head,
                target: Some(manifest.clone()),
                fault: fault.clone(),
            });
        }
    }
}

/// Of each rule whose metric none of its benchmarks gave. A budget like that is
/// unchecked.
fn of_unreported_metrics(gate: &Gate, results: &mut Results) {
    for (index, rule) in gate.policy.all_rules().iter().enumerate() {
        let seen = results.metrics.iter().filter(|(id, _)| rule.is_for(id));
        let (ids, metrics): (BTreeSet<_>, BTreeSet<_>) = seen.cloned().unzip();
        if ids.is_empty() || metrics.contains(rule.metric()) {
            continue;
        }
        let (metric, reported) = (rule.metric().to_owned(), metrics.into_iter().collect());
        let warning = Warning::UnreportedMetric {
            rule: index + 1,
            metric,
            reported,
        };
        for id in ids.iter().filter(|_| rule.has_budget()) {
            results.findings.push(Finding::check(
                id,
                Verdict::Inconclusive,
                Reason::Unreported(warning.clone()),
            ));
        }
        results.warnings.push(warning);
    }
}

/// A rename, or a mistake in its alias, lets any slowdown through.
pub(super) fn of_renames(results: &mut Results) {
    let first = |verdict| {
        let found = results
            .findings
            .iter()
            .find(|finding| finding.row.verdict == verdict)?;
        Some(found.row.benchmark.clone().into())
    };
    if let Some((gone, new)) = first(Verdict::Removed).zip(first(Verdict::Added)) {
        results.warnings.push(Warning::PossibleRename { gone, new });
    }
}

/// They come first, since every format shows the first warnings.
pub(super) fn of_what_passes_in_doubt(
    Results {
        findings, warnings, ..
    }: &mut Results,
) {
    let names = |is_so: &dyn Fn(&Finding) -> bool| {
        let passing = findings
            .iter()
            .filter(|one| one.row.outcome != Outcome::Fail && is_so(one));
        Some(Vec::from_iter(passing.map(|one| one.row.name()))).filter(|all| !all.is_empty())
    };
    let has = |one: &Finding, is_it: fn(&Reason) -> bool| one.reasons().any(is_it);
    let lacks_full_run = |one: &Finding| {
        !one.row.probably_regressed && has(one, |why| matches!(why, Reason::NoFullRun))
    };
    let first = [
        names(&|one| one.row.probably_regressed).map(Warning::ProbablyRegressed),
        names(&lacks_full_run).map(Warning::NoFullRun),
    ];
    let gone = names(&|one| has(one, |why| matches!(why, Reason::OptimisedAway(_))));
    let gone = gone
        .into_iter()
        .flatten()
        .map(|id| Warning::OptimisedAway(id.into()));
    warnings.splice(..0, first.into_iter().flatten().chain(gone));
}
