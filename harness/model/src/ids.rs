//! The names of things. Each is text with a type of its own, so that one can't pass for
//! another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(to)
            }
        }
    };
}

id! {
    /// `package/target/path`, of a benchmark or of the listed entry that holds it.
    BenchmarkId
}

id! {
    /// git's whole hash of a commit.
    CommitId
}

id! {
    /// What tells one build from another: builds with the same one do the same work.
    Fingerprint
}

impl Fingerprint {
    /// Of its 32 digits, so many stand for the executable.
    const CODE_DIGITS: usize = 20;

    /// Takes a hash of the executable, and one of the commit's files.
    pub fn new(code: &str, files: &str) -> Self {
        Self(format!(
            "{}{}",
            &code[..Self::CODE_DIGITS],
            &files[Self::CODE_DIGITS..]
        ))
    }

    /// Whether the two builds have the same executable.
    pub fn has_code_of(&self, other: &Self) -> bool {
        self.get(..Self::CODE_DIGITS)
            .is_some_and(|code| other.starts_with(code))
    }
}
