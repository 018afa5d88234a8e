//! Where one iteration's cost lies, by call stack. It is made from callgrind's counts or
//! from samples, and knows nothing of commits.

mod call_tree;
mod counted;
mod frames;
mod sampled;

use std::rc::Rc;

pub(crate) use self::counted::{counted, difference};
pub(crate) use self::frames::{Code, Frame, Frames, Origin};
pub(crate) use self::sampled::sampled;

/// Frames that stand for no function.
pub(crate) const WAITING: &str = "(waiting)";
pub(crate) const SYSTEM_CALL: &str = "(system call)";

#[derive(Clone, Default)]
pub(crate) struct Stack {
    /// The outermost is first. The framework's are left out.
    pub frames: Vec<Rc<Frame>>,
    /// Instructions or nanoseconds.
    pub cost: f64,
    pub allocations: f64,
    pub system_calls: f64,
    /// How often the last frame that is not inlined was called, other than by itself.
    pub calls: f64,
    /// How often the instruction at the last frame's address ran, which is the stack's first.
    pub passes: f64,
}

pub(crate) fn total(stacks: &[Stack], of: impl Fn(&Stack) -> f64) -> f64 {
    stacks.iter().map(of).fold(0.0, |sum, one| sum + one)
}

pub(crate) fn allocations(stacks: &[Stack]) -> f64 {
    rounded(total(stacks, |stack| stack.allocations))
}

/// A small count keeps two decimals, since some calls may come only every so many iterations.
pub(crate) fn rounded(count: f64) -> f64 {
    match count {
        100.0.. => count.round(),
        0.0.. => (100.0 * count).round() / 100.0,
        _ => 0.0,
    }
}

impl Stack {
    pub(crate) fn ends_in(&self, function: &str) -> bool {
        self.frames
            .last()
            .is_some_and(|last| last.function == function)
    }

    /// A `#[global_allocator]` puts Rust's entries to it among the repository's lines.
    pub(crate) fn before_allocator(&self) -> &[Rc<Frame>] {
        let mut parts = self
            .frames
            .split(|frame| counted::is_allocator(&frame.function));
        parts.next().unwrap_or_default()
    }

    /// Whether its cost comes with getting or freeing memory, or with filling a new copy.
    pub(crate) fn manages_memory(&self) -> bool {
        const COPYING: [&str; 5] = [
            "::clone",
            "::to_vec",
            "::to_owned",
            "::to_string",
            "::format",
        ];
        let system = self
            .frames
            .iter()
            .filter(|frame| frame.file.is_none() || frame.package == "__rustc");
        system.rev().any(|frame| {
            let name = frame.function.trim_start_matches('<');
            counted::is_allocator(name)
                || name.ends_with("free") && frame.origin == Origin::System
                || name.starts_with("alloc::raw_vec")
                    && !name.ends_with("ptr")
                    && !name.ends_with("capacity")
                || name.starts_with("alloc::") && COPYING.iter().any(|end| name.ends_with(end))
        })
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self {
            frames: self.frames,
            cost: self.cost * factor,
            allocations: self.allocations * factor,
            system_calls: self.system_calls * factor,
            calls: self.calls * factor,
            passes: self.passes * factor,
        }
    }
}
