//! Tells slower code from code that only lies elsewhere, by linking both sides again in
//! shuffled layouts. A change is not failed for where the linker put its functions.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use model::{BenchmarkId, Fingerprint, Outcome, Pair, TIME, Verdict};

use statistics::log_ratio;
use statistics::work::is_layout;

use super::goal::{Decide, Topic};
use super::results::Compared;
use super::{Event, Gate, Reason, Results, work};
use crate::build::{Build, Layouts};
use crate::judge::engine::{End, Pairs, Question};
use crate::measure::Mode;

/// Counts instructions, and tries other layouts where those don't explain a regression.
/// Only so many are counted at once, so it goes on for as long as some prove to be layout.
pub(super) fn count_and_shuffle(gate: &Gate, results: &mut Results) -> Result<()> {
    let (mut counted, mut linked) = (HashSet::new(), Linked::new());
    loop {
        let mut has_cleared = false;
        for id in work::count(gate, results, &mut counted)? {
            has_cleared |= shuffle(gate, &id, &mut linked, results)?;
        }
        if !has_cleared {
            return Ok(());
        }
    }
}

type Linked = HashMap<Fingerprint, Option<Rc<Layouts>>>;

/// It returns whether the regression is gone.
fn shuffle(
    gate: &Gate,
    id: &BenchmarkId,
    linked: &mut Linked,
    results: &mut Results,
) -> Result<bool> {
    let Compared {
        sides: Pair { old, new },
        needs_company,
        ..
    } = results.compared[id].clone();
    let mut link = |build: &Build| {
        if !linked.contains_key(&build.fingerprint) {
            let layouts = gate.engine.layouts(build)?.map(Rc::new);
            linked.insert(build.fingerprint.clone(), layouts);
        }
        anyhow::Ok(linked[&build.fingerprint].clone())
    };
    (gate.tell)(Event::Shuffling(id));
    let of_old = link(old.build())?;
    let of_new = of_old.as_ref().map(|_| link(new.build())).transpose()?;
    let Some((of_new, of_old)) = of_new.flatten().zip(of_old) else {
        let time = results.change(id, TIME);
        time.into_iter()
            .for_each(|time| time.notes.push(Reason::NoOtherLayouts));
        return Ok(false);
    };
    // A layout that ran twice would be no new evidence. The first test has allowed for the
    // number of benchmarks.
    let (layouts, topic, criteria) = (of_new.count(), Topic::Change, gate.criteria(1));
    let decide = Decide { topic, criteria };
    let answer = gate.engine.ask_one(Question {
        mode: Mode::Shuffled(Pair::new(of_old, of_new)),
        needs_company,
        ..Question::new(new, Some(old), Pairs(layouts))
    })?;
    if !matches!(answer.end, End::Settled | End::OutOfTime) {
        return Ok(false);
    }
    let mut is_gone = false;
    if let Some(observed) = results.observed.get_mut(id) {
        let times = answer.pairing.time_samples();
        let across = (times.as_ref()).and_then(|one| log_ratio(&one.values, &one.reference_values));
        observed.found.across_layouts = times;
        let first = results.change(id, TIME).and_then(|time| time.row.ratio);
        is_gone = (first.zip(across)).is_some_and(|(first, across)| is_layout(first.ln(), across));
    }
    for across in decide.judge(&answer.pairing, true)? {
        let first = results.change(id, &across.row.metric);
        let Some(first) = first.filter(|first| first.row.verdict == Verdict::Regressed) else {
            continue;
        };
        let (Some(ratio), Some(shuffled)) = (first.row.ratio, across.row.ratio) else {
            continue;
        };
        // Noise alone must not clear what the first pairs have proved.
        let is_within = across
            .row
            .limit
            .is_some_and(|limit| (shuffled <= limit) == (ratio > limit));
        let is_apart = across
            .row
            .interval
            .is_some_and(|[low, high]| !(low..=high).contains(&ratio));
        if across.row.outcome != Outcome::Pass && !(is_within && is_apart) {
            first.notes.push(Reason::InAllLayouts {
                ratio: shuffled,
                layouts,
            });
        } else {
            first.overrule(across, Reason::OnlyInOneLayout { ratio, layouts });
            (first.row.layout_ratio, is_gone) = (Some(ratio), true);
        }
    }
    if is_gone {
        gate.announce(id, results);
    }
    Ok(is_gone)
}
