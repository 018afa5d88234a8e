//! Compares the sizes of two builds' executables, and of their functions.

use std::collections::BTreeMap;

use anyhow::Result;
use machine_code::Symbols;
use model::{Instructions, Pair};

use super::{profiling, work};
use crate::build::Build;
use crate::error::Attempt;
use crate::judge::engine::Engine;
use crate::measure::{self, Benchmark};

/// The names of a stripped executable come from its build with debug information.
pub(super) fn compare(engine: &Engine, sides: &Pair<Benchmark>) -> Result<Option<Instructions>> {
    let Attempt::Worked(totals) = Attempt::of(sides.as_ref().try_map(measure::size))? else {
        return Ok(None);
    };
    let sizes = |build: &Build| {
        let symbols = build
            .programs()
            .into_iter()
            .filter_map(|path| Symbols::read(&path));
        anyhow::Ok(
            symbols
                .flat_map(|symbols| symbols.sizes())
                .collect::<BTreeMap<_, _>>(),
        )
    };
    let mut both = sides.as_ref().try_map(|side| sizes(side.build()))?;
    if both.old.is_empty() || both.new.is_empty() {
        let (builds, _) = profiling::with_debug_information(engine, sides)?;
        both = builds.try_map(|build| sizes(&build))?;
    }
    Ok(Some(work::by_function(totals, both, 0.0)))
}
