//! Stacks from samples. Each moment of the timed part is divided among the threads that
//! ran then. Where none did, the benchmark was waiting.

use std::path::Path;
use std::rc::Rc;

use indexmap::IndexMap;
use process::recording::{Recording, State, Thread};

use super::frames::{Part, Progress};
use super::{Frames, SYSTEM_CALL, Stack, WAITING};

const OTHER_THREADS: &str = "(other threads and processes)";

/// Their costs are in microseconds. It returns the number of moments too.
pub(crate) fn sampled(recording: &Recording, frames: &mut Frames) -> (Vec<Stack>, usize) {
    let files: Vec<Rc<Path>> = recording
        .files
        .iter()
        .map(|file| file.as_path().into())
        .collect();
    let [waiting, system_call, others] =
        [WAITING, SYSTEM_CALL, OTHER_THREADS].map(|name| frames.label(name));
    let mut known = IndexMap::new();
    let mut walk = |thread: &Thread, keeps_all: bool| {
        let walk = || {
            let all = thread
                .stack
                .iter()
                .map(|&(file, address)| frames.at(&files[file], address));
            let all: Vec<_> = all.flat_map(|frames| frames.to_vec()).collect();
            Rc::new(Progress::default().advanced(&all, keeps_all))
        };
        known
            .entry((thread.stack.clone(), keeps_all))
            .or_insert_with(walk)
            .clone()
    };
    let mut firsts = recording.moments.iter().map(|moment| &moment.threads[0]);
    let sees_routine = firsts.any(|first| walk(first, false).part.is_timed);

    let (mut stacks, mut moments) = (IndexMap::<_, Stack>::new(), 0);
    for moment in &recording.moments {
        let first = walk(&moment.threads[0], !sees_routine);
        // A command's launcher is left out, and a static one has no library's frames either.
        let is_launcher = !sees_routine && first.frames.is_empty() && first.part == Part::default();
        if !first.counts() && !is_launcher {
            continue;
        }
        moments += 1;
        let threads = moment.threads.iter().enumerate();
        let mut busy: Vec<_> = threads
            .filter(|(_, one)| one.state != State::Waiting)
            .collect();
        if busy.is_empty() {
            busy.push((0, &moment.threads[0]));
        }
        for &(index, thread) in &busy {
            let stack = stacks
                .entry((index == 0, &thread.stack, thread.state))
                .or_insert_with(|| {
                    let mut frames = match index {
                        0 => first.frames.clone(),
                        _ => [std::slice::from_ref(&others), &*walk(thread, true).frames].concat(),
                    };
                    frames.extend(match thread.state {
                        State::Computing => None,
                        State::InSystemCall => Some(system_call.clone()),
                        State::Waiting => Some(waiting.clone()),
                    });
                    Stack {
                        frames,
                        ..Stack::default()
                    }
                });
            stack.cost += f64::from(moment.weight) / busy.len() as f64;
        }
    }
    (stacks.into_values().collect(), moments)
}
