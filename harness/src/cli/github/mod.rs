//! GitHub Actions: the workflows, a job's files, the comment, and Pages.

mod api;
mod comment;
mod job;
mod pages;
mod retry;
mod source;
mod workflows;

pub(crate) use self::comment::comment;
pub(crate) use self::job::write_step_files;
pub(crate) use self::pages::publish;
pub(crate) use self::source::Source;
pub(crate) use self::workflows::{Workflow, deploys_pages, working_directory};
