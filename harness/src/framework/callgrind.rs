//! valgrind's callgrind: how to ask it for instruction counts, and read them by function.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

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
        "--separate-recs=1",
        "--compress-strings=no",
        "--compress-pos=no",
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

/// Adds each function's own instructions. `None` for a file that was never finished.
pub(crate) fn read(text: &str, counts: &mut BTreeMap<String, f64>) -> Option<()> {
    let (mut function, mut is_call) = (None, false);
    for line in text.lines() {
        if let Some(symbol) = line.strip_prefix("fn=") {
            function = Some(name(symbol)).filter(|name| !is_calibration(name));
        } else if line.starts_with("calls=") {
            is_call = true;
        } else if line.starts_with(|first: char| first.is_ascii_digit()) {
            // A source line and its cost. After `calls=`, that is the callee's.
            let cost = line
                .split(' ')
                .nth(1)
                .map_or(Some(0.0), |cost| Some(cost.parse::<u64>().ok()? as f64))?;
            if let (false, Some(function)) = (std::mem::take(&mut is_call), &function) {
                *counts.entry(function.clone()).or_default() += cost;
            }
        }
    }
    text.contains("\ntotals:").then_some(())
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
        format!("{:#}", rustc_demangle::demangle(symbol))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_gets_its_own_cost_under_its_plain_name() {
        let text = "events: Ir\nsummary: 9\n\nfn=_ZN3app5parse17h0123456789abcdefE.llvm.42\n3 10\ncfn=malloc\ncalls=2 0\n4 500\n\
            fi=inlined.rs\n7 5\n\nfn=0x1050\n0 1\nfn=clock_gettime@@GLIBC_2.17\n0 99\n\
            fn=_ZN3app5parse17hfedcba9876543210E\n0 100\n\ntotals: 9\n";
        let mut counts = BTreeMap::new();
        read(text, &mut counts).unwrap();
        assert_eq!(
            counts,
            [("app::parse".into(), 115.0), ("(no symbol)".into(), 1.0)].into()
        );
        assert_eq!(read("", &mut counts), None);
        let names = [
            "<std::time::Instant as core::ops::Sub>::sub",
            "app::time::Instant::now",
            "<std::Map<std::time::Instant>>::get",
        ];
        assert_eq!(names.map(is_calibration), [true, false, false]);
    }
}
