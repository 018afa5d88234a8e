//! Shows what the program is doing: on a line that redraws itself on a terminal, and in
//! a log whenever nothing else has been printed for a while.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use model::text;

use super::{brief, note};
use crate::progress::{self, Activity, Phase, Progress, Tally, Version};

const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const REDRAW: Duration = Duration::from_millis(250);

/// The last crates are the workspace's own and the largest, so no pace tells their time.
const UNPREDICTABLE_CRATES: usize = 10;

/// A pace is not judged from less.
const SHORTEST_SAMPLE: Duration = Duration::from_secs(3);

static LINE: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::new_spinner);

static LAST_OUTPUT: LazyLock<Mutex<Instant>> = LazyLock::new(|| Mutex::new(Instant::now()));

fn last_output() -> MutexGuard<'static, Instant> {
    LAST_OUTPUT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the status line out of the way of other output.
pub(super) fn around<T>(print: impl FnOnce() -> T) -> T {
    *last_output() = Instant::now();
    LINE.suspend(print)
}

/// The status is shown until this is dropped.
pub(crate) struct Status(Option<(Sender<()>, JoinHandle<()>)>);

impl Status {
    pub(crate) fn show() -> Self {
        let (sender, ended) = mpsc::channel();
        *last_output() = Instant::now();
        draw("");
        let thread = thread::Builder::new().spawn(move || {
            while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                update();
            }
            draw("");
        });
        Self(thread.ok().map(|thread| (sender, thread)))
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

fn draw(words: &str) {
    // A wide message is cut to the terminal's width, but is also padded to it.
    let template = if words.is_empty() {
        "{msg}"
    } else {
        "{wide_msg}"
    };
    LINE.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    LINE.set_message(words.to_owned());
}

fn update() {
    let now = progress::now().clone();
    let words = || describe(&now, Instant::now());
    if LINE.is_hidden() {
        let is_due = last_output().elapsed() >= LONGEST_SILENCE;
        if is_due {
            note(words().as_deref().unwrap_or("still working"));
        }
    } else if let Some(words) = words().filter(|_| !matches!(now.activity, Some(Activity::Syncing)))
    {
        draw(&format!("{}  {words}", duration(LINE.elapsed())));
    } else if !LINE.message().is_empty() {
        draw("");
    }
}

/// `[3/14] 1a2b3c4: timing a/b/c; 12 of 70 benchmarks settled, about 40 s left`.
fn describe(
    Progress {
        phase,
        activity,
        commits,
        benchmarks,
        latest_end,
    }: &Progress,
    now: Instant,
) -> Option<String> {
    let mut words = match phase {
        None => String::new(),
        Some(Phase::Visiting(commit)) => format!("{} ", heading(*commits, commit)),
        Some(Phase::Confirming(commit)) => format!("[confirm] {} ", text::short(commit)),
        Some(Phase::Explaining(commit)) => format!("[explain] {} ", text::short(commit)),
        Some(Phase::Building(what)) => format!("Building {}: ", version(*what)),
    };
    if let Some(tally) = benchmarks {
        words += &format!(
            "{} of {} settled{}; ",
            tally.done,
            text::count(tally.all, "benchmark"),
            latest_end.map_or_else(
                || left(tally, now),
                |end| format!(
                    ", at most {} left",
                    duration(end.saturating_duration_since(now))
                )
            )
        );
    }
    words += &doing(activity.as_ref()?, now);
    if let Some(time) = commits
        .filter(|_| matches!(phase, Some(Phase::Visiting(_))))
        .and_then(|tally| time_left(&tally, now))
    {
        words += &format!("; about {} for all commits", duration(time));
    }
    Some(words)
}

pub(super) fn heading(commits: Option<Tally>, commit: &str) -> String {
    let place = commits.map_or(String::new(), |tally| {
        format!("[{}/{}] ", tally.done + 1, tally.all)
    });
    place + text::short(commit)
}

fn doing(activity: &Activity, now: Instant) -> String {
    let name = |name: &str| brief(name, 80);
    match activity {
        Activity::Waiting => "waiting for another run".to_owned(),
        Activity::ReadingHistory => "reading the stored history".to_owned(),
        Activity::ChoosingCommits => "choosing commits".to_owned(),
        Activity::CheckingOut => "checking out".to_owned(),
        Activity::Compiling { crates: None, .. } => {
            "cargo is resolving and fetching dependencies".to_owned()
        }
        Activity::Compiling {
            crates: Some(tally),
            names,
        } => {
            format!(
                "{} of {} crates compiled{}; now {}",
                tally.done,
                tally.all,
                if tally.all.saturating_sub(tally.done) > UNPREDICTABLE_CRATES {
                    left(tally, now)
                } else {
                    String::new()
                },
                name(names)
            )
        }
        Activity::RunningBuildStep(command) => {
            format!("running the build step of {}", name(command))
        }
        Activity::KeepingBuild => "keeping the build".to_owned(),
        Activity::Listing(target) => format!("listing the benchmarks of {}", name(target)),
        Activity::ComparingCode(target) => format!("comparing the code of {}", name(target)),
        Activity::Tracing(id) => format!("seeing which code {} runs", name(id)),
        Activity::Probing(id) => format!("probing {}", name(id)),
        Activity::Timing(id, 1) => format!("timing {}", name(id)),
        Activity::Timing(id, all) => format!("timing {} and {} more", name(id), all - 1),
        Activity::Sampling(id) => format!("sampling the stacks of {}", name(id)),
        Activity::Counting(id) => format!("counting the instructions of {}", name(id)),
        Activity::LookingForChanges => "looking for changes".to_owned(),
        Activity::WritingReport => "writing the report".to_owned(),
        Activity::Importing => "reading the files".to_owned(),
        Activity::Syncing => "exchanging history with the remote".to_owned(),
        Activity::TrimmingCache => "checking the cache's size".to_owned(),
    }
}

pub(super) fn version(version: Version) -> &'static str {
    match version {
        Version::Head => "head",
        Version::Base => "the base",
        Version::WorkingTree => "the working tree",
        Version::OnBaseCode => "head's benchmarks on the base's code",
        Version::OnHeadCode => "the base's benchmarks on head's code",
    }
}

/// At the pace so far.
fn time_left(
    Tally {
        done,
        all,
        since: (start, before),
    }: &Tally,
    now: Instant,
) -> Option<Duration> {
    let spent = now.saturating_duration_since(*start);
    let each = spent
        .checked_div(done.saturating_sub(*before) as u32)
        .filter(|_| spent >= SHORTEST_SAMPLE)?;
    (done < all).then(|| each.saturating_mul((all - done) as u32))
}

/// `, about 40 s left`, where that can be told.
pub(super) fn left(tally: &Tally, now: Instant) -> String {
    time_left(tally, now).map_or(String::new(), |time| {
        format!(", about {} left", duration(time))
    })
}

pub(super) fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 10.0 => format!("{seconds:.1} s"),
        seconds if seconds < 120.0 => format!("{seconds:.0} s"),
        seconds => format!("{:.0} min", seconds / 60.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_the_phase_the_counts_and_the_time_left() {
        let start = Instant::now();
        let tally = |done, all| {
            Some(Tally {
                done,
                all,
                since: (start, 0),
            })
        };
        let mut progress = Progress {
            phase: Some(Phase::Visiting("1a2b3c4".into())),
            activity: Some(Activity::Timing("a/b/c".into(), 1)),
            commits: tally(2, 14),
            benchmarks: tally(10, 30),
            latest_end: None,
        };
        let words = |progress: &Progress| describe(progress, start + Duration::from_secs(20));
        assert_eq!(
            words(&progress).unwrap(),
            "[3/14] 1a2b3c4 10 of 30 benchmarks settled, about 40 s left; timing \
             a/b/c; about 2 min for all commits"
        );
        progress = Progress {
            phase: Some(Phase::Building(Version::Base)),
            activity: Some(Activity::Compiling {
                crates: tally(40, 60),
                names: "syn".into(),
            }),
            commits: None,
            benchmarks: None,
            latest_end: None,
        };
        assert_eq!(
            words(&progress).unwrap(),
            "Building the base: 40 of 60 crates compiled, about 10 s left; now syn"
        );
    }
}
