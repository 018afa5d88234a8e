//! The command line, tried on generated git repositories whose answers are known.

mod action;
mod bases;
mod bisect;
mod builds;
mod causes;
mod command_line;
mod comment;
mod compare;
mod failures;
mod imports;
mod instructions;
mod isolation;
mod outcome;
mod ranges;
mod real_divan;
mod redefinition;
mod repository;
mod rules;
mod run;
mod set_up;
mod sync;
