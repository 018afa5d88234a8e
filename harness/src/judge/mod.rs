//! The comparison of two builds, the planners that ask for it, and the search for causes.

pub(crate) mod audit;
pub(crate) mod engine;
pub(crate) mod explain;
pub(crate) mod gate;
pub(crate) mod noise;
pub(crate) mod walk;
