//! A first, watched run of a target, which shows its benchmarks and how each must be run.

use std::time::Duration;

use anyhow::Result;
use model::BenchmarkId;
use model::record::Stage;
use process::{Looks, Step};
use tracing::debug;

use super::Listing;
use super::method::Method;
use super::results::{Fate, Outcome, Run, UNTIMED};
use super::script::{Part, Played, Purpose, Script};
use crate::build::framework::{Length, Timed};
use crate::error::{Attempt, Fault};
use crate::progress::{self, Activity};

/// Two processes that are larger might not fit into memory together.
const LARGEST_IN_TURNS: u64 = 2 << 30;

/// A heap that keeps fewer bytes may hold only what the allocator has cached.
const LEAST_GROWTH: u64 = 16 << 10;

/// How one benchmark of one build behaved in its first run.
#[derive(Clone)]
pub(crate) struct Probe {
    pub(super) threads: Option<u32>,
    /// Its place among the rows of the same name.
    pub(super) index: usize,
    pub(super) timed: Timed,
    /// The nanoseconds of one iteration. Where it measures no time, they are a guess.
    pub(super) time: f64,
    pub(super) wall: Duration,
    /// The time for which its process ran no benchmark.
    pub(super) set_up: Duration,
    /// The best one that it allows.
    pub(super) method: Method,
    /// It has threads or children.
    pub(super) is_threaded: bool,
    pub(super) waits: bool,
    /// It reads the preloaded clock, mostly uses one core and waits for nothing.
    pub(super) can_be_suspended: bool,
    /// It changed a file of its checkout.
    pub(super) edits: bool,
    /// Its memory was still growing when it ended.
    pub(super) grows: bool,
}

/// Each benchmark that an entry proved to hold. An entry that fails outright has only
/// its own id.
pub(crate) type Probed<T> = Vec<(BenchmarkId, Attempt<T>)>;

/// A benchmark's outcome among those of its entry.
pub(crate) fn outcome_of<'a, T>(
    all: &'a Probed<T>,
    entry: &BenchmarkId,
    id: &BenchmarkId,
) -> Option<&'a Attempt<T>> {
    let is_it = |(found, outcome): &&(_, Attempt<T>)| {
        found == id || found == entry && outcome.fault().is_some()
    };
    all.iter().find(is_it).map(|(_, outcome)| outcome)
}

impl Listing {
    /// The selected entries before it run too, since it may use what they leave. So do those up
    /// to the last one that is expected, which then need no process of their own.
    pub(crate) fn probe(&self, entry: &BenchmarkId) -> Result<Probed<Probe>> {
        if !self.probed.borrow().contains_key(entry) {
            progress::doing(Activity::Probing(self.aliases.current(&self.build.target)));
            let ids = self.up_to(entry, self.last_expected.get());
            for group in self.groups(&ids) {
                self.probe_all(&group, self.may_have_clock(group[0]))?;
            }
            self.build.end_orphans()?;
        }
        Ok(self.probed.borrow()[entry].clone())
    }

    /// Where a process ends early, the next goes on with the rest.
    fn probe_all(&self, ids: &[&BenchmarkId], has_clock: bool) -> Result<()> {
        let mut groups = vec![ids.to_vec()];
        while let Some(group) = groups.pop() {
            if group
                .iter()
                .any(|id| !self.probed.borrow().contains_key(*id))
            {
                let left = self.probe_once(&group, has_clock)?;
                groups.extend(self.groups(&left).into_iter().rev());
            }
        }
        Ok(())
    }

    /// It returns the entries that the process did not reach.
    fn probe_once<'a>(
        &self,
        ids: &[&'a BenchmarkId],
        has_clock: bool,
    ) -> Result<Vec<&'a BenchmarkId>> {
        debug!("probing {} entries from {}", ids.len(), ids[0]);
        let part = |&id| Part {
            may_end: true,
            ..Part::quick(self, id)
        };
        let length = Length::Quick(self.traits.quick);
        let mut script = Script::new(self, length, ids.iter().map(part).collect(), has_clock);
        script.invocation.is_watched = true;
        script
            .invocation
            .clock
            .iter_mut()
            .for_each(|clock| clock.weighs_heap = true);
        let (played, mut left) = (script.play()?, Vec::new());
        // Only a process of its own shows which one edits its checkout.
        if played.output.edited.is_some() && ids.len() > 1 {
            ids.iter()
                .try_for_each(|&id| self.probe_all(&[id], has_clock))?;
            return Ok(left);
        }
        let (method, set_up) = (self.method_after(&played, has_clock), played.set_up());
        let is_untimed = |one: &Outcome| {
            one.run
                .fault()
                .is_some_and(|fault| fault.cause() == UNTIMED)
        };
        let fates = script.read(&played)?;
        let blamed = fates.iter().filter(|fate| matches!(fate, Fate::Blamed(_)));
        let is_culprit_known = ids.len() == 1 || played.has_steps() && blamed.count() == 1;
        for (&id, fate) in ids.iter().zip(fates) {
            let probed = match fate {
                _ if self.probed.borrow().contains_key(id) => continue,
                Fate::NotReached => {
                    left.push(id);
                    continue;
                }
                // The clock may have ended it at reads that were the benchmark's own.
                Fate::Ran(outcomes)
                    if script.invocation.clock.is_some() && outcomes.iter().all(is_untimed) =>
                {
                    self.probe_all(&[id], false)?;
                    continue;
                }
                Fate::Ran(outcomes) => {
                    self.note_if_slow(id, &outcomes);
                    let probe = |outcome: Outcome| {
                        let probe = outcome.run.clone().into_result();
                        let probe =
                            probe.map(|run| Probe::new(&outcome, run, &played, method, set_up));
                        (
                            outcome.id,
                            probe.map_or_else(Attempt::Failed, Attempt::Worked),
                        )
                    };
                    outcomes.into_iter().map(probe).collect()
                }
                Fate::Blamed(fault) => {
                    let is_hung = played.has_timed_out() && is_culprit_known;
                    let is_plain = ids.len() == 1 && script.invocation.clock.is_none();
                    if !is_hung && !is_plain && fault.stage != Stage::Unavailable {
                        debug!("{id}: it runs alone, since {}", fault.cause());
                        self.probe_all(&[id], has_clock && ids.len() > 1)?;
                        continue;
                    }
                    vec![(
                        id.clone(),
                        Attempt::Failed(self.explained(id, fault, &played)?),
                    )]
                }
            };
            self.probed.borrow_mut().insert(id.clone(), probed);
        }
        Ok(left)
    }

    fn method_after(&self, played: &Played, has_clock: bool) -> Method {
        let is_large = played.output.process.peak_bytes > LARGEST_IN_TURNS;
        match () {
            () if !has_clock || played.output.edited.is_some() => Method::Plain,
            () if !self.can_have_clock() || !played.has_steps() => Method::Apart,
            () if is_large || self.traits.shares_files => Method::Apart,
            () => Method::Turns,
        }
    }

    fn explained(&self, id: &BenchmarkId, fault: Fault, played: &Played) -> Result<Fault> {
        let mut known = self.traits.known_failures.iter();
        if let Some((_, cause)) =
            known.find(|(text, _)| played.output.process.stderr.contains(text))
        {
            return Ok(Fault::new(Stage::Run, *cause));
        }
        let is_silent = fault.stage == Stage::Run && played.output.fault().is_none();
        Ok(match is_silent && !self.lists_again(&self.entries[id])? {
            true => Fault::new(Stage::Unavailable, "its name differs from run to run"),
            false => fault,
        })
    }
}

impl Probe {
    fn new(
        outcome: &Outcome,
        Run { timed, wall, .. }: Run,
        played: &Played,
        method: Method,
        set_up: Duration,
    ) -> Self {
        let all = &played.output.steps;
        // Without announcements, all that the process did counts for each benchmark.
        let own: Vec<&Step> = match &outcome.steps[..] {
            [] => all.iter().collect(),
            indexes => indexes.iter().map(|&index| &all[index]).collect(),
        };
        let seen = |is_so: fn(&Looks) -> bool| own.iter().any(|step| is_so(&step.looks));
        let is_parallel = outcome.threads > Some(1) || seen(Looks::is_parallel);
        let has_threads = own
            .iter()
            .any(|step| 20 * step.reads.others_cpu > step.wall);
        // Where set-up follows, the benchmark's state was still alive when its step ended.
        let kept_bytes =
            outcome
                .steps
                .first()
                .zip(outcome.steps.last())
                .and_then(|(&first, &last)| {
                    (played.purposes.get(last + 1) == Some(&Purpose::SetUp)).then(|| {
                        all[last]
                            .reads
                            .heap
                            .saturating_sub(all[first - 1].reads.heap)
                    })
                });
        Self {
            threads: outcome.threads,
            index: outcome.index,
            time: (timed.time()).unwrap_or(wall.as_nanos() as f64 / timed.iterations.max(1.0)),
            timed,
            wall,
            set_up,
            method,
            is_threaded: is_parallel || has_threads || seen(Looks::has_children),
            waits: seen(Looks::waits),
            can_be_suspended: outcome.threads <= Some(1)
                && !seen(|looks| looks.is_mostly_parallel() || looks.waits() || looks.has_device)
                && own.iter().any(|step| step.reads.count > 0),
            edits: played.output.edited.is_some(),
            grows: seen(Looks::grows) && kept_bytes.is_none_or(|bytes| bytes >= LEAST_GROWTH),
        }
    }
}
