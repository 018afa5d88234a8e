//! Tests across the harness's modules, which need its private items.

pub(crate) mod properties;
#[cfg(test)]
mod reference;
