//! What must hold for any input. `PROPTEST_CASES` asks for more cases, and
//! `PROPTEST_RNG_SEED` for others.

#[cfg(test)]
mod damage;
#[cfg(fuzzing)]
pub(crate) mod guided;
#[cfg(test)]
mod merging;
#[cfg(test)]
mod mutation;
mod parsers;
#[cfg(test)]
mod statistics;

use benchtrail_reports::{Document, write_html};
use model::Report;
#[cfg(test)]
use proptest::test_runner::{Config, RngSeed};

/// The same few cases in every run, unless the variables say otherwise.
#[cfg(test)]
pub(crate) fn config(cases: u32) -> Config {
    let quick = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    };
    proptest::test_runner::contextualize_config(quick)
}

/// It must show in every format, and JSON has no way to write a value that isn't finite.
fn assert_shows(report: &Report) {
    for series in &report.series {
        let points = series
            .points
            .iter()
            .flat_map(|point| [point.value, point.interval[0], point.interval[1]]);
        let mut all = points.chain(
            series
                .changes
                .iter()
                .flat_map(|change| [change.from, change.to]),
        );
        assert!(all.all(f64::is_finite), "{series:?}");
    }
    Report::FORMATS
        .iter()
        .for_each(|(_, write)| write(report, &mut std::io::sink()).unwrap());
    write_html(report, tempfile::tempdir().unwrap().path()).unwrap();
}
