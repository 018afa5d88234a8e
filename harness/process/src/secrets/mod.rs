//! Keeps credentials from other people's code, and private values out of what is printed
//! or stored.

mod credentials;
pub mod mask;
mod testbed_flags;

pub use self::credentials::credentials_among;
