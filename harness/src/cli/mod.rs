//! The commands, their arguments, and all that they print or post.

pub(crate) mod arguments;
pub(crate) mod commands;
mod github;
pub(crate) mod ui;
