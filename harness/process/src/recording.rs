//! The stacks that the sampler saw, moment by moment.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Recording {
    /// The executables and libraries.
    pub files: Vec<PathBuf>,
    pub moments: Vec<Moment>,
}

#[derive(Serialize, Deserialize)]
pub struct Moment {
    /// The microseconds that it stands for.
    pub weight: u32,
    /// The first thread, and then each other one that is running.
    pub threads: Vec<Thread>,
}

#[derive(Serialize, Deserialize)]
pub struct Thread {
    pub state: State,
    /// Each is a place among the files, and an address of that file's. The outermost is first.
    pub stack: Vec<(usize, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum State {
    Computing,
    InSystemCall,
    Waiting,
}
