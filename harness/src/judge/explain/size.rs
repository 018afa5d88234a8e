//! Compares the sizes of two builds' executables, and of their functions.

use std::collections::BTreeMap;

use anyhow::Result;
use machine_code::Symbols;
use model::Instructions;

use super::{profiling, work};
use crate::build::Build;
use crate::error::Attempt;
use crate::judge::engine::Engine;
use crate::measure::{self, Benchmark};

/// The names of a stripped executable come from its build with debug information.
pub(super) fn compare(engine: &Engine, sides: &[Benchmark; 2]) -> Result<Option<Instructions>> {
    let Attempt::Worked(totals) =
        Attempt::of(measure::size(&sides[0]).and_then(|old| Ok([old, measure::size(&sides[1])?])))?
    else {
        return Ok(None);
    };
    let sizes = |build: &Build| {
        let symbols = build
            .programs()?
            .into_iter()
            .filter_map(|path| Symbols::read(path));
        anyhow::Ok(
            symbols
                .flat_map(|symbols| symbols.sizes())
                .collect::<BTreeMap<_, _>>(),
        )
    };
    let mut both = [sizes(sides[0].build())?, sizes(sides[1].build())?];
    if both.iter().any(BTreeMap::is_empty) {
        let ([old, new], _) = profiling::with_debug_information(engine, sides)?;
        both = [sizes(&old)?, sizes(&new)?];
    }
    Ok(Some(work::by_function(totals, both, 0.0)))
}
