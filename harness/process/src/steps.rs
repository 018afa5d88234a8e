//! Runs one child, or two in step. A child stops wherever it announces a step, and two take the
//! same step together, in short turns. Both then meet the same machine.

use std::collections::HashSet;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::clock::Reads;
use super::looks::Looks;
use super::running::{Event, Running};
use super::system::Thread;
use super::{Clock, Finished, Pace, Stopwatch, Watch, check_stop, executor};

/// A child that is idle for this long may be waiting for a lock that the other holds.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// The time between two looks at a child that is watched, and at any other.
const CLOSE_WATCH: Duration = Duration::from_millis(1);
const LOOSE_WATCH: Duration = Duration::from_millis(25);

/// How a child takes one step.
#[derive(Clone, Default)]
pub struct Cue {
    /// Two children take a step together if they give it one key. One without a key is untimed.
    pub key: Option<usize>,
    /// Without a length of turns, one child takes the whole step and then the other.
    pub turn: Option<Duration>,
    pub pace: Pace,
}

/// What was seen of one step.
#[derive(Clone, Default)]
pub struct Step {
    /// The time of its own turns.
    pub wall: Duration,
    /// The time for which it was suspended in the middle of the step.
    pub paused: Duration,
    pub reads: Reads,
    pub looks: Looks,
    /// The length of the watched file when the step ended.
    pub reported: u64,
}

/// It takes what one stream has got since the last call, and returns a cue if that ends with the
/// announcement of a step.
pub type Follow<'a> = Box<dyn FnMut(&str) -> Option<Cue> + 'a>;

/// How a child ended, with its steps.
pub type Ended = (Finished, Vec<Step>);

pub struct Player<'a> {
    pub command: &'a mut Command,
    pub clock: Option<&'a mut Clock>,
    /// It holds for each step.
    pub limit: Duration,
    pub watch: Watch<'a>,
    /// Whether each step gets its `looks`.
    pub is_watched: bool,
    /// It is called before each of the child's turns.
    pub enter: Box<dyn Fn() -> Result<()> + 'a>,
    /// The cue for all that comes before the first announcement.
    pub first: Cue,
    pub follow: Follow<'a>,
}

/// Where one of two waited too long, both are killed and there is no result.
pub fn run_in_step(players: Vec<Player>) -> Result<Option<Vec<Ended>>> {
    if let Some(executor) = executor::current() {
        let run = |player: &Player| {
            check_stop()?;
            (player.enter)()?;
            let finished = executor.run(player.command, player.limit);
            check_stop().map(|()| Some((finished?, Vec::new())))
        };
        return players.iter().map(run).collect();
    }
    let is_shared = players.len() > 1;
    let mut sides = Vec::from_iter(players.into_iter().map(Side::new));
    let (mut current, mut was_turn) = (0, false);
    while let Some(next) = next_side(&sides, current, was_turn) {
        if next != current && !sides[current].pause() {
            return Ok(None);
        }
        let core = sides[current]
            .interrupted
            .as_ref()
            .map(|thread| thread.core);
        current = next;
        let key = sides[next].key();
        let is_joint = is_shared && key.is_some() && sides.iter().all(|side| side.key() == key);
        let Some(is_under_way) = sides[next].play(is_joint, is_shared, core)? else {
            return Ok(None);
        };
        was_turn = is_under_way;
    }
    Ok(sides
        .into_iter()
        .map(|side| Some((side.finished?, side.steps)))
        .collect())
}

/// Untimed steps come first, so that both sides reach the next timed one. The first side begins
/// each step that they share.
fn next_side(sides: &[Side], current: usize, was_turn: bool) -> Option<usize> {
    let alive = |&index: &usize| sides[index].finished.is_none();
    let other = |index: usize| &sides[sides.len() - 1 - index];
    let is_untimed = |&index: &usize| sides[index].key().is_none();
    let is_behind = |&index: &usize| {
        sides[index]
            .key()
            .is_some_and(|key| other(index).done.contains(&key))
    };
    let from_current = || {
        (0..sides.len())
            .map(|n| (current + n) % sides.len())
            .filter(alive)
    };
    let after_turn = from_current().next_back().filter(|_| was_turn);
    (from_current().find(is_behind))
        .or(from_current().find(is_untimed))
        .or(after_turn)
        .or((0..sides.len()).find(alive))
}

struct Side<'a> {
    /// The command and its watch, until it has started.
    unstarted: Option<(&'a mut Command, Watch<'a>)>,
    running: Option<Running<'a>>,
    finished: Option<Finished>,
    clock: Option<&'a mut Clock>,
    limit: Duration,
    is_watched: bool,
    enter: Box<dyn Fn() -> Result<()> + 'a>,
    follow: Follow<'a>,
    cue: Cue,
    /// It has announced its step, and waits for the answer.
    is_asking: bool,
    /// Since when the other side has had the machine, and whether a signal stopped this one.
    paused: Option<(Instant, bool)>,
    /// The one thread that was busy when its turn ended.
    interrupted: Option<Thread>,
    step: Step,
    steps: Vec<Step>,
    done: HashSet<usize>,
}

impl<'a> Side<'a> {
    fn new(player: Player<'a>) -> Self {
        Self {
            unstarted: Some((player.command, player.watch)),
            running: None,
            finished: None,
            clock: player.clock,
            limit: player.limit,
            is_watched: player.is_watched,
            enter: player.enter,
            follow: player.follow,
            cue: player.first,
            is_asking: false,
            paused: None,
            interrupted: None,
            step: Step::default(),
            steps: Vec::new(),
            done: HashSet::new(),
        }
    }

    fn key(&self) -> Option<usize> {
        self.cue.key.filter(|_| self.finished.is_none())
    }

    /// The other side's files take the place of this one's next, so none of its threads may run
    /// on. It returns false where one didn't stop.
    fn pause(&mut self) -> bool {
        let Some(running) = &mut self.running else {
            return true;
        };
        let needs_signal =
            !self.is_asking || running.group.has_threads() || running.group.has_children();
        if needs_signal {
            running.group.suspend();
            let start = Stopwatch::start();
            while !running.group.threads().iter().all(Thread::has_stopped) {
                if start.elapsed() > MAX_WAIT {
                    return false;
                }
                std::thread::sleep(Duration::from_micros(20));
            }
            // A long system call goes on after the signal.
            if !self.is_asking {
                self.step.wall += start.elapsed();
            }
        }
        self.paused = Some((Instant::now(), needs_signal));
        true
    }

    /// Two cores can differ in speed, so it goes on where the other side was interrupted.
    fn go_on(&mut self, core: Option<usize>) -> Result<()> {
        let interrupted = self.interrupted.take();
        if let Some((command, watch)) = self.unstarted.take() {
            (self.enter)()?;
            let running = Running::start(command, self.limit, watch)?;
            if let Some(clock) = &self.clock {
                running.listen_to(clock.questions()?)?;
            }
            self.running = Some(running);
        }
        let running = self.running.as_mut().expect("it has not ended");
        if let Some((since, was_stopped)) = self.paused.take() {
            (self.enter)()?;
            let pause = since.elapsed();
            if let Some(clock) = &mut self.clock {
                clock.hide(pause, was_stopped)?;
            }
            self.step.paused += if self.is_asking {
                Duration::ZERO
            } else {
                pause
            };
            let mut resume = || running.resume_after(pause, was_stopped);
            match interrupted.zip(core) {
                Some((thread, core)) => thread.wake_on(core, resume),
                None => resume(),
            }
        }
        if let Some(clock) = self.clock.as_ref().filter(|_| self.is_asking) {
            running.restart_limit();
            clock.answer(Some(&self.cue.pace))?;
        }
        self.is_asking = false;
        Ok(())
    }

    /// Runs the child for one turn, or else to the end of its step. It returns whether the step is
    /// still under way, or `None` where the child waited too long.
    ///
    /// A turn ends only while exactly one thread is busy and none sleeps. Otherwise a sleep would
    /// pass while the clock stands still, or threads would have to find their cores again.
    fn play(
        &mut self,
        is_joint: bool,
        is_shared: bool,
        core: Option<usize>,
    ) -> Result<Option<bool>> {
        let start = Instant::now();
        self.go_on(core)?;
        let running = self.running.as_mut().expect("it has not ended");
        let turn = self.cue.turn.filter(|_| is_joint);
        let mut length = turn.unwrap_or(if self.is_watched {
            CLOSE_WATCH
        } else {
            LOOSE_WATCH
        });
        let mut last_busy = Stopwatch::start();
        let next = loop {
            match running.wait(length) {
                Some(Event::Ended) => break None,
                Some(Event::Announced(stream)) => {
                    match ((self.follow)(&running.new_output(stream)?), &self.clock) {
                        (None, Some(clock)) => clock.answer(None)?,
                        (cue, _) => break cue,
                    }
                }
                None if self.is_watched => self.step.looks.take(&running.group),
                None if !is_shared || running.is_ending() => {}
                None => {
                    let (mut busy, others): (Vec<_>, Vec<_>) = running
                        .group
                        .threads()
                        .into_iter()
                        .partition(Thread::is_busy);
                    if turn.is_some()
                        && busy.len() == 1
                        && !others.iter().any(Thread::is_being_served)
                    {
                        self.step.wall += start.elapsed();
                        self.interrupted = busy.pop();
                        return Ok(Some(true));
                    } else if !busy.is_empty() {
                        (last_busy, length) = (Stopwatch::start(), turn.unwrap_or(length));
                    } else if last_busy.elapsed() > MAX_WAIT {
                        return Ok(None);
                    } else if turn.is_some() {
                        // The length varies, so that no rhythm of work and sleep stays in step with it.
                        length = CLOSE_WATCH.mul_f64(fastrand::f64());
                    }
                }
            }
        };
        self.step.wall += start.elapsed();
        self.step.reported = running.watched_length();
        if let Some(clock) = &self.clock {
            self.step.reads = clock.reads()?;
        }
        self.steps.push(std::mem::take(&mut self.step));
        self.done.extend(self.cue.key);
        match next {
            Some(cue) => (self.cue, self.is_asking) = (cue, true),
            None => {
                self.finished = self
                    .running
                    .take()
                    .map(|mut one| one.finish())
                    .transpose()?
            }
        }
        Ok(Some(false))
    }
}

#[cfg(all(test, target_os = "linux", target_pointer_width = "64"))]
mod tests {
    use super::*;

    /// It prints the microseconds that some work and a sleep of 50 ms took by its clock.
    fn command() -> Command {
        let script = "a=$(date +%s%6N); i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; \
            sleep 0.05; echo $(($(date +%s%6N) - a))";
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    /// Both bounds hold however slow the machine is.
    #[test]
    fn a_clock_leaves_out_the_turns_of_the_other_and_none_of_its_own() {
        let mut sides = [command(), command()].map(|mut command| {
            let clock = Clock::give(&mut command, Default::default()).unwrap();
            (command, clock)
        });
        let players = sides.each_mut().map(|(command, clock)| Player {
            command,
            clock: Some(clock),
            limit: Duration::MAX,
            watch: Watch::default(),
            is_watched: false,
            enter: Box::new(|| Ok(())),
            first: Cue {
                key: Some(0),
                turn: Some(Duration::from_millis(3)),
                pace: Pace::default(),
            },
            follow: Box::new(|_| None),
        });
        let start = Instant::now();
        let both = run_in_step(players.into()).unwrap().unwrap();
        let whole = start.elapsed();
        let seen =
            [0, 1].map(|side| Duration::from_micros(both[side].0.stdout.trim().parse().unwrap()));
        assert!(seen[0] + seen[1] <= whole, "{seen:?} in {whole:?}");
        assert!(seen.iter().all(|own| own.as_millis() >= 50), "{seen:?}");
    }
}
