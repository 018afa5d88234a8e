//! Limits the regressions that get a closer look. One that stands fails the gate, whatever
//! the others do.

const MAX_BENCHMARKS: usize = 10;

/// The benchmarks so far, each by the first change that it reaches.
#[derive(Default)]
pub(super) struct Quota(Vec<Option<String>>);

impl Quota {
    /// Whether there is room for one more. Of those that reach the same change first, one will do.
    pub(super) fn take(&mut self, reaches: &[String]) -> bool {
        let first = reaches.first().cloned();
        let has_room =
            self.0.len() < MAX_BENCHMARKS && (first.is_none() || !self.0.contains(&first));
        self.0.extend(has_room.then_some(first));
        has_room
    }
}
