//! The changes of a measured series, each with what its confirmation found.

use model::record::Confirmation;
use model::{Change, ChangeKind, Evidence, Explanation, INSTRUCTIONS, Label, Note, Pair, TIME};
use statistics::changes::exact;
use statistics::changes::{Found, Observation, Rules, Support, paired, scatter, support};
use statistics::decision::Shift;
use statistics::work::{is_layout, unexplained_by_work};
use statistics::{Estimate, exp, log_ratio};

use super::graph::{Graph, Visited};

/// Times closer than this are never a change: it is a fraction of a cycle.
pub(crate) const NEGLIGIBLE_NS: f64 = 0.2;

#[derive(Clone, Copy)]
pub(super) struct Sensitivity {
    /// The smallest change worth reporting, as a share.
    pub smallest: f64,
    /// Whether one build that stands apart counts before it has been measured again.
    pub keeps_outliers: bool,
}

impl Graph<'_> {
    fn rules(
        &self,
        Sensitivity {
            smallest,
            keeps_outliers,
        }: Sensitivity,
    ) -> Rules {
        match self.metric.name == INSTRUCTIONS {
            true => Rules {
                smallest: smallest.min(0.01).ln_1p(),
                scatter: 0.001,
                keeps_outliers: true,
            },
            // Relinking alone moves a timing by about this much.
            false => Rules {
                smallest: smallest.ln_1p(),
                scatter: 0.005,
                keeps_outliers,
            },
        }
    }

    /// Each with the positions of the two commits that it starts between.
    pub(super) fn changes(&self, sensitivity: Sensitivity) -> Vec<(Pair<usize>, Change)> {
        let rules = self.rules(sensitivity);
        let mut found = if self.is_exact {
            self.exact_changes()
        } else {
            self.paired_changes(rules)
        };
        let hidden = self.hidden_changes(&found, rules);
        found.extend(hidden);
        found.sort_by_key(|&(index, _)| index);
        let finish = |(index, mut change): (usize, Change)| {
            let (old, new) = (&self.line[index - 1], &self.line[index]);
            (change.previous, change.commit) = (old.commit.to_string(), new.commit.to_string());
            change.unmeasured = new.position - old.position - 1;
            if change.kind == ChangeKind::Step {
                self.explain(&mut change, old, new, rules.smallest);
            }
            (Pair::new(old.position, new.position), change)
        };
        found.into_iter().map(finish).collect()
    }

    /// The step from the commit before `index` to the one at it. Its ends are the chart's two
    /// points. `scatter` is the standard deviation of a build's level beyond its own interval.
    fn step(&self, index: usize, scatter: f64) -> Change {
        let (old, new) = (&self.line[index - 1], &self.line[index]);
        let mut jump = self.levels.difference(new.node, old.node);
        jump.variance += 2.0 * scatter.powi(2);
        Change {
            ratio: Some(exp(jump.value)),
            interval: (!self.is_exact).then(|| jump.interval()),
            from: self.value(old),
            to: self.value(new),
            ..Change::default()
        }
    }

    /// Where the code alone moved, and an edit to the benchmark made up for it.
    fn hidden_changes(&self, found: &[(usize, Change)], rules: Rules) -> Vec<(usize, Change)> {
        let smallest = rules.smallest;
        let hidden = |index: usize| {
            let (old, new) = (&self.line[index - 1], &self.line[index]);
            let confirmation = self.confirmation(old, new)?;
            let is_step =
                |(at, change): &(usize, Change)| *at == index && change.kind == ChangeKind::Step;
            let code = self
                .code_alone(confirmation)
                .filter(|_| !found.iter().any(is_step))?;
            let ends = code.interval().unwrap_or([code.ratio()?; 2]).map(f64::ln);
            let is_sure = ends[0] > smallest / 2.0 || ends[1] < -smallest / 2.0;
            let mut change = Change {
                confirmed: true,
                ..self.step(index, rules.scatter)
            };
            let mut separated = change.clone();
            self.separate(&mut separated, confirmation, smallest);
            change.code_ratio = separated.code_ratio;
            (is_sure && change.code_ratio.is_some_and(|code| code != 1.0))
                .then_some((index, change))
        };
        let indexes = (1..self.line.len()).filter(|_| !self.repeats.is_empty());
        indexes.filter_map(hidden).collect()
    }

    /// The newest between two versions.
    pub(super) fn confirmation(&self, old: &Visited, new: &Visited) -> Option<&Confirmation> {
        let repeats = self
            .repeats
            .get(&(new.node, old.node))
            .filter(|_| old.node != new.node)?;
        Some(&self.results.confirmations[repeats.last()?.confirmation()?].1)
    }

    fn code_alone(&self, confirmation: &Confirmation) -> Option<Shift> {
        let mut all = confirmation.code_alone.iter().flatten();
        let one = all.find(|one| one.metric == *self.metric && !one.reference_values.is_empty())?;
        let may_be_exact = self.metric.may_be_exact();
        Some(Shift::new(&one.values, &one.reference_values, may_be_exact))
    }

    fn exact_changes(&self) -> Vec<(usize, Change)> {
        let step = |(two, index): (&[Visited], usize)| {
            Some((
                index,
                exact(&[self.before(&two[0], &two[1]), two[1].measured.own.median])
                    .next()?
                    .1,
            ))
        };
        self.line
            .windows(2)
            .zip(1..)
            .filter(|(two, _)| two[0].node != two[1].node)
            .filter_map(step)
            .collect()
    }

    fn paired_changes(&self, rules: Rules) -> Vec<(usize, Change)> {
        // Commits that share a build are one observation.
        let node = |index: usize| self.line[index].node;
        let firsts: Vec<_> = (0..self.line.len())
            .filter(|&at| at == 0 || node(at) != node(at - 1))
            .collect();
        let mut changes = Vec::new();
        for run in firsts.chunk_by(|&a, &b| self.are_linked(node(a), node(b))) {
            let Some(scale) = self.scale(node(run[0])) else {
                continue;
            };
            let observe = |place: usize| {
                let (new, old) = (node(run[place]), node(run[place.saturating_sub(1)]));
                let position = |index: usize| self.line[index].position;
                let is_adjacent =
                    position(run[place]) <= position(run[place].saturating_sub(1)) + 1;
                let follows_flat = run[place] > run[place.saturating_sub(1)] + 1;
                Observation {
                    position: position(run[place]),
                    // Even samples of a staircase look like a slope, so a search must
                    // look between them.
                    stands_alone: if is_adjacent {
                        follows_flat
                    } else {
                        rules.keeps_outliers
                    },
                    level: self.levels.level(new),
                    jump: self.levels.difference(new, old),
                    again: self.again(new, old),
                }
            };
            let observations: Vec<_> = (0..run.len()).map(observe).collect();
            let scatter = scatter(&observations, rules);
            for found in paired(&observations, rules) {
                let Observation { jump, again, .. } = observations[found.start];
                let change = match found.kind {
                    // The neighbours' levels tell whether there is a step, and not how large it is.
                    ChangeKind::Step => Change {
                        confirmed: again
                            .is_some_and(|again| support(jump.value, again) == Support::Confirmed),
                        ..self.step(run[found.start], scatter)
                    },
                    ChangeKind::Drift => estimated(found, scale, self.line[run[found.end]].commit),
                };
                if self.metric.name != TIME || (change.to - change.from).abs() >= NEGLIGIBLE_NS {
                    changes.push((run[found.start], change));
                }
            }
        }
        changes
    }

    pub(super) fn again(&self, new: usize, old: usize) -> Option<Estimate> {
        Estimate::pooled(
            self.repeats
                .get(&(new, old))?
                .iter()
                .filter_map(|measured| measured.ratio),
        )
    }

    fn explain(&self, change: &mut Change, old: &Visited, new: &Visited, smallest: f64) {
        let confirmation = self.confirmation(old, new);
        for (name, Pair { old: from, new: to }) in self.differences(old, new) {
            match name {
                // A confirmation had both commits on one machine, each with its own
                // toolchain.
                "rustc" | "cpu" if confirmation.is_some() => continue,
                "rustc" => change.label(Label::Toolchain),
                "cpu" => change.label(Label::Machine),
                _ => {}
            }
            let [name, from, to] = [name, from, to].map(String::from);
            change.notes.push(Note::Differs { name, from, to });
        }
        let Some(confirmation) = confirmation else {
            return;
        };
        if let Some(versions) = &confirmation.toolchain {
            change.label(Label::Toolchain);
            change.notes.push(Note::Toolchain(versions.clone()));
        }
        if !confirmation.dependencies.is_empty() {
            change.label(Label::Dependencies);
        }
        self.separate(change, confirmation, smallest);
        self.discount_layout(change, confirmation, smallest);
        change.reaches.clone_from(&confirmation.reaches);
        let reaches = Some(change.reaches.clone()).filter(|all| {
            !all.is_empty()
                && !confirmation
                    .explanation
                    .as_ref()
                    .is_some_and(Explanation::is_sure)
        });
        change.notes.extend(reaches.map(Note::Reaches));
        if change.code_has_no_part() {
            return;
        }
        change.explanation = confirmation.explanation.clone().unwrap_or_default();
        if confirmation.explained.as_ref() == Some(&self.metric.name) {
            change.profile = confirmation.profile.clone();
        } else {
            change.explanation.work = None;
            let culprits = change.explanation.culprits.iter_mut();
            culprits.for_each(|culprit| culprit.evidence = Evidence::Weak);
        }
        if [TIME, INSTRUCTIONS].contains(&&*self.metric.name) {
            change.instructions = confirmation.instructions.clone();
            change
                .notes
                .extend(confirmation.notes.iter().cloned().map(Note::Uncounted));
        }
        // Format 1 may hold counts alone.
        let is_bare = self.metric.name == TIME && confirmation.explanation.is_none();
        if let Some(counts) = change.instructions.as_ref().filter(|_| is_bare) {
            let ratio = change.code_ratio.or(change.ratio).unwrap_or(1.0);
            let note = unexplained_by_work(
                Pair::new(change.to / ratio, change.to),
                Pair::new(counts.from, counts.to),
            );
            change.notes.extend(note.map(Note::Unexplained));
        }
    }

    /// Takes for the code's part what is left of a step where both sides are linked in other orders.
    fn discount_layout(&self, change: &mut Change, confirmation: &Confirmation, smallest: f64) {
        let times = (confirmation.across_layouts.as_ref())
            .filter(|_| self.metric.name == TIME || self.metric.series("").mirrors_time());
        let across = times.and_then(|one| log_ratio(&one.values, &one.reference_values));
        let Some((mut across, ratio)) = across.zip(change.code_ratio.or(change.ratio)) else {
            return;
        };
        across.value *= if self.metric.name == TIME { 1.0 } else { -1.0 };
        if is_layout(ratio.ln(), across) {
            change.label(Label::Layout);
            let is_left = across.value * ratio.ln().signum() >= smallest.max(across.margin());
            change.code_ratio = Some(if is_left { exp(across.value) } else { 1.0 });
            change.notes.push(Note::Layout(exp(across.value)));
        }
    }

    /// Divides a change between the code and the benchmark's own edited files.
    fn separate(&self, change: &mut Change, confirmation: &Confirmation, smallest: f64) {
        let files = confirmation.edited.clone();
        let Some(all) = &confirmation.code_alone else {
            return change
                .notes
                .extend((!files.is_empty()).then_some(Note::NotSeparated(files)));
        };
        let (code, [low, high]) = match self.code_alone(confirmation) {
            Some(shift) => {
                let Some(ratio) = shift.ratio() else { return };
                (ratio, shift.interval().unwrap_or([ratio; 2]))
            }
            None if all.is_empty() => (1.0, [1.0; 2]),
            None => return,
        };
        let slack = if self.is_exact {
            1.0 + 1e-9
        } else {
            smallest.exp()
        };
        let [least, most] = change.bounds().unwrap_or([f64::MAX; 2]);
        let has_no_part = (1.0 / slack..slack).contains(&code);
        let falls_short = least > high * slack || most < low / slack;
        if falls_short || has_no_part && !(low..=high).contains(&change.ratio.unwrap_or(f64::MAX)) {
            change.label(Label::Redefined);
            change.code_ratio = Some(if has_no_part { 1.0 } else { code });
            let code = (!all.is_empty()).then_some(code);
            change.notes.push(Note::Redefined { files, code });
        }
    }
}

/// `scale` turns a level into a value's logarithm, and `end` is the commit at which the
/// new level is reached.
pub(super) fn estimated(found: Found, scale: f64, end: &str) -> Change {
    let from = scale + found.from;
    Change {
        kind: found.kind,
        until: (found.kind == ChangeKind::Drift).then(|| end.to_owned()),
        ratio: Some(exp(found.size.value)),
        interval: Some(found.size.interval()),
        from: exp(from),
        to: exp(from + found.size.value),
        ..Change::default()
    }
}
