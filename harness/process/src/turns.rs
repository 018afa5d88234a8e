//! Runs two children at once, each suspended while the other has its turn. Both then meet
//! the same machine, however long their iterations are.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::running::Running;
use super::{Clock, Finished, Placement, Stopwatch, Watch};

/// Shorter turns would spend a larger share on waking up and on filling the caches again.
const TURN: Duration = Duration::from_millis(3);

/// A child that waits for this long may be waiting for a lock that the other holds.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct Contender<'a> {
    pub command: &'a mut Command,
    pub clock: &'a mut Clock,
    /// On the time of its own turns.
    pub limit: Duration,
    pub watch: Watch<'a>,
    /// It is called before each of its turns.
    pub enter: Box<dyn Fn() -> Result<()> + 'a>,
}

/// A child that waits keeps its turn, or a sleep would pass while its clock stands still.
/// Where it waits too long, both are killed and there is no result.
pub fn run_in_turns(
    contenders: [Contender; 2],
    placement: Placement,
) -> Result<Option<[Finished; 2]>> {
    let mut sides = Vec::new();
    for one in contenders {
        (one.enter)()?;
        let running = Running::start(one.command, one.limit, placement, one.watch)?;
        let mut side = Side {
            running,
            clock: one.clock,
            enter: one.enter,
            suspended: None,
        };
        if !side.take_turn() {
            return Ok(None);
        }
        sides.push(side);
    }
    for next in [0, 1].into_iter().cycle() {
        if sides.iter().any(|side| side.suspended.is_none()) {
            break;
        } else if !sides[next].resume()?.take_turn() {
            return Ok(None);
        }
    }
    let finish = |side: &mut Side| side.resume()?.running.finish();
    Ok(Some([finish(&mut sides[0])?, finish(&mut sides[1])?]))
}

struct Side<'a> {
    running: Running<'a>,
    clock: &'a mut Clock,
    enter: Box<dyn Fn() -> Result<()> + 'a>,
    /// Since when.
    suspended: Option<Instant>,
}

impl Side<'_> {
    /// It leaves the child suspended, unless that has ended. It returns false where the
    /// child waited too long, or didn't stop.
    fn take_turn(&mut self) -> bool {
        let (start, mut length) = (Stopwatch::start(), TURN);
        while !self.running.has_ended_within(length) {
            if self.running.suspend_if_busy() {
                // The other side's files take the place of this one's next.
                while !self.running.has_stopped() {
                    if start.elapsed() > LONGEST_WAIT {
                        return false;
                    }
                    std::thread::yield_now();
                }
                self.suspended = Some(Instant::now());
                break;
            } else if start.elapsed() > LONGEST_WAIT && !self.running.is_ending() {
                return false;
            }
            // The length varies, so that no rhythm of work and sleep stays in step with it.
            length = (TURN / 3).mul_f64(fastrand::f64());
        }
        true
    }

    fn resume(&mut self) -> Result<&mut Self> {
        if let Some(since) = self.suspended.take() {
            (self.enter)()?;
            let pause = since.elapsed();
            self.clock.hide(pause)?;
            self.running.resume_after(pause);
        }
        Ok(self)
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
            let clock = Clock::give(&mut command, 1, Default::default()).unwrap();
            (command, clock)
        });
        let contenders = sides.each_mut().map(|(command, clock)| Contender {
            command,
            clock,
            limit: Duration::MAX,
            watch: Watch::default(),
            enter: Box::new(|| Ok(())),
        });
        let start = Instant::now();
        let both = run_in_turns(contenders, Placement::Pinned)
            .unwrap()
            .unwrap();
        let whole = start.elapsed();
        let seen = both.map(|one| Duration::from_micros(one.stdout.trim().parse().unwrap()));
        assert!(seen[0] + seen[1] <= whole, "{seen:?} in {whole:?}");
        assert!(seen.iter().all(|own| own.as_millis() >= 50), "{seen:?}");
    }
}
