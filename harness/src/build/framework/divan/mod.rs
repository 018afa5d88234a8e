//! divan 0.1, and CodSpeed's stand-in for it.

mod cells;
mod listing;
mod sampling;
mod table;

use std::rc::Rc;

use anyhow::Result;

use machine_code::CLOSURE;
use machine_code::select::Roles;
use model::record::Stage;

use process::{Pace, Reads};

use super::{
    Announcement, Counted, Entry, Evidence, Follower, Framework, Kind, Length, Output, Request,
    Routine, Row, Run, Timed, Traits,
};
use crate::error::Fault;
use crate::project::rust_source::{self, Token};

pub(super) const KIND: Kind = Kind {
    name: "divan",
    settings: &["DIVAN_", "NEXTEST", "CODSPEED_"],
    recognise,
};

struct Divan {
    /// Whether it installs divan's allocation counter, which prints nothing for zero.
    counts_allocations: bool,
    /// From 0.1.3 on. Before, all of a benchmark's thread counts run together.
    takes_threads: bool,
}

fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    // Under a `cfg`, the counter may not be the allocator.
    let installs = |item: &[Token]| {
        let has = |start| rust_source::all(item).any(|token| token.text.starts_with(start));
        let is_marked = |token: &Token| {
            token.is("#[") && token.inner.iter().any(|name| name.is("global_allocator"))
        };
        item.iter().any(is_marked) && has("AllocProfiler") && !has("cfg")
    };
    let files = evidence
        .code
        .iter()
        .map(|file| file.tokens_if_it_has("AllocProfiler"));
    let mut items = files
        .flat_map(rust_source::lists)
        .flat_map(rust_source::statements);
    let mut divan = || Divan {
        counts_allocations: items.any(installs),
        takes_threads: evidence.has("DIVAN_THREADS"),
    };
    evidence
        .has("DIVAN_SAMPLE_COUNT")
        .then(|| Rc::new(divan()) as _)
}

impl Framework for Divan {
    fn traits(&self) -> Traits {
        Traits {
            announcement: ["─ ", "  "],
            quick: sampling::QUICK,
            has_one_length: true,
            counts_allocations: self.counts_allocations,
            roles: Roles {
                registering: &["::__DIVAN_BENCH_"],
                ..Roles::default()
            },
            routine: Routine {
                packages: &["divan", "divan_compat_walltime"],
                is_timing: |name| name.contains("::Bencher::bench") && name.ends_with(CLOSURE),
                untimed_calls: &["assume_init_drop"],
            },
            ..Traits::default()
        }
    }

    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        listing::list(run)
    }

    fn arguments(&self, entries: &[&Entry], length: Length) -> Vec<String> {
        [sampling::arguments(length), filters(entries)].concat()
    }

    fn follower(&self) -> Follower {
        let mut table = table::Table::default();
        Box::new(move |text| {
            let before = table.rows.len();
            table.read(text).ok()?;
            let row = table.rows[before..]
                .last()
                .filter(|row| row.timed.is_none())?;
            Some(Announcement::Benchmark(row.path.join("::")))
        })
    }

    fn pace(&self, request: &Request) -> Pace {
        sampling::pace(request)
    }

    fn rows(&self, output: &Output) -> Result<Vec<Row>> {
        let row = |row: table::Row| Row {
            name: row.path.join("::"),
            timed: Ok(row.timed.map(|timed| self.completed(timed))),
        };
        Ok(rows(output)?.into_iter().map(row).collect())
    }

    fn refine(&self, timed: Option<Timed>, reads: &Reads, length: Length) -> Option<Timed> {
        Some(sampling::refine(timed?, reads, length))
    }

    fn counted(&self, entry: &Entry, threads: Option<u32>, wanted: u32) -> Option<Counted> {
        let chosen = threads.filter(|_| self.takes_threads);
        let chosen = Vec::from_iter(chosen.map(|count| format!("--threads={count}")));
        // divan counts each thread's sample.
        let one_sample = |size| sampling::fixed(size, threads.unwrap_or(1));
        let [few, many] = [wanted, 2 * wanted]
            .map(|size| [one_sample(size), chosen.clone(), filters(&[entry])].concat());
        Some(Counted {
            few,
            many,
            is_cold: false,
        })
    }

    /// The crate's name is left out where it only repeats the target's.
    fn id(&self, entry: &Entry, target: &str) -> String {
        let crate_name = format!(
            "{}::",
            target
                .rsplit('/')
                .next()
                .unwrap_or(target)
                .replace('-', "_")
        );
        format!(
            "{target}/{}",
            entry.path.strip_prefix(&crate_name).unwrap_or(&entry.path)
        )
    }
}

impl Divan {
    /// With the zeros that divan leaves out, and without the peaks that it gets wrong.
    fn completed(&self, mut timed: Timed) -> Timed {
        let is_missing =
            |zero: &super::Reading| timed.readings.iter().all(|read| read.metric != zero.metric);
        // Before 0.1.16 it leaves out peaks that are not zero.
        let allocates = timed
            .readings
            .iter()
            .any(|read| read.metric.unit == "B" && read.value > 0.0);
        let is_zero = |zero: &super::Reading| {
            self.counts_allocations && is_missing(zero) && !(allocates && zero.is_peak())
        };
        let zeros: Vec<_> = cells::zero_allocations().filter(is_zero).collect();
        timed.readings.extend(zeros);
        timed.lacks_peaks = allocates && timed.sample_size > 1;
        timed
            .readings
            .retain(|one| !one.is_peak() || timed.sample_size == 1 || one.value == 0.0);
        timed
    }
}

fn rows(output: &Output) -> Result<Vec<table::Row>, Fault> {
    table::rows(&output.process.stdout).map_err(|error| {
        Fault::new(Stage::Run, format!("divan's table is unreadable: {error}"))
            .with_output(&output.process.stdout)
    })
}

/// Thousands of patterns would be slow, so they are only for names that `--exact` can't take.
fn filters(entries: &[&Entry]) -> Vec<String> {
    let all = entries.iter();
    match entries
        .iter()
        .any(|entry| entry.padded || entry.has_odd_name())
    {
        true => all.map(|entry| pattern(entry, "$")).collect(),
        false => ["--exact".to_owned()]
            .into_iter()
            .chain(all.map(|entry| entry.path.clone()))
            .collect(),
    }
}

fn pattern(entry: &Entry, end: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii() && !c.is_ascii_alphanumeric() {
            format!("\\x{:02x}", c as u8)
        } else {
            c.into()
        }
    };
    format!(
        "^{}{}{end}",
        entry.path.chars().map(escape).collect::<String>(),
        if entry.padded { " *" } else { "" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_survives_a_banner_and_odd_names() {
        let entries = listing::read_entries(
            "see a::b\nloading… my_bench::f:: x : \
             benchmark\nmy_bench::f::line\nbreak: benchmark\nlib::g: \
             benchmark\nbye\n",
        );
        let divan = Divan {
            counts_allocations: false,
            takes_threads: true,
        };
        let ids: Vec<_> = entries
            .iter()
            .map(|entry| divan.id(entry, "p/my-bench"))
            .collect();
        assert_eq!(
            ids,
            [
                "p/my-bench/f:: x ",
                "p/my-bench/f::line\nbreak",
                "p/my-bench/lib::g"
            ]
        );
    }

    #[test]
    fn a_pattern_selects_its_entry_alone() {
        let entry = Entry::new("c::a.*(\0日");
        let pattern = regex::Regex::new(&pattern(&entry, "$")).unwrap();
        assert!(pattern.is_match(&entry.path));
        assert!(!pattern.is_match("c::ab*(\0日") && !pattern.is_match("c::a.*(\0日::1"));
    }
}
