//! The command line, tried on generated git repositories whose answers are known.

mod action;
mod aliases;
#[cfg(unix)]
mod as_cargo;
mod bases;
mod between;
mod bisect;
mod builds;
mod cache;
mod causes;
mod clones;
mod command_line;
mod commands;
mod comment;
mod compare;
mod criterion_names;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod culprits;
#[cfg(unix)]
mod cut_short;
mod damage;
mod divan_threads;
mod failures;
#[cfg(target_os = "linux")]
mod faults;
mod file_dates;
mod github;
#[cfg(unix)]
mod gungraun;
#[cfg(target_os = "linux")]
mod hostile;
mod import_columns;
mod import_formats;
mod import_order;
mod importing;
mod imports;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod install;
#[cfg(unix)]
mod instructions;
mod isolation;
mod kept_builds;
#[cfg(target_os = "linux")]
mod machine;
#[cfg(unix)]
mod manual;
#[cfg(target_os = "linux")]
mod other_programs;
mod outcome;
mod pages;
mod ranges;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod reach;
mod real_criterion;
mod real_divan;
mod real_libtest;
mod redefinition;
mod repository;
mod run;
mod scheduling;
mod secrets;
mod set_up;
mod shapes;
mod slowdowns;
mod stored;
mod submodules;
mod sync;
mod tool_defaults;
#[cfg(target_os = "linux")]
mod turns;
#[cfg(target_os = "linux")]
mod unwritable;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod used_files;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod v0_mangling;
mod variants;
mod visible_text;
