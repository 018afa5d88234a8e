//! What a walk tells as it goes.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use model::{Pair, text};

use super::status::{duration, heading, left};
use super::{brief, note, printable, warnings};
use crate::error::Stop;
use crate::judge::walk::{Event, Undone, Visited, Why};
use crate::progress;

#[derive(Default)]
pub(crate) struct WalkLog {
    /// What is said only once.
    said: RefCell<HashSet<String>>,
}

impl WalkLog {
    pub(crate) fn tell(&self, event: Event) {
        let heading = |commit: &str| heading(progress::now().commits, commit);
        match event {
            Event::Planned { commits, missing } => note(&plan(commits, missing)),
            Event::Visiting(commit) => note(&format!(
                "{} {}",
                heading(&commit.commit),
                brief(&commit.subject, 60)
            )),
            Event::MeasuringWithoutCode { commit, why } => {
                let why = match why {
                    Why::NoParent => "no earlier commit with its code is measured".to_owned(),
                    Why::Reads(path) => format!("a benchmark may read {}", path.display()),
                    Why::Differs(paths) => format!(
                        "its build or its benchmarks may use one of: {}",
                        text::listed(paths.iter().map(|path| path.display()))
                    ),
                };
                note(&printable(&format!(
                    "{} changes no code, and is measured since {why}",
                    heading(commit)
                )));
            }
            Event::Visited(visited) => visit(&heading(&visited.visit.commit), &visited),
            Event::Settling {
                commits: Pair { old, new },
                benchmarks,
            } => note(&format!(
                "[confirm] {} comparing {} with {}",
                text::short(new),
                text::count(benchmarks, "benchmark"),
                text::short(old)
            )),
            Event::Gate(event) => super::gate_event(event, None),
            Event::Explaining { commit, benchmarks } => note(&format!(
                "[explain] {} profiling {}",
                text::short(commit),
                text::count(benchmarks, "benchmark")
            )),
            Event::Linking(Pair { old, new }) => note(&format!(
                "[link] {} comparing with {}, so that small errors don't add up",
                text::short(new),
                text::short(old)
            )),
            Event::Warning(warning) => self.once(format!(
                "warning: {}",
                printable(&warnings::words(&warning))
            )),
        }
    }

    pub(crate) fn report_so_far(&self, path: &Path) {
        self.once(format!(
            "The report grows as the walk goes on: {}",
            path.display()
        ));
    }

    fn once(&self, text: String) {
        if self.said.borrow_mut().insert(text.clone()) {
            note(&text);
        }
    }
}

fn plan(planned: usize, missing: usize) -> String {
    let commits = text::count(planned, "commit");
    match planned - missing {
        0 => format!("Measuring {commits}"),
        _ if missing == 0 => format!("Nothing is missing of {commits}"),
        stored => format!("Measuring {missing} of {commits}; {stored} stored already"),
    }
}

fn visit(
    heading: &str,
    Visited {
        visit,
        took,
        was_compiled,
        changes_code,
        reached,
    }: &Visited,
) {
    let (carried, measured): (Vec<_>, Vec<_>) =
        visit.measurements.iter().partition(|one| one.is_carried());
    let measured: HashSet<_> = measured.iter().map(|one| &one.benchmark).collect();
    let mut outcome = match (measured.len(), visit.failures.len()) {
        (0, 0) if !carried.is_empty() => "0 measured".to_owned(),
        (0, 0) if visit.targets.iter().all(|target| target.build.is_none()) => {
            "no benchmarks".to_owned()
        }
        (0, 0) if *was_compiled && !changes_code => {
            "no kept build had all its files, so cargo was asked; the build is \
             measured already"
                .to_owned()
        }
        (0, 0) => "nothing new to measure".to_owned(),
        (measured, 0) => format!("{measured} measured"),
        (0, failed) => text::count(failed, "failure"),
        (measured, failed) => format!("{measured} measured, {}", text::count(failed, "failure")),
    };
    if !carried.is_empty() {
        outcome += &format!(
            ", {} skipped since no change is within reach",
            carried.len()
        );
    }
    let mut tally = progress::now().commits;
    tally.iter_mut().for_each(|tally| tally.done += 1);
    let left = tally
        .filter(|tally| tally.done > 1)
        .map_or(String::new(), |tally| left(&tally, Instant::now()));
    note(&format!("{heading} {outcome} ({}{left})", duration(*took)));
    if !reached.is_empty() && !measured.is_empty() {
        let names = reached.iter().map(|one| brief(&one.to_string(), 100));
        note(&format!("    changes reached: {}", text::listed(names)));
    }
    for failure in &visit.failures {
        let scope = failure
            .benchmark
            .as_deref()
            .or(failure.target.as_deref())
            .unwrap_or("all benchmarks");
        let cause = failure.message.lines().next().unwrap_or_default();
        note(&format!(
            "    {}, {}: {}",
            printable(scope),
            failure.stage.name(),
            brief(cause, 300)
        ));
    }
}

/// What a walk that was cut short has yet to do.
pub(crate) struct Left {
    pub variant: Option<String>,
    pub commits: usize,
    pub undone: Undone,
}

pub(crate) fn what_is_left(stop: Stop, all: &[Left]) -> String {
    let of_variant = |Left {
                          variant,
                          commits,
                          undone,
                      }: &Left| {
        let parts = [
            (*commits, "commit", "measure"),
            (undone.to_confirm, "change", "confirm"),
            (undone.to_settle, "result", "settle"),
            (undone.to_explain, "change", "explain"),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> = parts
            .map(|(count, noun, verb)| format!("{} to {verb}", text::count(count, noun)))
            .collect();
        let place = variant.as_ref().map_or(String::new(), |name| {
            format!(" in the variant {}", printable(name))
        });
        (!parts.is_empty()).then(|| parts.join(", ") + &place)
    };
    let left: Vec<_> = all.iter().filter_map(of_variant).collect();
    let left = if left.is_empty() {
        "changes to narrow".to_owned()
    } else {
        left.join(", ")
    };
    format!(
        "{}, leaving {left}; the same command goes on from there",
        super::reasons::stopped(stop)
    )
}
