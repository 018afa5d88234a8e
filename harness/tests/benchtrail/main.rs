//! The command line, tried on generated git repositories whose answers are known.

mod builds;
mod command_line;
mod failures;
mod isolation;
mod outcome;
mod ranges;
mod real_divan;
mod repository;
mod run;
