//! The table of `doctor`'s measurements.

use std::time::Duration;

use anyhow::Result;
use model::text;

use super::table::table;
use super::{print, printable};
use crate::judge::noise::Noise;
use crate::warning::Warning;

/// One line of the set-up's check.
pub(crate) fn check_line(state: &str, text: &str) -> Result<()> {
    print(&format!("{state:<8} {}\n", printable(text)))
}

pub(crate) fn warning_line(warning: &Warning) -> Result<()> {
    check_line("warning", &super::warnings::words(warning))
}

pub(crate) fn noise(all: &[Noise], max_time: Duration) -> Result<()> {
    let longer = format!("In max-time, {}", humantime::format_duration(max_time));
    let mut table = table(
        [
            "Benchmark",
            "Time",
            "Pairs",
            "Against itself",
            "Resolves in 1s",
            &longer,
        ],
        ..0,
    );
    for one in all {
        let [quick, full] = one
            .smallest
            .map(|change| change.map_or("too few pairs".to_owned(), |change| change.to_string()));
        let itself = one.interval.map_or(String::new(), text::interval);
        table.add_row([
            printable(&one.benchmark),
            text::quantity(one.time, "ns"),
            one.pairs.to_string(),
            itself,
            quick,
            full,
        ]);
    }
    print(&format!(
        "\n{}\n\nTo resolve a slowdown is to catch it 9 times in 10, under a \
         threshold of half its size.\n",
        table.trim_fmt()
    ))
}
