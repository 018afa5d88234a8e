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

use super::{
    Counted, Entry, Evidence, Framework, Kind, Output, Routine, Row, Run, Sampling, Timed, Try,
    Tuning, Untimed,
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
    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        listing::list(run)
    }

    fn arguments(
        &self,
        entry: &Entry,
        threads: Option<u32>,
        sampling: Option<Sampling>,
    ) -> Vec<String> {
        let chosen = threads
            .filter(|_| self.takes_threads)
            .map(|count| format!("--threads={count}"));
        sampling::arguments(sampling, threads)
            .into_iter()
            .chain(chosen)
            .chain([pattern(entry, "$")])
            .collect()
    }

    fn rows(&self, entry: &Entry, output: &Output) -> Result<Vec<Row>> {
        let row = |row: table::Row| {
            // divan adds one level for a thread count, but only where there are several.
            let threads = row
                .thread_count()
                .filter(|_| row.path.join("::") != entry.path.trim_end_matches(' '));
            Row {
                threads,
                timed: row.timed.map(|timed| self.completed(timed)),
            }
        };
        Ok(rows(output)?.into_iter().map(row).collect())
    }

    fn counted(&self, entry: &Entry, threads: Option<u32>, wanted: u32) -> Option<Counted> {
        let one_sample = |size| self.arguments(entry, threads, Some(sampling::fixed(size, 1)));
        let [few, many] = [wanted, 2 * wanted].map(one_sample);
        Some(Counted {
            few,
            many,

            is_cold: false,
        })
    }

    fn routine(&self) -> Routine {
        Routine {
            packages: &["divan", "divan_compat_walltime"],
            is_timing: |name| name.contains("::Bencher::bench") && name.ends_with(CLOSURE),
            untimed_calls: &["assume_init_drop"],
        }
    }

    fn counts_allocations(&self) -> bool {
        self.counts_allocations
    }

    fn size_in_batch(&self, entry: &Entry, tuning: &Tuning, alone: Sampling) -> Option<u32> {
        let is_plain = !entry.path.contains(char::is_control) && !entry.path.ends_with(' ');
        sampling::size_in_batch(tuning, alone).filter(|_| is_plain)
    }

    fn batch_arguments(&self, entries: &[&Entry], sample_size: u32) -> Vec<String> {
        let mut arguments = sampling::arguments(Some(sampling::in_batch(sample_size)), None);
        arguments.push("--exact".to_owned());
        arguments.extend(entries.iter().map(|entry| entry.path.clone()));
        arguments
    }

    fn batch_results(&self, entries: &[&Entry], output: &Output) -> Result<Vec<Option<Timed>>> {
        let rows = rows(output)?.into_iter();
        let rows: Vec<_> = rows.map(|row| (row.path.join("::"), row.timed)).collect();
        let result = |entry: &&Entry| {
            let mut own = rows.iter().filter(|(path, _)| *path == entry.path);
            let (_, timed) = own.next().filter(|_| own.next().is_none())?;
            Some(self.completed(timed.clone()?))
        };
        Ok(entries.iter().map(result).collect())
    }

    fn cover(&self, run: Untimed) -> Result<()> {
        sampling::cover(run)
    }

    fn roles(&self) -> Roles {
        Roles {
            registering: &["::__DIVAN_BENCH_"],
            ..Roles::default()
        }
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

    fn tune(&self, first: &Timed, burst: Try) -> Result<Tuning> {
        sampling::tune(first, burst)
    }

    fn peaks(&self, burst: &Timed, run: Try) -> Result<Option<Vec<super::Reading>>> {
        sampling::peaks(burst, run)
    }

    fn sampling(&self, own: &Tuning, other: &Tuning, stored_size: Option<u32>) -> Sampling {
        sampling::beside(own, other, stored_size)
    }

    fn long_sampling(&self, own: &Tuning, other: &Tuning) -> Option<Sampling> {
        sampling::long(own, other)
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
            self.counts_allocations && is_missing(zero) && !(allocates && cells::is_peak(zero))
        };
        let zeros: Vec<_> = cells::zero_allocations().filter(is_zero).collect();
        timed.readings.extend(zeros);
        timed
            .readings
            .retain(|one| !cells::is_peak(one) || timed.sample_size == 1 || one.value == 0.0);
        timed
    }
}

fn rows(output: &Output) -> Result<Vec<table::Row>, Fault> {
    table::rows(&output.process.stdout).map_err(|error| {
        Fault::new(Stage::Run, format!("divan's table is unreadable: {error}"))
            .with_output(&output.process.stdout)
    })
}

/// A pattern rather than `--exact`, because a name can hold a NUL.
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
