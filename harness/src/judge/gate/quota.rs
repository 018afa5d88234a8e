//! Limits the regressions that get a closer look. One that stands fails the gate, whatever
//! the others do.

/// The most benchmarks, and the most of those that reach the same change first.
const MOST: usize = 10;
const MOST_ALIKE: usize = 2;

/// The benchmarks so far, each by the first change that it reaches.
#[derive(Default)]
pub(super) struct Quota(Vec<Option<String>>);

impl Quota {
    /// Whether there is room for one more that reaches these changes.
    pub(super) fn take(&mut self, reaches: &[String]) -> bool {
        let first = reaches.first().cloned();
        let alike = self
            .0
            .iter()
            .filter(|other| other.is_some() && **other == first);
        let has_room = self.0.len() < MOST && alike.count() < MOST_ALIKE;
        self.0.extend(has_room.then_some(first));
        has_room
    }
}
