//! Compares the machine code that holds an edit in the two builds.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use benchtrail_reports::{CodeLine, Disassembly};

use super::tally::Tally;
use crate::build::Build;
use crate::git::differing_lines;
use crate::machine_code::{Disassembled, Disassembler};

/// So many equal lines are shown on either side of a difference.
const CONTEXT: usize = 3;

/// For one edit, before and after: the functions that hold the code of it that ran.
pub(super) type Hosts = [Vec<Disassembled>; 2];

/// One for each tally. The function with its dearest stack comes first.
pub(super) fn hosts(tallies: &[Tally], builds: [&Build; 2]) -> Result<Vec<Hosts>> {
    let mut all: Vec<Hosts> = tallies.iter().map(|_| Hosts::default()).collect();
    for (side, build) in builds.into_iter().enumerate() {
        build.programs()?;
        let mut files = BTreeMap::new();
        for (tally, hosts) in tallies.iter().zip(&mut all) {
            let dearest = tally.dearest[side].and_then(|(frames, _)| frames.last());
            let mut seen = BTreeSet::new();
            for (file, address) in dearest
                .map(|frame| &frame.code)
                .into_iter()
                .chain(&tally.code[side])
            {
                if let Some(file) = files
                    .entry(file)
                    .or_insert_with(|| Disassembler::open(file))
                    && seen.insert(file.start_of(*address))
                {
                    hosts[side].extend(file.function_at(*address));
                }
            }
        }
    }
    Ok(all)
}

pub(super) fn are_equal(hosts: &Hosts) -> bool {
    let [old, new] = hosts
        .each_ref()
        .map(|side| BTreeSet::from_iter(side.iter().map(|one| &one.instructions)));
    !old.is_empty() && old == new
}

/// `None` where they are equal. Where a jump lands doesn't count, since any edit shifts that.
pub(super) fn side_by_side(sides: [&Disassembled; 2]) -> Result<Option<Disassembly>> {
    let [old, new] = sides.each_ref().map(|side| {
        let lines = side
            .instructions
            .iter()
            .map(|(text, _)| format!("{text}\n"));
        lines.collect::<String>()
    });
    let runs = differing_lines(&old, &new)?;
    let shown = |side: usize, index: Option<usize>| {
        index.map_or(String::new(), |index| {
            let ((text, target), offset) =
                (&sides[side].instructions[index], sides[side].offsets[index]);
            let target = target.map_or(String::new(), |target| format!(" {target:x}"));
            format!("{offset:>4x}  {text}{target}")
        })
    };
    let line = |[old, new]: [Option<usize>; 2], differs| CodeLine {
        base: shown(0, old),
        head: shown(1, new),
        differs,
    };
    let ends = sides
        .each_ref()
        .map(|side| side.instructions.len()..side.instructions.len());
    let (mut lines, mut done) = (Vec::new(), [0, 0]);
    for (number, [old, new]) in runs.iter().cloned().chain([ends]).enumerate() {
        let equal = old.start - done[0];
        for step in 0..equal {
            if number > 0 && step < CONTEXT || number < runs.len() && step + CONTEXT >= equal {
                lines.push(line(done.map(|start| Some(start + step)), false));
            } else if lines.last() != Some(&CodeLine::default()) {
                lines.push(CodeLine::default());
            }
        }
        let steps = 0..old.len().max(new.len());
        lines.extend(steps.map(|step| line([old.clone().nth(step), new.clone().nth(step)], true)));
        done = [old.end, new.end];
    }
    let functions = sides.map(|side| side.function.clone());
    Ok((!runs.is_empty()).then_some(Disassembly { functions, lines }))
}
