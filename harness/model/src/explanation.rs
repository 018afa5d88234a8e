//! Why a benchmark moved: the edits behind it, and the kind of work that changed. All of
//! this but the disassembly is also a stored format.

use serde::{Deserialize, Serialize};

use crate::{Instructions, Pair, text};

/// Its fields lie directly in a row, or in a change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Explanation {
    /// Likeliest first.
    pub culprits: Vec<Culprit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocations: Option<Allocations>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_calls: Option<Counts>,
    /// In bytes, of the executable and of its functions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Instructions>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disassembly: Vec<Disassembly>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Culprit {
    /// Or the name of whatever else it is.
    pub function: String,
    /// From the repository's root.
    pub file: Option<String>,
    /// In the newer commit.
    pub line: Option<u32>,
    pub kind: CulpritKind,
    pub evidence: Evidence,
    /// Of a dependency or a compiler.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<[String; 2]>"))]
    pub versions: Option<Pair<String>>,
    /// The functions on the way from the benchmark to it.
    pub path: Vec<String>,
    /// The changed lines around `line`.
    pub diff: Vec<DiffLine>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CulpritKind {
    #[default]
    Function,
    Constant,
    Type,
    Macro,
    File,
    Dependency,
    Setting,
    Compiler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Exact counts put most of the change on it.
    Counted,
    /// Samples of the stack do.
    Sampled,
    #[default]
    Weak,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DiffLine {
    /// `-` or `+`.
    pub sign: char,
    pub line: u32,
    pub text: String,
}

/// What accounts for most of a change in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    Instructions,
    Allocation,
    SystemCalls,
    Waiting,
    /// The instructions did not follow the time.
    Same,
    /// Without counts, `Instructions` can't be told from `Same`.
    Computing,
}

/// In one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Counts {
    #[serde(serialize_with = "whole_or_not")]
    pub from: f64,
    #[serde(serialize_with = "whole_or_not")]
    pub to: f64,
}

/// So that a program can read 200 as an integer.
fn whole_or_not<S: serde::Serializer>(count: &f64, to: S) -> Result<S::Ok, S::Error> {
    match count.fract() == 0.0 {
        true => to.serialize_u64(*count as u64),
        false => to.serialize_f64(*count),
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Allocations {
    #[serde(flatten)]
    pub counts: Counts,
    /// Those that moved most, largest first.
    pub sites: Vec<AllocationSite>,
}

/// The repository's last line on the way to the allocator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AllocationSite {
    pub function: String,
    pub file: Option<String>,
    /// In the commit where it allocates more.
    pub line: Option<u32>,
    #[serde(flatten)]
    pub counts: Counts,
}

/// The machine code that holds an edit, before and after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Disassembly {
    #[cfg_attr(test, schemars(with = "[String; 2]"))]
    pub functions: Pair<String>,
    pub lines: Vec<CodeLine>,
}

/// With neither side, it stands for equal lines that are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CodeLine {
    pub base: String,
    pub head: String,
    pub differs: bool,
}

/// The call tree of one iteration, before and after.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// `count` for instructions, or `ns`.
    pub unit: String,
    pub names: Vec<String>,
    /// Each comes before its callees, and the first is the whole.
    pub frames: Vec<ProfileFrame>,
}

/// Its depth, its place in `names`, and its costs before and after, with its callees'.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileFrame(pub usize, pub usize, pub f32, pub f32);

/// Things that moved for one reason, which are told together.
pub struct Blamed<'a, T> {
    /// That of the first, or else of the first whose evidence is not weak.
    pub explanation: &'a Explanation,
    pub moved: Vec<T>,
}

impl<'a, T> Blamed<'a, T> {
    /// In the order of their first things. A thing without a culprit is left out.
    pub fn group(all: impl IntoIterator<Item = (T, &'a Explanation)>) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for (thing, explanation) in all {
            let Some(culprit) = explanation.culprits.first() else {
                continue;
            };
            let is_its = |group: &&mut Self| {
                let known = group.culprit();
                (&known.function, &known.file) == (&culprit.function, &culprit.file)
            };
            match groups.iter_mut().find(is_its) {
                Some(group) => {
                    if group.culprit().is_weak() && !culprit.is_weak() {
                        group.explanation = explanation;
                    }
                    group.moved.push(thing);
                }
                None => groups.push(Self {
                    explanation,
                    moved: vec![thing],
                }),
            }
        }
        groups
    }

    pub fn culprit(&self) -> &'a Culprit {
        &self.explanation.culprits[0]
    }

    /// `Cause: app::parse, at src/lib.rs:27`.
    pub fn title(&self) -> String {
        self.culprit().heading()
    }

    /// The changed lines, the path, and the other suspects.
    pub fn details(&self) -> Vec<String> {
        let diff = self.culprit().diff.iter().map(DiffLine::numbered);
        diff.chain(self.notes()).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        let (path, others) = (&self.culprit().path, &self.explanation.culprits[1..]);
        let mut path: Vec<_> = path
            .iter()
            .map(|name| text::without_modules(name))
            .collect();
        path.dedup();
        let path = (path.len() > 1).then(|| format!("reached by {}", path.join(" → ")));
        let others: Vec<_> = others.iter().map(Culprit::title).collect();
        let others = (!others.is_empty()).then(|| format!("less likely: {}", others.join("; ")));
        path.into_iter().chain(others).collect()
    }
}

impl Culprit {
    pub fn is_weak(&self) -> bool {
        self.evidence == Evidence::Weak
    }

    /// Its title, after how sure it is.
    pub fn heading(&self) -> String {
        match self.is_weak() {
            true => format!("Possible cause, on weak evidence: {}", self.title()),
            false => format!("Cause: {}", self.title()),
        }
    }

    /// `the constant CHUNK, at src/lib.rs:3`.
    pub fn title(&self) -> String {
        let mut title = match self.kind {
            CulpritKind::Function => self.function.clone(),
            kind => format!("the {} {}", crate::word(kind), self.function),
        };
        if let Some(Pair { old, new }) = &self.versions {
            title += &format!(", from {old} to {new}");
        } else if let Some(place) = place(&self.file, self.line) {
            title += &format!(", at {place}");
        }
        title
    }
}

fn place(file: &Option<String>, line: Option<u32>) -> Option<String> {
    Some(format!("{}:{}", file.as_ref()?, line?))
}

impl DiffLine {
    pub fn numbered(&self) -> String {
        format!("{:>4} {} {}", self.line, self.sign, self.text)
    }
}

impl Counts {
    /// `allocations 200 to 890`, unless they are equal.
    fn words(self, noun: &str) -> Option<String> {
        let [from, to] = [self.from, self.to].map(text::fractional);
        (from != to).then(|| format!("{noun} {from} to {to}"))
    }
}

impl Explanation {
    pub fn is_sure(&self) -> bool {
        self.culprits.first().is_some_and(|first| !first.is_weak())
    }

    /// One sentence on the kind of work, and then the places that allocate or grew.
    /// `has_risen` is of the time.
    pub fn lines(&self, instructions: Option<&Instructions>, has_risen: bool) -> Vec<String> {
        let allocations = self.allocations.as_ref();
        let counts = [
            instructions.map(|counts| text::instructions(counts).swap_remove(0)),
            allocations.and_then(|all| all.counts.words("allocations")),
            (self
                .system_calls
                .filter(|counts| (counts.to - counts.from).abs() >= 0.5))
            .and_then(|counts| counts.words("system calls")),
        ];
        let counts: Vec<_> = counts.into_iter().flatten().collect();
        let counts =
            (!counts.is_empty()).then(|| format!("in one iteration, {}", counts.join("; ")));
        let work = self.work.map(|work| work.words(has_risen).to_owned());
        let sentence = work.into_iter().chain(counts).reduce(|a, b| a + ": " + &b);
        let mut lines = Vec::from_iter(sentence);
        // Without a culprit, or in what an earlier version stored, these are all there is.
        if self.culprits.is_empty() {
            lines.extend(
                instructions
                    .iter()
                    .flat_map(|all| text::instructions(all).split_off(1)),
            );
        }
        for site in allocations.iter().flat_map(|all| &all.sites) {
            let place =
                place(&site.file, site.line).map_or(String::new(), |at| format!(", at {at}"));
            let counts = site.counts.words("allocations").unwrap_or_default();
            lines.push(format!("  {counts} in {}{place}", site.function));
        }
        lines.extend(
            self.size
                .iter()
                .flat_map(|size| text::by_function("bytes in the executable", size)),
        );
        lines
    }
}

impl Work {
    fn words(self, has_risen: bool) -> &'static str {
        match (self, has_risen) {
            (Self::Instructions, true) => "it runs more instructions",
            (Self::Instructions, false) => "it runs fewer instructions",
            (Self::Allocation, true) => "it allocates more",
            (Self::Allocation, false) => "it allocates less",
            (Self::SystemCalls, true) => "it spends longer in system calls",
            (Self::SystemCalls, false) => "it spends less time in system calls",
            (Self::Waiting, true) => "it waits longer",
            (Self::Waiting, false) => "it waits less",
            (Self::Same, true) => {
                "it does about the same work more slowly, which points to code layout, the \
                 caches or slower instructions"
            }
            (Self::Same, false) => {
                "it does about the same work more quickly, which points to code layout, the \
                 caches or quicker instructions"
            }
            (Self::Computing, true) => "it spends longer computing",
            (Self::Computing, false) => "it spends less time computing",
        }
    }
}

impl Disassembly {
    /// Side by side, with a bar between lines that differ.
    pub fn text(&self) -> Vec<String> {
        const WIDTH: usize = 58;
        let both = |left: &str, mark, right: &str| {
            let [left, right] = [left, right].map(|side| text::shortened(side, WIDTH));
            format!("{left:WIDTH$} {mark} {right}")
                .trim_end()
                .to_owned()
        };
        let line = |line: &CodeLine| match line.base.is_empty() && line.head.is_empty() {
            true => "…".to_owned(),
            false => both(&line.base, if line.differs { '|' } else { ' ' }, &line.head),
        };
        let Pair { old, new } = &self.functions;
        let title = both(&format!("base: {old}"), ' ', &format!("head: {new}"));
        [title]
            .into_iter()
            .chain(self.lines.iter().map(line))
            .collect()
    }
}
