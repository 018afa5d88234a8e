//! Divides a traced process among its benchmarks. Each inherits what ran before it, as far as that
//! may have left it some state.

use std::collections::{BTreeSet, HashMap};

use process::tracer::{Trace, Use};

use super::script::{Played, Purpose};
use super::{Footprint, Listing, Watched};

/// A framework keeps fewer bytes of a benchmark for itself.
const LEAST_STATE: u64 = 2048;

/// A step that left state which only these variables lead to.
struct Holder<'a> {
    trace: &'a Trace,
    variables: BTreeSet<u64>,
}

impl Listing {
    /// Returns a footprint for each part. It holds the part's own steps, all set-up before it, and
    /// the earlier benchmarks that left some state.
    pub(super) fn attribute(
        &self,
        (played, traces): (&Played, &[Trace]),
        watched: &Watched,
        has_fixtures: bool,
        parts: usize,
    ) -> Vec<Footprint> {
        let mut writes = HashMap::<_, usize>::new();
        traces
            .iter()
            .flat_map(|trace| &trace.written)
            .for_each(|&address| *writes.entry(address).or_default() += 1);
        // A variable that changes in every step is a counter, as of an allocator.
        let is_counter = |address: &u64| traces.len() > 4 && writes[address] + 2 >= traces.len();
        let heap = |index: usize| {
            played
                .output
                .steps
                .get(index)
                .map_or(0, |step| step.reads.heap)
        };

        let (mut inherited, mut all) = (Footprint::default(), vec![None; parts]);
        let mut holders = Vec::new();
        for (index, (trace, purpose)) in traces.iter().zip(&played.purposes).enumerate() {
            let keeps_memory = index > 0 && heap(index) >= heap(index - 1) + LEAST_STATE;
            let leaves_files =
                has_fixtures || trace.files.iter().any(|one| one.kind == Use::Create);
            let written =
                BTreeSet::from_iter(trace.written.iter().filter(|one| !is_counter(one)).copied());
            let leaves_state = keeps_memory || leaves_files || !written.is_empty();
            let entered = trace.programs.get(&self.build.executable.path);
            let mut variables = entered.map_or(BTreeSet::new(), |one| {
                (watched.variables_used_by)(&one.functions)
            });
            if let Purpose::Benchmark(part, _) = *purpose {
                let own: &mut Footprint = all[part].get_or_insert_with(|| inherited.clone());
                own.add(trace, true);
                own.written.extend(&written);
                own.rewritten.extend(written.intersection(&trace.rewritten));
                own.used.extend(&variables);
                own.leaves_state |= leaves_state;
                own.may_drift |= keeps_memory;
                for earlier in connected(&holders, own.used.clone()) {
                    own.add(earlier, false);
                }
            }
            let has_others = trace.programs.len() > 1 || entered.is_some_and(|one| one.has_threads);
            let is_private = self.traits.shares_only_variables && !leaves_files && !has_others;
            if *purpose == Purpose::SetUp || leaves_state && !is_private {
                inherited.add(trace, false);
            } else if leaves_state {
                variables.extend(written);
                holders.push(Holder { trace, variables });
            }
            if let Some(own) = inherited
                .programs
                .get_mut(&self.build.executable.path)
                .filter(|_| index == 0)
            {
                own.before.clear();
            }
        }
        // A part that was not announced may have run at any time.
        let whole = std::cell::LazyCell::new(|| {
            let mut whole = Footprint::default();
            traces.iter().for_each(|trace| whole.add(trace, true));
            whole
        });
        all.into_iter()
            .map(|own| own.unwrap_or_else(|| whole.clone()))
            .collect()
    }
}

/// Returns the steps that share a variable with these, or with another such step.
fn connected<'a>(holders: &[Holder<'a>], mut variables: BTreeSet<u64>) -> Vec<&'a Trace> {
    let (mut found, mut others) = (Vec::new(), Vec::from_iter(holders));
    while let Some(next) = others
        .iter()
        .position(|one| !one.variables.is_disjoint(&variables))
    {
        let holder = others.swap_remove(next);
        variables.extend(&holder.variables);
        found.push(holder.trace);
    }
    found
}
