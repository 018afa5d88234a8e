//! Compares the machine code that holds an edit in the two builds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use machine_code::{Disassembled, Disassembler};
use model::{Age, CodeLine, Disassembly, Pair};

use super::owners::without_closures;
use super::tally::Tally;
use crate::build::Build;
use crate::project::git::differing_lines;

/// So many equal lines are shown on either side of a difference.
const CONTEXT: usize = 3;

/// For one edit, before and after: the functions that hold the code of it that ran.
pub(super) type Hosts = Pair<Vec<Host>>;

pub(super) struct Host {
    code: Disassembled,
    /// For each instruction, whether it is the edit's. The rest may be a framework's loop.
    is_own: Vec<bool>,
}

/// One for each tally. The function with its dearest stack comes first.
pub(super) fn hosts(tallies: &[Tally], builds: Pair<&Build>, is_shown: bool) -> Result<Vec<Hosts>> {
    let mut all: Vec<Hosts> = tallies.iter().map(|_| Hosts::default()).collect();
    for (side, build) in Age::BOTH.zip(builds) {
        let mut files = BTreeMap::new();
        for (tally, hosts) in tallies.iter().zip(&mut all) {
            let dearest = tally.dearest[side].and_then(|(frames, _)| frames.last());
            let mut seen = BTreeSet::new();
            for (file, address) in dearest
                .map(|frame| &frame.code)
                .into_iter()
                .chain(&tally.code[side])
            {
                if let Some(file) = files.entry(file).or_insert_with(|| {
                    Disassembler::open(build.kept(file).as_deref().unwrap_or(file))
                }) && seen.insert(file.start_of(*address))
                {
                    let name = dearest.map_or("", |frame| without_closures(&frame.function));
                    hosts[side].extend(file.function_at(*address).map(|code| {
                        Host {
                            is_own: (code.offsets.iter().filter(|_| is_shown))
                                .map(|offset| file.is_from(code.start + offset, name))
                                .collect(),
                            code,
                        }
                    }));
                }
            }
        }
    }
    Ok(all)
}

pub(super) fn are_equal(hosts: &Hosts) -> bool {
    let Pair { old, new } = hosts
        .as_ref()
        .map(|side| BTreeSet::from_iter(side.iter().map(|one| &one.code.instructions)));
    !old.is_empty() && old == new
}

/// `None` where the edit's own instructions are equal. Where a jump lands doesn't count, since any edit shifts that.
fn side_by_side(hosts: Pair<&Host>) -> Result<Option<Disassembly>> {
    let sides = hosts.map(|host| &host.code);
    let texts = sides.map(|side| {
        let lines = side
            .instructions
            .iter()
            .map(|(text, _)| format!("{text}\n"));
        lines.collect::<String>()
    });
    let runs = differing_lines(texts.as_ref().map(String::as_str))?;
    let is_own = |run: &Pair<Range<usize>>| {
        Age::BOTH
            .into_iter()
            .any(|side| hosts[side].is_own[run[side].clone()].contains(&true))
    };
    let shown = |side: Age, index: Option<usize>| {
        index.map_or(String::new(), |index| {
            let ((text, target), offset) =
                (&sides[side].instructions[index], sides[side].offsets[index]);
            let target = target.map_or(String::new(), |target| format!(" {target:x}"));
            format!("{offset:>4x}  {text}{target}")
        })
    };
    let line = |indexes: Pair<Option<usize>>, differs| CodeLine {
        base: shown(Age::Old, indexes.old),
        head: shown(Age::New, indexes.new),
        differs,
    };
    let (mut lines, mut shown_to) = (Vec::new(), 0);
    for (number, both @ Pair { old, new }) in runs.iter().enumerate().filter(|(_, run)| is_own(run))
    {
        let free = number
            .checked_sub(1)
            .map_or(0, |before| runs[before].old.end)
            .max(shown_to);
        let before = (old.start - free).min(CONTEXT);
        if old.start - before > shown_to {
            lines.push(CodeLine::default());
        }
        lines.extend(
            (1..=before)
                .rev()
                .map(|back| line(both.as_ref().map(|run| Some(run.start - back)), false)),
        );
        let steps = 0..old.len().max(new.len());
        lines.extend(steps.map(|step| line(both.as_ref().map(|run| run.clone().nth(step)), true)));
        let next = runs
            .get(number + 1)
            .map_or(sides.old.offsets.len(), |next| next.old.start);
        let after = (next - old.end).min(CONTEXT);
        lines.extend((0..after).map(|on| line(both.as_ref().map(|run| Some(run.end + on)), false)));
        shown_to = old.end + after;
    }
    let functions = sides.map(|side| side.function.clone());
    Ok((!lines.is_empty()).then_some(Disassembly { functions, lines }))
}

/// Of the first few that differ.
pub(super) fn disassembly<'a>(hosts: impl Iterator<Item = &'a Hosts>) -> Result<Vec<Disassembly>> {
    const MOST: usize = 5;
    let mut all = Vec::new();
    for firsts in hosts.filter_map(|hosts| hosts.as_ref().map(|side| side.first()).transpose()) {
        let both = side_by_side(firsts)?;
        all.extend(both.filter(|both| all.len() < MOST && !all.contains(both)));
    }
    Ok(all)
}
