//! Pairs commits that lie some way apart, so that the errors of a row of comparisons don't add up.

use std::collections::BTreeMap;

use anyhow::Result;
use statistics::FEWEST_PAIRS;

use super::{Event, Plan, Walk};
use crate::history::analysis::Line;
use crate::judge::engine::{Doubt, End, Goal, Suite};
use crate::measure::Pairing;

/// A link gets so many pairs for each build that it spans, as far as its time allows.
const PAIRS_FOR_EACH_BUILD: usize = 3;

#[derive(Clone, Copy)]
struct Link(usize);

impl Goal for Link {
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        Ok(match pairing.pairs() {
            ..FEWEST_PAIRS => Doubt::TooFewPairs,
            pairs if pairs < PAIRS_FOR_EACH_BUILD * self.0 => Doubt::Open(1.0),
            _ => Doubt::None,
        })
    }
}

impl Walk<'_> {
    /// It returns whether there were any to take.
    pub(super) fn link(&mut self, plan: &Plan) -> Result<bool> {
        let (line, mut links) = (
            Line::new(self.history(), &plan.line),
            BTreeMap::<_, Vec<_>>::new(),
        );
        let benchmarks = self.history().benchmarks().into_iter();
        for id in benchmarks.filter(|id| self.context.project.selection.has_benchmark(id)) {
            let wanted = line.missing_links(id).into_iter();
            for link in wanted.filter(|(_, ends)| plan.span().contains(&ends.new)) {
                links.entry(link).or_default().push(id.clone());
            }
        }
        for ((length, ends), ids) in links.iter().rev() {
            let commits = ends.map(|position| &plan.line[position]);
            (self.context.tell)(Event::Linking(commits));
            let Some(built) = self.references(commits)? else {
                continue;
            };
            let suites = built.as_ref().map(|suite| &**suite);
            let questions = Suite::questions(suites, ids.iter(), Link(*length))?;
            let answers = self.context.engine.ask_all(questions)?.into_iter();
            let answers =
                answers.filter(|answer| matches!(answer.end, End::Settled | End::OutOfTime));
            let measurements = answers.map(|answer| answer.pairing.measurement());
            self.store_comparison(commits.new, suites.new, measurements.collect())?;
        }
        Ok(!links.is_empty())
    }
}
