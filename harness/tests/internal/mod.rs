//! Tests across the harness's modules, which need its private items.

#[cfg(all(test, unix))]
mod planners;
pub(crate) mod properties;
#[cfg(test)]
mod reference;
#[cfg(all(test, unix))]
pub(crate) mod simulation;
