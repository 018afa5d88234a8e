//! The gate: asks the engine about each benchmark of a base and a head, and gives its
//! reasons.

mod checks;
mod evidence;
mod explaining;
mod finding;
mod full_runs;
mod goal;
mod layout;
mod neighbours;
mod planner;
mod policy;
mod precision;
mod quota;
mod reason;
mod redefinition;
mod results;
mod sides;
mod thresholds;
mod warnings;
mod work;

use std::rc::Rc;

use anyhow::Result;
use model::{Side, Verdict};

pub(crate) use self::evidence::Evidence;
pub(crate) use self::explaining::explain;
pub(crate) use self::finding::Finding;
use self::planner::Comparing;
pub(crate) use self::policy::Policy;
pub(crate) use self::precision::Precision;
pub(crate) use self::reason::*;
pub(crate) use self::results::{BuildFailure, Results};
pub(crate) use self::sides::Sides;
use model::{BenchmarkId, CommitId};

use self::thresholds::Criteria;
use crate::build::{Edits, Revision};
use crate::error::{Attempt, Stop};
use crate::judge::engine::{Engine, Suite};
use crate::judge::explain::Depth;
use crate::measure::Listing;
use crate::progress::{self, Phase, Version};
use crate::project::Project;
use crate::warning::Warning;

/// What the gate tells as it goes.
pub(crate) enum Event<'a> {
    Building(Version),
    Measuring {
        benchmarks: usize,
        same: usize,
    },
    /// A full run or other layouts may overrule it, and it is then told again.
    Verdict(&'a Finding),
    Shuffling(&'a BenchmarkId),
    RunningInFull(usize),
    /// No verdict changes from here on.
    Explaining(usize),
}

pub(crate) struct Gate<'a> {
    pub project: &'a Project,
    pub engine: &'a Engine<'a>,
    pub sides: &'a Sides,
    pub policy: Policy<'a>,
    /// Beyond the usual, explaining is all that is asked for.
    pub depth: Depth,
    /// No benchmark gets a full run.
    pub is_quick: bool,
    pub evidence: Evidence,
    /// A walk has one. It stores what was measured, and looks into gains as well as losses.
    pub precision: Option<Precision>,
    pub tell: &'a dyn Fn(Event),
}

impl Gate<'_> {
    /// After Ctrl-C, or past the budget, it returns what it has.
    pub(crate) fn run(&self) -> Result<Results> {
        let mut results = Results {
            warnings: self.policy.warnings.clone(),
            ..Results::default()
        };
        results.stop = Stop::of(self.compare(&mut results))?;
        results.findings = finding::merged(results.findings);
        progress::clear();
        results.warnings.extend(self.engine.take_warning());
        warnings::of_renames(&mut results);
        warnings::of_what_passes_in_doubt(&mut results);
        for finding in &mut results.findings {
            if finding.row.verdict == Verdict::Regressed {
                let suspects = results
                    .context
                    .iter()
                    .filter(|one| !matches!(one, Context::Files(_)));
                finding.notes.extend(suspects.cloned().map(Reason::Differs));
            }
        }
        if !results.failures.is_empty()
            || results
                .findings
                .iter()
                .any(|one| one.row.verdict == Verdict::Failed)
        {
            self.project.check_machine()?;
        }
        Ok(results)
    }

    fn compare(&self, results: &mut Results) -> Result<()> {
        // Head comes last, so that cargo is left with the files that the next edit
        // starts from.
        let base = self.suite(&self.sides.base, Version::Base)?;
        let head = self.suite(&self.sides.built, Version::Head)?;
        let new_listings = self.listings(&head, Side::Head, results)?;
        let Attempt::Worked(head) = head else {
            return Ok(());
        };
        let old_listings = self.listings(&base, Side::Base, results)?;
        warnings::excuse_targets(results);
        let mut edits = None;
        if let Attempt::Worked(base) = &base {
            warnings::of_newly_broken_manifests(&base.revision, &head.revision, results);
            results.context = self.context(&base.revision, &head.revision)?;
            edits = Some(Edits::between(
                &self.project.repository,
                &base.revision,
                &head.revision,
                true,
            )?);
        }

        let mut planner = Comparing::new(self, &base, &head, edits.as_ref(), results);
        let asked = planner
            .line_up(&new_listings)
            .and_then(|()| self.engine.ask(&mut planner));
        planner.mark_unasked();
        planner.note_removed(&old_listings)?;
        warnings::of_what_is_not_gated(self, &head, results);
        let asked = match base.worked().zip(edits) {
            Some((base, edits)) => {
                redefinition::separate(self, asked, &edits, [base, &head], results)
            }
            None => asked,
        };
        results.note_why_timed();
        if self.depth != Depth::Usual {
            return asked;
        } else if self.is_quick {
            let is_provisional = results.compared.values().any(|one| one.needs_full_run);
            results
                .warnings
                .splice(..0, is_provisional.then_some(Warning::Provisional));
            asked?;
            layout::count_and_shuffle(self, results)?;
        } else {
            full_runs::of_regressions(self, asked, results)?;
            layout::count_and_shuffle(self, results)?;
            full_runs::of_passes(self, results)?;
        }
        work::count_undecided(self.engine, results)
    }

    fn criteria(&self, tests: usize) -> Criteria<'_> {
        Criteria {
            policy: &self.policy,
            tests,
            max_time: self.engine.settings.max_time,
            is_last: false,
            full_run: None,
            evidence: None,
            precision: None,
        }
    }

    fn suite(&self, commit: &CommitId, version: Version) -> Result<Attempt<Rc<Suite>>> {
        (self.tell)(Event::Building(version));
        progress::now().phase = Some(Phase::Building(version));
        let suite = self.engine.suite(commit);
        progress::clear();
        suite
    }

    /// Those of the selected targets. What can't be built or listed is noted as a
    /// failure.
    fn listings(
        &self,
        suite: &Attempt<Rc<Suite>>,
        side: Side,
        results: &mut Results,
    ) -> Result<Vec<Rc<Listing>>> {
        let listed = match suite {
            Attempt::Worked(suite) => suite.listings()?,
            Attempt::Failed(fault) => {
                results.failures.push(BuildFailure {
                    side,
                    target: None,
                    fault: fault.clone(),
                });
                Vec::new()
            }
        };
        let mut listings = Vec::new();
        for (target, outcome) in listed {
            let target = Some(self.project.config.aliases.current(&target));
            match outcome {
                Attempt::Worked(listing) => listings.push(listing),
                Attempt::Failed(fault) => results.failures.push(BuildFailure {
                    side,
                    target,
                    fault,
                }),
            }
        }
        Ok(listings)
    }

    fn context(&self, base: &Revision, head: &Revision) -> Result<Vec<Context>> {
        let packages: Vec<_> = head
            .builds()
            .filter_map(|build| build.target.split('/').next())
            .collect();
        let dependencies = head.dependencies_since(base, &packages);
        let files = self
            .project
            .repository
            .changed_paths(Some(&base.commit), &head.commit)?;
        let files: Vec<_> = files
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        let mut context = Vec::from_iter(head.toolchain_since(base).map(Context::Toolchain));
        context.extend((!dependencies.is_empty()).then_some(Context::Dependencies(dependencies)));
        context.extend((!files.is_empty()).then_some(Context::Files(files)));
        Ok(context)
    }

    fn announce(&self, id: &str, results: &Results) {
        let own = results
            .findings
            .iter()
            .filter(|finding| finding.row.benchmark == id);
        for finding in finding::merged(own.cloned().collect()) {
            (self.tell)(Event::Verdict(&finding));
        }
    }
}
