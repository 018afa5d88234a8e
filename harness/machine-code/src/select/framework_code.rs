//! Sets apart the framework's code that can't bear on one benchmark's time.
//!
//! divan has a constructor for each benchmark, and computes the arguments of all, so a new
//! benchmark would select every other. Much of criterion is generic, and is compiled with
//! the benchmarks, so any edit may change what is inlined into it.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::{PieceId, Program, plain_name};

type Pieces = HashSet<PieceId>;

/// The tracer compares so much of a variable after each step.
const MAX_WATCHED_BYTES: u64 = 1 << 20;

/// How the names start of the variables that a framework or its dependencies set during a benchmark, and of those that
/// come with the standard library. A bench target is often called `criterion` too.
const NOT_THE_USERS: [&str; 9] = [
    "criterion::debug_enabled",
    "criterion::DEBUG_ENABLED",
    "page_size::",
    "divan::",
    "std::",
    "std_detect::",
    "memchr::",
    "_rust_extern",
    "DW.ref",
];

/// Parts of the names of a framework's functions, as [`plain_name`] gives them.
#[derive(Clone, Copy, Default)]
pub struct Roles {
    /// Constructors that each make one benchmark known.
    pub registering: &'static [&'static str],
    /// Those that hold the user's routine.
    pub timing: &'static [&'static str],
    /// Those that run none of the user's code themselves, and may hand a routine over.
    pub managing: &'static [&'static str],
}

pub(super) struct FrameworkCode<'a> {
    program: &'a Program,
    pub roles: Roles,
    roots: Vec<PieceId>,
    /// By constructor, the functions that it hands over and that start-up doesn't enter.
    registrations: HashMap<PieceId, Vec<PieceId>>,
    timing: Pieces,
    managing: Pieces,
}

/// The functions that one benchmark entered, sorted for the comparison.
pub(super) struct Sorted {
    /// They need none, and neither does what only they refer to.
    pub needless: Pieces,
    /// Nothing leads to them, as to one that only unwinding calls.
    pub unconnected: Vec<PieceId>,
}

/// The name by which a piece is recognised under either mangling. v0 spells out generic
/// arguments, which may name any other module. Only drop glue keeps its argument, since
/// it runs the code of that type.
pub(super) fn known_as(program: &Program, id: PieceId) -> Option<String> {
    let name = program.name(id)?;
    Some(match name.starts_with("core::ptr::drop_") {
        true => name,
        false => plain_name(&name),
    })
}

pub(super) fn is_among(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

impl<'a> FrameworkCode<'a> {
    pub(super) fn new(program: &'a Program, start_up: &Pieces, roles: Roles) -> Self {
        let has_role = |id, parts: &[&str]| {
            !parts.is_empty() && known_as(program, id).is_some_and(|name| is_among(&name, parts))
        };
        let with_role = |parts| {
            program
                .functions()
                .filter(|&id| has_role(id, parts))
                .collect()
        };
        let roots = program.roots();
        let handed_over = |constructor: PieceId| {
            let reached = closure([constructor], |id| linked(program, id, start_up));
            let links = reached.iter().flat_map(|&id| &program.content(id).links);
            let pointers = links.filter(|link| !link.is_call && !reached.contains(&link.to));
            (constructor, pointers.map(|link| link.to).collect())
        };
        let constructors = roots.constructors.iter().copied();
        let entries = roots.entries.iter().map(|(_, id)| *id);
        Self {
            program,
            roles,
            roots: entries.chain(constructors.clone()).collect(),
            registrations: (constructors.filter(|&id| has_role(id, roles.registering)))
                .map(handed_over)
                .collect(),
            timing: with_role(roles.timing),
            managing: with_role(roles.managing),
        }
    }

    /// `own` are those of the entered functions that start-up doesn't enter.
    pub(super) fn sort(&self, entered: &Pieces, own: &Pieces) -> Sorted {
        let onward = |id| linked(self.program, id, entered);
        let connected = closure(self.roots.iter().copied(), onward);
        let mut unconnected = Vec::from_iter(entered.difference(&connected).copied());
        unconnected.sort_unstable();

        let mut needless = self.registrations_of_others(entered, &(own & &connected));
        // They include the routines of earlier benchmarks whose state it may use.
        let routines = || entered.intersection(&self.timing).copied();
        if !own.is_disjoint(&self.timing) {
            let mut users = HashMap::<_, Vec<_>>::default();
            for &user in &connected {
                onward(user).for_each(|id| users.entry(id).or_default().push(user));
            }
            let above = closure(routines(), |id| {
                users.get(&id).into_iter().flatten().copied()
            });
            let below = closure(routines(), onward);
            let is_apart = |id: &&PieceId| !above.contains(id) && !below.contains(id);
            needless.extend(entered.intersection(&self.managing).filter(is_apart));
        }
        Sorted {
            needless,
            unconnected,
        }
    }

    /// Its own is the one that leads to all that the rest of the program doesn't. Another
    /// may share some helpers with it, and the very same routine if the compiler merged them.
    /// In doubt, all are its own.
    fn registrations_of_others(&self, entered: &Pieces, own: &Pieces) -> Pieces {
        let reached_from =
            |starts: Vec<PieceId>| closure(starts, |id| linked(self.program, id, entered));
        let mut others: Pieces = self.registrations.keys().copied().collect();
        let rest = self.roots.iter().copied().filter(|id| !others.contains(id));
        let mut unexplained = own - &reached_from(rest.collect());
        let candidates = self.registrations.iter();
        let candidates =
            candidates.filter(|(_, functions)| functions.iter().any(|id| own.contains(id)));
        let candidates: Vec<_> = candidates
            .map(|(&id, _)| (id, reached_from(vec![id])))
            .collect();
        loop {
            let explains = |(_, reached): &(_, Pieces)| unexplained.intersection(reached).count();
            let counts: Vec<_> = candidates.iter().map(explains).collect();
            let most = counts.iter().copied().max().unwrap_or(0);
            if most == 0 {
                let is_sure = unexplained.is_empty() && others.len() < self.registrations.len();
                return if is_sure { others } else { Pieces::default() };
            }
            for ((id, reached), _) in candidates
                .iter()
                .zip(&counts)
                .filter(|(_, count)| **count == most)
            {
                others.remove(id);
                unexplained.retain(|function| !reached.contains(function));
            }
        }
    }
}

/// The data that a piece refers to, and those of the functions that were entered.
fn linked(program: &Program, id: PieceId, entered: &Pieces) -> impl Iterator<Item = PieceId> {
    let links = program.content(id).links.iter().map(|link| link.to);
    links.filter(|id| !program.is_function(*id) || entered.contains(id))
}

fn closure<I: Iterator<Item = PieceId>>(
    starts: impl IntoIterator<Item = PieceId>,
    next: impl Fn(PieceId) -> I,
) -> Pieces {
    let (mut seen, mut pending) = (Pieces::default(), Vec::from_iter(starts));
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(next(id));
        }
    }
    seen
}

/// Those that can be reached from a function.
pub(super) fn users_variables(program: &Program, start: Option<PieceId>) -> Vec<PieceId> {
    let all = closure(start, |id| {
        program.content(id).links.iter().map(|link| link.to)
    });
    all.into_iter()
        .filter(|&id| is_variable_of_user(program, id))
        .collect()
}

/// Returns the addresses of the variables in which one benchmark may leave state for another.
pub fn variables_of_user(program: &Program) -> Vec<Range<u64>> {
    let own = program
        .pieces()
        .filter(|&id| is_variable_of_user(program, id));
    let start = |id| program.address(id);
    own.map(|id| start(id)..start(id) + program.size(id).min(MAX_WATCHED_BYTES))
        .collect()
}

/// Returns the addresses of those to which these functions refer, directly or through other data.
pub fn variables_used_by(program: &Program, functions: &BTreeSet<u64>) -> BTreeSet<u64> {
    let none = Pieces::default();
    let all = closure(super::pieces(program, functions), |id| {
        linked(program, id, &none)
    });
    let own = all
        .into_iter()
        .filter(|&id| is_variable_of_user(program, id));
    own.map(|id| program.address(id)).collect()
}

fn is_variable_of_user(program: &Program, id: PieceId) -> bool {
    let is_theirs = |name: String| {
        let path = name.trim_start_matches('<');
        NOT_THE_USERS.iter().any(|start| path.starts_with(start)) || path.contains("__DIVAN")
    };
    program.is_variable(id) && !known_as(program, id).is_none_or(is_theirs)
}
