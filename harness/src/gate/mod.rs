//! The gate: builds base and head, measures until each benchmark has an answer, and gives its reasons.

mod checks;
mod finding;
mod policy;
mod redefinition;
mod roster;
mod rounds;
mod sides;
mod thresholds;
mod work;

use std::collections::BTreeSet;

use anyhow::Result;
use benchtrail_reports::{Comparison, Outcome, Row, SCHEMA, Side, SideFailure, Verdict, text};

use self::finding::Finding;
pub(crate) use self::policy::Policy;
pub(crate) use self::sides::Sides;
use crate::build::{Revision, Slot, Slots};
use crate::config::Settings;
use crate::error::{Fault, contain};
use crate::measure::{Counter, Loaded};
use crate::process::check_room;
use crate::project::Project;
use crate::ui::Status;

struct Gate<'a> {
    project: &'a Project,
    settings: &'a Settings,
    sides: &'a Sides,
    policy: Policy<'a>,
    slots: &'a Slots,
    status: Status,
    failures: Vec<SideFailure>,
    /// Each benchmark that was measured, with each metric that it gave.
    metrics_seen: BTreeSet<(String, String)>,
}

/// The result lacks only the command that reproduces it.
pub(crate) fn compare(
    project: &Project,
    settings: &Settings,
    sides: &Sides,
    policy: Policy,
    slots: &Slots,
) -> Result<Comparison> {
    Counter::new(settings).check()?;
    let mut gate = Gate {
        project,
        settings,
        sides,
        policy,
        slots,
        status: Status::new(),
        failures: Vec::new(),
        metrics_seen: BTreeSet::new(),
    };
    let (mut benchmarks, mut differences) = (Vec::new(), Vec::new());
    match gate.load(&gate.slots.candidate()?, &sides.built, "head")? {
        Err(fault) => gate.note_failure(Side::Head, None, &fault),
        Ok(mut head) => {
            let mut base = gate.load(&gate.slots.reference()?, &sides.base, "the base")?;
            match &base {
                Ok(base) => differences = gate.differences(&base.revision, &head.revision)?,
                Err(fault) => gate.note_failure(Side::Base, None, fault),
            }
            let roster = gate.roster(&mut base, &mut head)?;
            if !roster.trials.is_empty() {
                gate.status.step(&format!("Measuring {}", text::count(roster.trials.len(), "benchmark")));
            }
            let mut findings = roster.settled;
            findings.extend(gate.run_trials(roster.trials)?);
            findings.extend(gate.missing_metrics());
            gate.warn(&roster.ids, &head.revision);
            if let Ok(base) = base {
                gate.separate_redefinitions(base, head, &mut findings)?;
            }
            benchmarks = finding::rows(findings);
            benchmarks.iter_mut().for_each(work::describe);
            gate.warn_of_renames(&benchmarks);
        }
    }
    benchmarks.iter_mut().for_each(|row| row.variant.clone_from(&settings.variant));
    for row in benchmarks.iter_mut().filter(|row| row.verdict == Verdict::Regressed) {
        row.reasons.extend(differences.iter().filter(|line| !line.starts_with(FILES)).cloned());
    }

    let mut comparison = Comparison {
        schema: SCHEMA,
        verdict: benchmarks.iter().map(|row| row.outcome).min().unwrap_or(Outcome::Fail),
        base: project.repository.describe(&sides.base)?,
        head: project.repository.describe(&sides.head)?,
        uncommitted: sides.built != sides.head,
        benchmarks,
        failures: gate.failures,
        differences,
        warnings: gate.policy.warnings,
        reproduce: String::new(),
    };
    if !comparison.has_result() || comparison.failures.iter().any(|failure| failure.side == Side::Head) {
        comparison.verdict = Outcome::Fail;
    }
    if !comparison.failures.is_empty()
        || comparison.benchmarks.iter().any(|row| row.verdict == Verdict::Failed)
    {
        check_room(&project.cache()?.folder)?;
    }
    Ok(comparison)
}

/// One comparison for all variants.
pub(crate) fn joined(mut all: Comparison, other: Comparison) -> Comparison {
    all.verdict = all.verdict.min(other.verdict);
    all.benchmarks.extend(other.benchmarks);
    all.benchmarks.sort_by_key(|row| (row.outcome, row.verdict));
    all.failures.extend(other.failures);
    for (known, lines) in [(&mut all.differences, other.differences), (&mut all.warnings, other.warnings)] {
        known.extend(lines.into_iter().filter(|line| !known.contains(line)).collect::<Vec<_>>());
    }
    all
}

const FILES: &str = "files: ";

impl Gate<'_> {
    fn load(&self, slot: &Slot, commit: &str, what: &str) -> Result<Result<Loaded, Fault>> {
        let variant =
            self.settings.variant.as_ref().map_or(String::new(), |name| format!(", variant {name}"));
        self.status.step(&format!("Building {what}{variant}"));
        let revision = contain(Revision::build(self.project, self.settings, slot, commit))?;
        Ok(revision.map(|revision| Loaded::new(revision, self.settings)))
    }

    fn note_failure(&mut self, side: Side, target: Option<String>, fault: &Fault) {
        let target = target.map(|target| self.settings.aliases.current(&target));
        let variant =
            self.settings.variant.as_ref().map_or(String::new(), |name| format!("in the variant {name}: "));
        self.failures.push(SideFailure {
            side,
            stage: fault.stage.name().to_owned(),
            target,
            message: variant + &fault.message,
        });
    }

    fn differences(&self, base: &Revision, head: &Revision) -> Result<Vec<String>> {
        let mut differences = Vec::new();
        differences.extend(head.toolchain_since(base).map(|[old, new]| format!("toolchain: {old} to {new}")));
        let packages: Vec<_> = head.builds().filter_map(|build| build.target.split('/').next()).collect();
        let dependencies = head.dependencies_since(base, &packages);
        if !dependencies.is_empty() {
            differences.push(format!("dependencies: {}", text::listed(dependencies.into_iter())));
        }
        let files = self.project.repository.changed_paths(Some(&base.commit), &head.commit)?;
        if !files.is_empty() {
            differences.push(format!(
                "{FILES}{}",
                text::listed(files.iter().map(|path| path.display().to_string()))
            ));
        }
        Ok(differences)
    }

    /// Warns of each rule whose metric none of its benchmarks gave. A budget like that is unchecked.
    fn missing_metrics(&mut self) -> Vec<Finding> {
        let mut unchecked = Vec::new();
        for (index, rule) in self.policy.all_rules().iter().enumerate() {
            let (ids, metrics): (BTreeSet<_>, BTreeSet<_>) =
                self.metrics_seen.iter().filter(|(id, _)| rule.is_for(id)).cloned().unzip();
            if ids.is_empty() || metrics.contains(rule.metric()) {
                continue;
            }
            let known = text::listed(metrics.into_iter());
            let warning = format!(
                "no benchmark of [[rule]] number {} reports `{}`; they have {known}",
                index + 1,
                rule.metric()
            );
            unchecked.extend(
                ids.iter()
                    .filter(|_| rule.has_budget())
                    .map(|id| Finding::check(id, Verdict::Inconclusive, &warning)),
            );
            self.policy.warnings.push(warning);
        }
        unchecked
    }

    /// A rename, or a mistake in its alias, lets any slowdown through.
    fn warn_of_renames(&mut self, rows: &[Row]) {
        let first = |verdict| rows.iter().find(|row| row.verdict == verdict).map(|row| &row.benchmark);
        if let Some((gone, new)) = first(Verdict::Removed).zip(first(Verdict::Added)) {
            let advice = "no [[alias]] joins them, so if one became the other, they were not compared";
            self.policy.warnings.push(format!("{gone} is gone and {new} is new; {advice}"));
        }
    }

    /// Says what the user may think is gated, and isn't.
    fn warn(&mut self, ids: &[String], head: &Revision) {
        self.policy.warn_of_idle_patterns(ids);
        let warnings = &mut self.policy.warnings;
        warnings.extend(head.warnings());
        warnings.extend(self.project.unselected_commands());
        if self.sides.base == self.sides.built {
            warnings
                .push("base and head are one commit; `compare HEAD~1` judges the newest commit".to_owned());
        }
        match (&self.project.selection.filter, ids.first()) {
            (Some(filter), Some(id)) if !ids.iter().any(|id| self.project.selection.may_have_entry(id)) => {
                warnings.push(format!("no benchmark matches the filter `{filter}`; ids look like {id}"))
            }
            (_, None) if self.failures.is_empty() => {
                warnings.push("head has no selected benchmark".to_owned())
            }
            _ => {}
        }
    }
}
