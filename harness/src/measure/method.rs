//! How long a round is, and how its two processes share the machine.

use std::rc::Rc;

use model::Pair;
use serde::{Deserialize, Serialize};

use crate::build::Layouts;

/// What a question asks for.
#[derive(Clone, Default)]
pub(crate) enum Mode {
    #[default]
    Quick,
    /// Each benchmark runs at its framework's own settings.
    Full,
    /// Each quick round runs the next of the candidate's layouts, and of the reference's.
    Shuffled(Pair<Rc<Layouts>>),
}

/// A benchmark that fails by one method gets the next, since the method may be at fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Method {
    /// Both processes start each benchmark together, and take turns in it.
    Turns,
    /// One process ends before the other starts.
    Apart,
    /// The same, and the benchmark has its process to itself, without the preloaded clock.
    Plain,
}

impl Method {
    /// Users' programs read these words.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Turns => "turns",
            Self::Apart | Self::Plain => "plain",
        }
    }
}
