//! A first, unpinned run of a benchmark, to learn how it must be sampled.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::Listing;
use super::burst::{Burst, Case, invoke};
use crate::build::Build;
use crate::error::{Fault, contain};
use crate::framework::Reading;
use crate::framework::divan::{self, Sampling};
use crate::process::Placement;

/// The fewest samples in a burst. Their median leaves out a cold first call.
pub(super) const FEWEST_SAMPLES: u32 = 3;

/// Long enough to catch sight of a second thread. The sample size is the source's or divan's.
const FIRST_LOOK: Sampling =
    Sampling { size: None, count: FEWEST_SAMPLES, min_time: Duration::from_millis(30), max_time: None };

/// Reading the clock costs some 25 ns, which dilutes the ratio of samples much shorter than
/// this. divan's own tuning aims just above it.
const SHORTEST_SAMPLE_NS: f64 = 2000.0;

/// A benchmark that is known to run in its build.
#[derive(Clone)]
pub(crate) struct Benchmark {
    pub(super) case: Case,
    pub(super) sample_size: u32,
    /// Of one iteration, in nanoseconds.
    pub(super) time: f64,
    /// Of the probing process, with all its set-up.
    pub(super) wall: Duration,
    pub(super) threaded: bool,
    /// What was read once, and holds for every burst.
    pub(super) constants: Vec<Reading>,
    pub(super) facts: Vec<(String, String)>,
}

impl Benchmark {
    pub(crate) fn id(&self) -> &str {
        &self.case.id
    }

    pub(crate) fn build(&self) -> &Build {
        &self.case.listing.build
    }
}

/// Runs a listed entry, and returns each benchmark in it by id.
pub(super) fn probe(
    listing: &Rc<Listing>,
    entry_id: &str,
) -> Result<Vec<(String, Result<Benchmark, Fault>)>> {
    let entry = &listing.entries[entry_id];
    let output = invoke(
        &listing.build,
        &divan::run_entry(entry, None, FIRST_LOOK),
        &[],
        listing.timeout,
        Placement::Watched,
    )?;
    let mut threads: Vec<_> =
        output.rows().unwrap_or_default().iter().map(|row| entry.threads(row)).collect();
    if threads.is_empty() {
        threads.push(None);
    }

    let mut seen = HashMap::new();
    let one = |&count: &Option<u32>| {
        let index = *seen.entry(count).and_modify(|index| *index += 1).or_insert(0);
        let number = if index == 0 { String::new() } else { format!("#{}", index + 1) };
        let id = format!("{entry_id}{number}{}", count.map_or(String::new(), |count| format!("::t={count}")));
        let case =
            Case { listing: listing.clone(), id: id.clone(), entry: entry.clone(), threads: count, index };
        // Each thread count gets a process of its own, to be judged alone.
        let first = if count.is_some() && threads.len() > 1 {
            case.run(FIRST_LOOK, Placement::Watched)
        } else {
            case.read(&output)
        };
        Ok((id, contain(first.and_then(|first| calibrate(case, &first)))?))
    };
    threads.iter().map(one).collect()
}

/// A slow first call makes divan settle on one iteration a sample, however short the rest are.
/// So a sample is lengthened in steps, for as long as making its inputs stays cheap.
fn calibrate(case: Case, first: &Burst) -> Result<Benchmark> {
    let with_size = |size| {
        case.run(
            Sampling { size: Some(size), count: FEWEST_SAMPLES, ..Sampling::default() },
            Placement::Anywhere,
        )
    };
    let (mut sample_size, mut time) = (first.sample_size, first.time());
    let affordable = first.wall.mul_f64(1.5) + Duration::from_millis(100);
    // divan subtracts the loop's own half a nanosecond, but the sample does last that long.
    while f64::from(sample_size) * time.max(0.5) < SHORTEST_SAMPLE_NS {
        let longer = with_size(sample_size * 4)?;
        if longer.wall > affordable {
            break;
        }
        (sample_size, time) = (sample_size * 4, longer.time());
    }

    let peaks_of = |burst: &Burst| {
        burst.readings.iter().filter(|reading| divan::is_peak(reading)).cloned().collect::<Vec<_>>()
    };
    let mut peaks = peaks_of(first);
    if first.sample_size > 1
        && first.readings.iter().any(|reading| divan::is_peak(reading) && reading.value > 0.0)
    {
        peaks = peaks_of(&with_size(1)?);
    }
    let threaded = first.threaded || case.threads.is_some_and(|count| count > 1);
    Ok(Benchmark { case, sample_size, time, wall: first.wall, threaded, constants: peaks, facts: Vec::new() })
}
