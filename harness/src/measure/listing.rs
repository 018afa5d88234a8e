//! Asks a build which benchmarks it has.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::burst::{Output, invoke};
use crate::build::Build;
use crate::framework::divan::{self, Entry};
use crate::process::{Ending, Placement};

pub(crate) struct Listing {
    pub build: Rc<Build>,
    /// By id.
    pub entries: BTreeMap<String, Entry>,
    /// The time limit of each of the build's processes.
    pub(super) timeout: Duration,
}

impl Listing {
    pub(crate) fn new(build: &Rc<Build>, timeout: Duration) -> Result<Self> {
        let mut listing = Self { build: build.clone(), entries: BTreeMap::new(), timeout };
        let arguments = divan::LIST_ENTRIES.map(String::from);
        let terse = invoke(build, &arguments, &[divan::LIST_ENTRIES_VARIABLE], timeout, Placement::Anywhere)?;
        let entries = match terse.process.ending {
            // clap's code for an unknown option: this divan is too old for the terse form.
            Ending::Failed(status) if status.code() == Some(2) => listing.entries_of_older_divan()?,
            _ => divan::read_entries(&succeeded(terse)?),
        };
        listing.entries = entries.into_iter().map(|entry| (entry.id(&build.target), entry)).collect();
        Ok(listing)
    }

    fn invoke(&self, arguments: &[String]) -> Result<Output> {
        invoke(&self.build, arguments, &[], self.timeout, Placement::Anywhere)
    }

    /// It names a function's arguments only by running them. After one that fails,
    /// the next process goes on with the rest.
    fn entries_of_older_divan(&self) -> Result<Vec<Entry>> {
        let list =
            |arguments: Vec<String>| anyhow::Ok(divan::read_functions(&succeeded(self.invoke(&arguments)?)?));
        let functions = list(divan::list_functions())?;
        let with_arguments = list(divan::list_functions_with_arguments(&functions))?;
        let mut entries = Vec::new();
        for function in functions {
            let mut found = Vec::new();
            while with_arguments.contains(&function) {
                let output = self.invoke(&divan::run_arguments(&function, &found))?;
                let before = found.len();
                for row in output.rows()? {
                    let entry = function.with_argument(&row);
                    if !found.contains(&entry) {
                        found.push(entry);
                    }
                }
                if output.fault().is_none() || found.len() == before {
                    break;
                }
            }
            entries.extend(if found.is_empty() { vec![function] } else { found });
        }
        Ok(entries)
    }

    /// The id of the entry that holds a benchmark: its own, less a thread count and a number.
    pub(crate) fn entry_of<'a>(&self, benchmark: &'a str) -> Option<&'a str> {
        let without = |id: &'a str, mark| {
            id.rsplit_once(mark)
                .filter(|(_, number)| number.parse::<u32>().is_ok())
                .map_or(id, |(rest, _)| rest)
        };
        let unthreaded = without(benchmark, "::t=");
        [benchmark, unthreaded, without(unthreaded, "#")]
            .into_iter()
            .find(|id| self.entries.contains_key(*id))
    }
}

fn succeeded(output: Output) -> Result<String> {
    match output.fault() {
        Some(fault) => Err(fault.into()),
        None => Ok(output.process.stdout),
    }
}
