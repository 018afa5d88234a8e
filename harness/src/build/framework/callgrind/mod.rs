//! valgrind's callgrind: how to ask it for instruction counts, and read them.

mod graph;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

pub(crate) use self::graph::{Events, Function, Graph};

pub(crate) const PROGRAM: &str = "valgrind";

/// What goes before the executable. Each process writes files into `folder`.
pub(crate) fn command(folder: &Path) -> Vec<OsString> {
    let out = format!(
        "--callgrind-out-file={}/%p",
        folder.display().to_string().replace('%', "%%")
    );
    // valgrind's own demangler knows Rust's names only in part, and differs by version.
    let options = [
        "--demangle=no",
        "--vgdb=no",
        "--separate-recs=1",
        "--compress-pos=no",
        "--dump-instr=yes",
        "--dump-line=no",
        "--collect-systime=yes",
        "--separate-threads=yes",
        "--separate-callers=3",
    ];
    // A child starts with a copy of its parent's counts, and an exec drops them. A dump
    // starts them from zero.
    let dumps = [
        "--dump-before=fork",
        "--dump-before=vfork",
        "--dump-before=posix_spawn*",
        "--dump-before=execve",
    ];
    let words = [
        PROGRAM,
        "--command-line-only=yes",
        "--quiet",
        "--tool=callgrind",
        "--trace-children=yes",
        &out,
    ]
    .into_iter()
    .chain(options)
    .chain(dumps);
    words.map(OsString::from).collect()
}

/// Of the process that one of its files is about.
pub(crate) fn command_line(text: &str) -> &str {
    let mut lines = text.lines().take(10);
    lines
        .find_map(|line| line.strip_prefix("cmd:"))
        .unwrap_or_default()
        .trim()
}

/// Each function's own instructions.
pub(crate) fn by_function(graph: &Graph) -> BTreeMap<String, f64> {
    let mut counts = BTreeMap::new();
    for function in &graph.functions {
        let own: f64 = function.own.values().map(|own| own.instructions).sum();
        *counts.entry(name(&function.symbol)).or_default() += own;
    }
    counts.retain(|name, count| *count > 0.0 && !is_calibration(name));
    counts
}

/// What divan runs to calibrate its clock, a varying number of times. The calibration
/// itself is inlined into the closure of a `Once`.
fn is_calibration(function: &str) -> bool {
    let path = function
        .trim_start_matches('<')
        .split(['<', ' '])
        .next()
        .unwrap_or_default();
    match path.split_once("::") {
        Some(("std" | "divan", rest)) => rest.starts_with("sync::once") || rest.contains("time::"),
        Some(_) => false,
        None => path.contains("clock_gettime"),
    }
}

/// Without its hash, so that it is the same in two builds. An address never is.
fn name(symbol: &str) -> String {
    if symbol.starts_with("0x") {
        "(no symbol)".to_owned()
    } else {
        machine_code::demangle(symbol)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_gets_its_own_cost_under_its_plain_name() {
        let text = "events: Ir\nsummary: 9\n\nfn=_ZN3app5parse17h0123456789abcdefE.llvm.42'main\n0x3 10\ncfn=malloc\ncalls=2 0x0\n0x4 500\n\
            fi=inlined.rs\n0x7 5 1\n\nfn=0x1050\n0x0 1\nfn=clock_gettime@@GLIBC_2.17\n0x0 99\n\
            fn=_ZN3app5parse17hfedcba9876543210E\n0x0 100\n\ntotals: 9\n";
        let mut graph = Graph::default();
        graph.read(text).unwrap();
        assert_eq!(
            by_function(&graph),
            [("app::parse".into(), 115.0), ("(no symbol)".into(), 1.0)].into()
        );
        assert_eq!(graph.read("events: Ir\n"), None);
        let names = [
            "<std::time::Instant as core::ops::Sub>::sub",
            "app::time::Instant::now",
            "<std::Map<std::time::Instant>>::get",
        ];
        assert_eq!(names.map(is_calibration), [true, false, false]);
    }
}
