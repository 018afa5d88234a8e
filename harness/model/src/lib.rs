//! The plain data that benchtrail stores and shows: ids, amounts, records and results, and how
//! they are written as text. This crate does no I/O.
//!
//! The stable interface is the JSON that [`Report`], [`Between`] and [`Comparison`] serialise to,
//! not these Rust items.

pub mod amounts;
mod between;
mod change;
mod comparison;
mod explanation;
mod failure;
mod ids;
mod level;
mod note;
mod pair;
pub mod record;
mod report;
#[cfg(test)]
mod schemas;
pub mod text;

pub use self::between::*;
pub use self::change::*;
pub use self::comparison::*;
pub use self::explanation::*;
pub use self::failure::*;
pub use self::ids::*;
pub use self::level::*;
pub use self::note::*;
pub use self::pair::{Age, Pair};
pub use self::report::*;

/// The code that decides what stored records add up to. A sum that is kept holds only for this code.
pub const SUMMING_CODE: &str = concat!(
    include_str!("amounts.rs"),
    include_str!("ids.rs"),
    include_str!("record.rs")
);
