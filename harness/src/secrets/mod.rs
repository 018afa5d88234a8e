//! Keeps credentials from other people's code, and private values out of what is printed
//! or stored.

mod credentials;
pub(crate) mod mask;
mod testbed_flags;

pub(crate) use self::credentials::credentials_among;
pub(crate) use self::testbed_flags::with_digests;
