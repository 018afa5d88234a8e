//! How many samples divan takes in a burst, and how long each is.

use std::time::Duration;

use anyhow::Result;

use super::cells::is_peak;
use crate::build::framework::{
    BURST, FEWEST_SAMPLES, LONG_BURST, Reading, Sampling, Timed, Try, Tuning, Untimed, burst,
};

const MOST_SAMPLES: f64 = 5000.0;

/// Builds whose own sample sizes are further apart than this do different work, and one's
/// size could take the other minutes or gigabytes.
const SIZE_TOLERANCE: u32 = 8;

/// Reading the clock costs some 25 ns, which dilutes the ratio of samples much shorter
/// than this. divan's own tuning aims just above it.
const SHORTEST_SAMPLE_NS: f64 = 2000.0;

/// Long enough to catch sight of a second thread, and to do more than a burst does. divan
/// spends some 7 ms of it on calibrating its clock.
const FIRST_LOOK: Duration = Duration::from_millis(22);

/// A burst is cut once it has lasted this much longer than its first look.
const SPARE_TIME: Duration = Duration::from_millis(50);

/// In a batch, each benchmark is timed for this long, and takes at least so many samples.
const TIME_IN_BATCH: Duration = Duration::from_millis(1);
const SAMPLES_IN_BATCH: u32 = 40;

pub(super) fn in_batch(size: u32) -> Sampling {
    Sampling {
        min_time: TIME_IN_BATCH,
        ..fixed(size, SAMPLES_IN_BATCH)
    }
}

/// A slow one, or one with a slow set-up, would keep the others far from their partners.
pub(super) fn size_in_batch(tuning: &Tuning, alone: Sampling) -> Option<u32> {
    let is_quick = alone.count >= 2 * SAMPLES_IN_BATCH && tuning.wall < FIRST_LOOK + SPARE_TIME;
    alone.size.filter(|_| is_quick)
}

pub(super) fn fixed(size: u32, count: u32) -> Sampling {
    Sampling {
        size: Some(size),
        count,
        ..Sampling::default()
    }
}

/// They override every sampling option in the source, but a first look leaves the
/// sample size to it or to divan.
pub(super) fn arguments(sampling: Option<Sampling>, threads: Option<u32>) -> Vec<String> {
    const UNLIMITED: Duration = Duration::from_secs(1_000_000);
    let sampling = sampling.unwrap_or(Sampling {
        count: FEWEST_SAMPLES,
        min_time: FIRST_LOOK,
        ..Sampling::default()
    });
    let mut arguments = vec![
        "--bench".to_owned(),
        "--skip-ext-time=false".to_owned(),
        // divan counts each thread's sample.
        format!("--sample-count={}", sampling.count * threads.unwrap_or(1)),
        format!("--min-time={}", sampling.min_time.as_secs_f64()),
        format!(
            "--max-time={}",
            sampling.max_time.unwrap_or(UNLIMITED).as_secs_f64()
        ),
    ];
    arguments.extend(sampling.size.map(|size| format!("--sample-size={size}")));
    arguments
}

/// A slow first call makes divan settle on one iteration a sample, however short the
/// rest are. So a sample is lengthened in steps, for as long as making its inputs stays
/// cheap.
pub(super) fn tune(first: &Timed, burst: Try) -> Result<Tuning> {
    let with_size = |size| burst(fixed(size, FEWEST_SAMPLES), Duration::MAX);
    let (mut tuning, affordable) = (
        Tuning::of(first),
        first.wall.mul_f64(1.5) + Duration::from_millis(100),
    );
    // divan subtracts the loop's own half a nanosecond, but the sample does last that
    // long.
    while f64::from(tuning.sample_size) * tuning.time.max(0.5) < SHORTEST_SAMPLE_NS
        && let Some(longer) =
            with_size(tuning.sample_size * 4)?.filter(|longer| longer.wall <= affordable)
    {
        (tuning.sample_size, tuning.time) = (tuning.sample_size * 4, longer.time());
    }
    // divan shares the sample count out among threads, so with too few, each has only
    // its cold call.
    if first.has_own_threads && first.samples != FEWEST_SAMPLES {
        tuning.threads =
            burst(fixed(tuning.sample_size, 1), Duration::MAX)?.map(|round| round.samples);
    }
    Ok(tuning)
}

/// After a slow first call, most of a run's time goes to reading the clock. A second run
/// then has longer samples, as far as the first showed that their inputs are cheap.
pub(super) fn cover(run: Untimed) -> Result<()> {
    let iterations = |timed: &Timed| timed.samples.saturating_mul(timed.sample_size);
    let in_burst = |timed: &Timed| BURST.as_nanos() as f64 / timed.time().max(0.5);
    let is_short = |timed: &Timed| f64::from(iterations(timed)) < 1.25 * in_burst(timed);
    let rows = run(None)?;
    let Some(fewest) = rows.iter().map(iterations).min() else {
        return Ok(());
    };
    let wanted = rows.iter().filter(|row| is_short(row)).map(in_burst);
    if let Some(wanted) = wanted.reduce(f64::max) {
        let size = (fewest / FEWEST_SAMPLES).clamp(1, 4096);
        let count = (2.0 * wanted / f64::from(size)).min(2.0 * MOST_SAMPLES) as u32;
        run(Some(Sampling {
            min_time: FIRST_LOOK,
            max_time: Some(2 * (rows[0].wall + SPARE_TIME)),
            ..fixed(size, count.max(FEWEST_SAMPLES))
        }))?;
    }
    Ok(())
}

/// divan's peaks of memory are right only with one iteration in a sample.
pub(super) fn peaks(burst: &Timed, run: Try) -> Result<Option<Vec<Reading>>> {
    let of = |timed: &Timed| {
        timed
            .readings
            .iter()
            .filter(|one| is_peak(one))
            .cloned()
            .collect()
    };
    let allocates = (burst.readings.iter()).any(|one| one.metric.unit == "B" && one.value > 0.0);
    Ok(match burst.sample_size > 1 && allocates {
        true => run(fixed(1, FEWEST_SAMPLES), Duration::MAX)?
            .as_ref()
            .map(of),
        false => Some(of(burst)),
    })
}

/// The sample size changes the answer, so both sides get the same, and keep the series'
/// own.
pub(super) fn beside(own: &Tuning, other: &Tuning, stored_size: Option<u32>) -> Sampling {
    let are_near = |a: u32, b: u32| a.max(b) / a.min(b).max(1) <= SIZE_TOLERANCE;
    let (size, time) = if are_near(own.sample_size, other.sample_size) {
        let larger = own.sample_size.max(other.sample_size);
        (
            stored_size
                .filter(|&stored| are_near(stored, larger) && stored >= larger / 2)
                .unwrap_or(larger),
            own.time.max(other.time),
        )
    } else {
        (own.sample_size, own.time)
    };
    let fitting =
        (burst(own, other).as_nanos() as f64 / (time * f64::from(size))).min(MOST_SAMPLES) as u32;
    // Making inputs can take far longer than the timed part, and only a limit can tell.
    let max_time = (fitting > FEWEST_SAMPLES)
        .then(|| own.wall.max(other.wall) + burst(own, other) + SPARE_TIME);
    let count = fitting.max(FEWEST_SAMPLES * own.threads.unwrap_or(1).min(1024));
    Sampling {
        max_time,
        lasts: Duration::from_nanos((time * f64::from(size) * f64::from(count)) as u64),
        ..fixed(size, count)
    }
}

/// Both sides get one count. Under a limit of time alone, slow calls would be too few to
/// move the median.
pub(super) fn long(own: &Tuning, other: &Tuning) -> Option<Sampling> {
    let usual = beside(own, other, None);
    let by_time = LONG_BURST.as_nanos() as f64 / own.time.min(other.time).max(0.5);
    // The first look's pace includes the making of inputs. After a slow first call it is
    // far too low, and the least time then decides.
    let by_pace =
        4.0 * own.iterations.min(other.iterations) * LONG_BURST.div_duration_f64(FIRST_LOOK);
    let count = by_time.min(by_pace) / f64::from(usual.size?);
    (!usual.is_long()).then_some(Sampling {
        count: (count as u32).max(usual.count),
        min_time: LONG_BURST,
        max_time: Some(4 * LONG_BURST),
        is_lengthened: true,
        lasts: LONG_BURST,
        ..usual
    })
}
