//! The evidence against all benchmarks of a gate. Many that regress together need less each.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use model::BenchmarkId;
use statistics::failing_together;

#[derive(Default)]
pub(crate) struct Evidence {
    /// The odds that each one's time has regressed.
    odds: RefCell<HashMap<BenchmarkId, f64>>,
    together: Cell<Option<usize>>,
    /// Some benchmark has regressed in its quick rounds.
    pub(super) has_regression: Cell<bool>,
}

impl Evidence {
    pub(super) fn note(&self, id: &BenchmarkId, odds: f64) {
        self.odds.borrow_mut().insert(id.clone(), odds);
        self.together.set(None);
    }

    /// Takes the number of tests in the gate, and returns the number that one must allow for.
    pub(super) fn share(&self, tests: usize) -> usize {
        let all = || self.odds.borrow().values().copied().collect();
        let together = self
            .together
            .get()
            .unwrap_or_else(|| failing_together(all(), tests));
        self.together.set(Some(together));
        tests.div_ceil(together)
    }
}
