//! Walks two programs side by side, from their entries. Where both refer to something at
//! the same place, those two are compared in turn.
//!
//! Names can't do that: the instances of a generic function share one, and most data has
//! none. They only pair what nothing refers to, and what lies beyond a difference.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::Reached;
use super::framework_code::{is_among, users_variables};
use crate::{Link, PieceId, Program, plain_name};

/// The old program's piece and the new one's.
type Pair = [PieceId; 2];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runs {
    Never,
    /// Whatever it does, the benchmark's time stays the same.
    Needlessly,
    Surely,
    /// All that it can call may run too.
    AnyPath,
}

#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// To the start of a function, or to data.
    Plain,
    /// To the inside of a function, where no breakpoint would tell.
    Inside,
    /// They may not be each other's counterparts.
    Guessed,
}

struct Compared {
    is_equal: bool,
    next: Vec<(Pair, Tie)>,
}

pub(super) struct Lockstep<'a> {
    old: &'a Program,
    new: &'a Program,
    /// They are paired by name, and a side may lack its part.
    entries: Vec<Root>,
    constructors: Vec<Root>,
    /// The benchmarks of a target share most of these.
    compared: RefCell<HashMap<Pair, Rc<Compared>>>,
}

struct Root {
    name: String,
    sides: [Option<PieceId>; 2],
    variables: OnceCell<[Vec<PieceId>; 2]>,
}

impl Root {
    /// Those of the user's that it can get to on each side, by any path.
    fn variables(&self, programs: [&Program; 2]) -> &[Vec<PieceId>; 2] {
        let of = |side: usize| users_variables(programs[side], self.sides[side]);
        self.variables.get_or_init(|| [0, 1].map(of))
    }
}

#[derive(Default)]
pub(super) struct Walked {
    /// Those that are furthest from the entries come first.
    pub reached: Vec<Reached>,
    pub functions: Vec<Pair>,
}

struct Step {
    pair: Pair,
    tie: Tie,
    is_any_path: bool,
    /// The nearest piece on the way here that has a name.
    user: Option<PieceId>,
}

struct Walk<'a> {
    lockstep: &'a Lockstep<'a>,
    runs: &'a dyn Fn(PieceId) -> Runs,
    seen: HashSet<(Pair, bool)>,
    /// Each side's variables, with their counterparts.
    variables: [HashMap<PieceId, PieceId>; 2],
    functions: Vec<Pair>,
    reached: IndexSet<Reached>,
}

impl<'a> Lockstep<'a> {
    pub(super) fn new(old: &'a Program, new: &'a Program) -> Self {
        let [old_roots, new_roots] = [old, new].map(Program::roots);
        let constructors = [(old, old_roots.constructors), (new, new_roots.constructors)];
        Self {
            old,
            new,
            entries: by_name([old_roots.entries, new_roots.entries]),
            constructors: by_name(constructors.map(|(program, all)| {
                let named = |id| (program.name(id).unwrap_or_default(), id);
                all.into_iter().map(named).collect()
            })),
            compared: RefCell::default(),
        }
    }

    /// The functions in `unconnected` are compared although nothing leads to them. A new
    /// constructor counts unless its name has a part in `harmless`. Even a needless one counts
    /// if it may write a variable that the rest uses.
    pub(super) fn walk(
        &self,
        runs: &dyn Fn(PieceId) -> Runs,
        unconnected: &[PieceId],
        harmless: &[&str],
    ) -> Walked {
        let (seen, variables, functions, reached) = Default::default();
        let mut walk = Walk {
            lockstep: self,
            runs,
            seen,
            variables,
            functions,
            reached,
        };
        if self.old.libraries() != self.new.libraries() {
            walk.reached.insert(Reached::Libraries);
        }
        let counts = |root: &&Root| match root.sides[0] {
            Some(old) => runs(old) != Runs::Needlessly,
            None => !is_among(&plain_name(&root.name), harmless),
        };
        let (needed, others): (Vec<_>, Vec<_>) = self.constructors.iter().partition(counts);
        (self.entries.iter().chain(needed)).for_each(|root| walk.enter(root));
        for root in others {
            let shared = |side: usize| {
                root.variables([self.old, self.new])[side]
                    .iter()
                    .any(|id| walk.variables[side].contains_key(id))
            };
            if shared(0) || shared(1) {
                walk.enter(root);
            }
        }
        unconnected.iter().for_each(|&id| walk.by_name(id));
        Walked {
            reached: walk.reached.into_iter().rev().collect(),
            functions: walk.functions,
        }
    }

    fn compared(&self, pair: Pair) -> Rc<Compared> {
        let mut all = self.compared.borrow_mut();
        let compare = || Rc::new(self.compare(pair));
        all.entry(pair).or_insert_with(compare).clone()
    }

    fn compare(&self, [old_id, new_id]: Pair) -> Compared {
        let (old, new) = (self.old.content(old_id), self.new.content(new_id));
        let place = |link: &Link| (link.at, link.offset);
        let is_equal =
            old.bytes == new.bytes && old.links.iter().map(place).eq(new.links.iter().map(place));
        if !is_equal {
            return Compared {
                is_equal,
                next: self.pair_links_by_name([&old.links, &new.links]),
            };
        }
        let tied = |(old, new): (&Link, &Link)| {
            let tie = if old.offset == 0 {
                Tie::Plain
            } else {
                Tie::Inside
            };
            ([old.to, new.to], tie)
        };
        let mut next: Vec<_> = old.links.iter().zip(&new.links).map(tied).collect();
        for one in &old.neighbours {
            let is_alike = |other: &&Link| {
                place(other) == place(one)
                    && self.old.size(one.to) == self.new.size(other.to)
                    && self.old.name(one.to) == self.new.name(other.to)
            };
            let twin = new.neighbours.iter().find(is_alike);
            next.extend(twin.map(|other| ([one.to, other.to], Tie::Guessed)));
        }
        Compared { is_equal, next }
    }

    fn pair_links_by_name(&self, links: [&[Link]; 2]) -> Vec<(Pair, Tie)> {
        let named = [(self.old, links[0]), (self.new, links[1])].map(|(program, links)| {
            let targets: IndexSet<_> = links.iter().map(|link| link.to).collect();
            let named = |id| Some((program.name(id)?, id));
            targets.into_iter().filter_map(named).collect()
        });
        let roots = by_name(named);
        let is_sole = |same: &&[Root]| same.len() == 1;
        let sole = roots.chunk_by(|a, b| a.name == b.name).filter(is_sole);
        sole.filter_map(|same| Some(([same[0].sides[0]?, same[0].sides[1]?], Tie::Guessed)))
            .collect()
    }
}

/// Those of one name are paired in their order.
fn by_name(sides: [Vec<(String, PieceId)>; 2]) -> Vec<Root> {
    let mut all = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, named) in sides.into_iter().enumerate() {
        for (name, id) in named {
            all.entry(name).or_default()[side].push(id);
        }
    }
    let mut roots = Vec::new();
    for (name, [old, new]) in all {
        roots.extend((0..old.len().max(new.len())).map(|index| Root {
            name: name.clone(),
            sides: [old.get(index).copied(), new.get(index).copied()],
            variables: OnceCell::new(),
        }));
    }
    roots
}

impl Walk<'_> {
    fn enter(&mut self, root: &Root) {
        match root.sides {
            [Some(old), Some(new)] => self.from([old, new]),
            _ => _ = self.reached.insert(Reached::Function(root.name.clone())),
        }
    }

    fn from(&mut self, pair: Pair) {
        let Lockstep { old, .. } = *self.lockstep;
        let mut pending = std::collections::VecDeque::from([Step {
            pair,
            tie: Tie::Inside,
            is_any_path: false,
            user: None,
        }]);
        while let Some(step) = pending.pop_front() {
            let (id, mut is_any_path) = (step.pair[0], step.is_any_path);
            if old.is_function(id) {
                match (self.runs)(id) {
                    Runs::Needlessly if step.pair != pair => continue,
                    Runs::Never if step.tie != Tie::Inside && !is_any_path => continue,
                    runs => is_any_path |= runs == Runs::AnyPath,
                }
            } else if step.tie != Tie::Guessed && old.is_variable(id) {
                self.check_sharing(&step);
            }
            if !self.seen.insert((step.pair, is_any_path)) {
                continue;
            }
            self.functions
                .extend(old.is_function(id).then_some(step.pair));
            let compared = self.lockstep.compared(step.pair);
            if !compared.is_equal {
                self.note(&step);
            }
            let user = old.has_name(id).then_some(id).or(step.user);
            pending.extend(compared.next.iter().map(|&(pair, tie)| Step {
                pair,
                tie,
                // What only happens to lie beside some data may point to anything.
                is_any_path: is_any_path && tie != Tie::Guessed,
                user,
            }));
        }
    }

    /// Two variables that start alike don't do the work of one.
    fn check_sharing(&mut self, step: &Step) {
        let [old, new] = step.pair;
        if *self.variables[0].entry(old).or_insert(new) != new
            || *self.variables[1].entry(new).or_insert(old) != old
        {
            self.note(step);
        }
    }

    fn note(&mut self, step: &Step) {
        let (old, id) = (self.lockstep.old, step.pair[0]);
        let id = step.user.filter(|_| !old.has_name(id)).unwrap_or(id);
        self.reached.insert(match old.name(id) {
            Some(name) if !old.is_function(id) => {
                // A thread-local's own name is followed by those of its macro's parts.
                Reached::Data(name.split("::{").next().unwrap_or_default().to_owned())
            }
            name => Reached::Function(name.unwrap_or("_start".to_owned())),
        });
    }

    fn by_name(&mut self, id: PieceId) {
        let Lockstep { old, new, .. } = *self.lockstep;
        if self.functions.iter().all(|pair| pair[0] != id) {
            let name = old.name(id).unwrap_or_default();
            match *new.functions_named(&name) {
                [other] => self.from([id, other]),
                _ => _ = self.reached.insert(Reached::Function(name)),
            }
        }
    }
}
