//! Removes the private values that a record may hold, before it is shown or sent.

use model::record::{Record, Testbed};
use process::secrets::mask;

pub(crate) trait Masked {
    fn masked(self) -> Self;
}

impl Masked for Record {
    fn masked(mut self) -> Self {
        self.testbed = self.testbed.masked();
        for failure in &mut self.visit.failures {
            failure.message = mask::secrets(&failure.message);
        }
        let facts = self.visit.measurements.iter_mut();
        for value in facts.flat_map(|one| one.facts.values_mut()) {
            *value = mask::secrets(value);
        }
        self
    }
}

/// Its name is published, so it holds only digests of the configured variables.
impl Masked for Testbed {
    fn masked(self) -> Self {
        let flags = mask::flags(&self.flags);
        Self { flags, ..self }
    }
}
