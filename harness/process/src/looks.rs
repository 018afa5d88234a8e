//! What a child was doing each time that it was looked at.

use super::system::{Group, Thread};

/// A child counts as waiting if it does so at more than one of so many looks. One more is allowed
/// for its start or its end.
const LOOKS_FOR_A_WAIT: usize = 50;

/// The same for several busy threads, which also show while one hands over to another.
const LOOKS_FOR_AN_OVERLAP: usize = 20;

#[derive(Clone, Default)]
pub struct Looks {
    /// The looks at which it had no busy thread, one, and more.
    busy: [usize; 3],
    with_children: usize,
    /// Its resident memory at each look.
    sizes: Vec<u64>,
    /// A device would go on working for it while it is suspended.
    pub has_device: bool,
}

impl Looks {
    pub(super) fn take(&mut self, group: &Group) {
        let threads = group.threads();
        self.busy[threads.iter().filter(|one| one.is_busy()).take(2).count()] += 1;
        self.with_children += usize::from(group.has_children());
        self.sizes.push(group.resident_pages());
        self.has_device |=
            self.sizes.len().is_power_of_two() && threads.iter().any(Thread::has_device);
    }

    fn is_often(&self, count: usize, one_in: usize) -> bool {
        count > 1 + self.sizes.len() / one_in
    }

    /// Now and then, none of its threads and children was ready to run.
    pub fn waits(&self) -> bool {
        self.is_often(self.busy[0], LOOKS_FOR_A_WAIT)
    }

    pub fn is_parallel(&self) -> bool {
        self.is_often(self.busy[2], LOOKS_FOR_AN_OVERLAP)
    }

    pub fn is_mostly_parallel(&self) -> bool {
        self.is_often(self.busy[2], 2)
    }

    pub fn has_children(&self) -> bool {
        self.is_often(self.with_children, LOOKS_FOR_AN_OVERLAP)
    }

    /// Its memory still rose steadily in the second half of the step.
    pub fn grows(&self) -> bool {
        let changes = || self.sizes[self.sizes.len() / 2..].windows(2);
        let rises = changes().filter(|two| two[1] > two[0]).count();
        rises > 1 && rises >= 3 * changes().filter(|two| two[1] < two[0]).count()
    }
}
