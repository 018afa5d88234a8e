//! What callgrind wrote: functions, each in the context of its nearest callers, with
//! their costs by address and their calls.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::AddAssign;
use std::path::Path;
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::FixedState;

#[derive(Default)]
pub(crate) struct Graph {
    pub functions: Vec<Function>,
    /// By a hash of whether it is on the first thread, its file, and its name with its callers'.
    places: HashMap<u64, usize>,
}

pub(crate) struct Function {
    pub symbol: String,
    /// Its executable or library.
    pub file: Rc<Path>,
    pub is_on_first_thread: bool,
    /// By the address of each instruction.
    pub own: BTreeMap<u64, Events>,
    /// By the address of the call, and the callee's place.
    pub calls: BTreeMap<(u64, usize), Call>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Events {
    pub instructions: f64,
    pub system_calls: f64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Call {
    pub count: f64,
    /// With those of all further calls.
    pub instructions: f64,
}

impl AddAssign for Events {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.system_calls += other.system_calls;
    }
}

impl Graph {
    /// Adds one of callgrind's files. `None` for one that was never finished.
    pub(crate) fn read(&mut self, text: &str) -> Option<()> {
        let (mut is_first, mut file) = (true, Rc::<Path>::from(Path::new("")));
        let (mut function, mut callee, mut callees_file, mut calls) = (None, None, None, None);
        let (mut files, mut names) = (Names(HashMap::default()), Names(HashMap::default()));
        for line in text.lines() {
            if let Some(costs) = line.strip_prefix("0x") {
                let mut words = costs.split(' ');
                let address = u64::from_str_radix(words.next()?, 16).ok()?;
                // Zeros at the end are left out.
                let mut next = || {
                    words
                        .next()
                        .map_or(Some(0), |word| word.parse::<u64>().ok())
                };
                let (instructions, system_calls) = (next()? as f64, next()? as f64);
                let function: &mut Function = &mut self.functions[function?];
                if let Some(count) = calls.take() {
                    let call = function.calls.entry((address, callee?)).or_default();
                    call.count += count;
                    call.instructions += instructions;
                } else {
                    *function.own.entry(address).or_default() += Events {
                        instructions,
                        system_calls,
                    };
                }
            } else if let Some(thread) = line.strip_prefix("thread: ") {
                is_first = thread == "1";
            } else if let Some((key, value)) = line.split_once('=') {
                match key {
                    "ob" => file = files.get(value, |name| Path::new(name).into())?,
                    "fn" => {
                        function = Some(self.place(is_first, &file, names.get(value, |name| name)?))
                    }
                    // Without it, the callee is in the caller's file.
                    "cob" => callees_file = Some(files.get(value, |name| Path::new(name).into())?),
                    "cfn" => {
                        let file = callees_file.take().unwrap_or(file.clone());
                        callee = Some(self.place(is_first, &file, names.get(value, |name| name)?));
                    }
                    "calls" => calls = Some(value.split(' ').next()?.parse::<u64>().ok()? as f64),
                    _ => {}
                }
            }
        }
        text.contains("\ntotals:").then_some(())
    }

    /// Takes away a run that went the same ways less often. Every call keeps a trace of a
    /// cost, so that its callee can still be reached.
    pub(crate) fn subtract(&mut self, fewer: &Self) {
        const TRACE: f64 = 0.001;
        let places: HashMap<_, _> = (self.places.iter())
            .filter_map(|(key, &own)| Some((own, *fewer.places.get(key)?)))
            .collect();
        for (&own, &other) in &places {
            let (function, other) = (&mut self.functions[own], &fewer.functions[other]);
            function.own.retain(|address, events| {
                let less = other.own.get(address).copied().unwrap_or_default();
                events.instructions -= less.instructions;
                events.system_calls = (events.system_calls - less.system_calls).max(0.0);
                events.instructions > 0.0
            });
            for ((address, callee), call) in &mut function.calls {
                if let Some(less) = places
                    .get(callee)
                    .and_then(|&callee| other.calls.get(&(*address, callee)))
                {
                    call.count = (call.count - less.count).max(0.0);
                    call.instructions = (call.instructions - less.instructions).max(TRACE);
                }
            }
        }
    }

    /// A name is followed by its callers', each after an apostrophe.
    fn place(&mut self, is_on_first_thread: bool, file: &Rc<Path>, name: &str) -> usize {
        let key = FixedState::default().hash_one((is_on_first_thread, file.as_os_str(), name));
        *self.places.entry(key).or_insert_with(|| {
            self.functions.push(Function {
                symbol: name.split('\'').next().unwrap_or_default().to_owned(),
                file: file.clone(),
                is_on_first_thread,
                own: BTreeMap::new(),
                calls: BTreeMap::new(),
            });
            self.functions.len() - 1
        })
    }
}

/// A name may be given a number, as in `(7) main`, and then be meant by `(7)` alone.
struct Names<'a, T>(HashMap<&'a str, T>);

impl<'a, T: Clone> Names<'a, T> {
    fn get(&mut self, text: &'a str, read: impl Fn(&'a str) -> T) -> Option<T> {
        let numbered = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        match numbered.filter(|(number, _)| number.parse::<u32>().is_ok()) {
            None => Some(read(text)),
            Some((number, "")) => self.0.get(number).cloned(),
            Some((number, name)) => Some(self.0.entry(number).or_insert(read(name.trim())).clone()),
        }
    }
}
