//! `[[command]]`: a whole program as a benchmark.

use process::SHELL;
use serde::Deserialize;

/// Commands count as the targets of a package with this name.
pub(crate) const COMMANDS: &str = "command";

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Command {
    /// Its id is `command/NAME`.
    pub name: String,
    /// Builds the program, once for each commit.
    pub build: Option<Words>,
    /// Runs before each run, and is not timed.
    pub prepare: Option<Words>,
    /// The program that is timed.
    pub run: Option<Words>,
    /// In place of `build` and `run`, the `package/target` whose whole executable is timed.
    pub bench: Option<String>,
    /// The exit code of a run that worked. The default is 0.
    #[serde(default)]
    pub exit_code: u8,
}

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "command line"))]
#[serde(
    untagged,
    expecting = "a line for the shell, or a list of a program and its arguments"
)]
pub(crate) enum Words {
    Line(String),
    List(Vec<String>),
}

impl Words {
    pub(crate) fn to_vec(&self) -> Vec<String> {
        match self {
            Self::Line(line) => [&SHELL[..], &[line]]
                .concat()
                .into_iter()
                .map(String::from)
                .collect(),
            Self::List(words) => words.clone(),
        }
    }

    pub(crate) fn as_written(&self) -> &[String] {
        match self {
            Self::Line(line) => std::slice::from_ref(line),
            Self::List(words) => words,
        }
    }

    fn is_empty(&self) -> bool {
        self.as_written().iter().all(|word| word.trim().is_empty())
    }
}

/// It is stored, so it must stay the same in every release.
pub(crate) fn digest(steps: &[Option<&Words>]) -> String {
    let steps: Vec<_> = steps
        .iter()
        .map(|step| step.map(Words::as_written))
        .collect();
    blake3::hash(serde_json::json!(steps).to_string().as_bytes()).to_hex()[..8].to_owned()
}

impl Command {
    pub(crate) fn id(&self) -> String {
        format!("{COMMANDS}/{}", self.name)
    }

    /// The name that it is stored under. An edited command is another benchmark, and
    /// keeps its id.
    pub(crate) fn target(&self) -> String {
        let mut steps = vec![self.build.clone(), self.prepare.clone(), self.run.clone()];
        // Without the newer keys, it stays what earlier releases stored.
        steps.extend(self.bench.clone().map(|bench| Some(Words::Line(bench))));
        let code = Words::Line(self.exit_code.to_string());
        steps.extend((self.exit_code != 0).then_some(Some(code)));
        let steps: Vec<_> = steps.iter().map(Option::as_ref).collect();
        format!("{}@{}", self.id(), digest(&steps))
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Words> {
        self.build.iter().chain(&self.prepare).chain(&self.run)
    }

    pub(crate) fn is_target(name: &str) -> bool {
        name.strip_prefix(COMMANDS)
            .is_some_and(|rest| rest.starts_with('/') && rest.contains('@'))
    }

    pub(super) fn flaw(&self) -> Option<&'static str> {
        match () {
            () if self.name.is_empty() || self.name.contains(['/', '@']) => {
                Some("needs a name without `/` or `@`")
            }
            () if self.steps().any(Words::is_empty) => Some("has an empty step"),
            () if self.run.is_none() && self.bench.is_none() => Some("needs `run` or `bench`"),
            () if self.bench.is_some() && (self.build.is_some() || self.run.is_some()) => {
                Some("has `bench`, which takes the place of `build` and `run`")
            }
            () if self.bench.as_ref().is_some_and(|id| !id.contains('/')) => {
                Some("needs its `bench` as `package/target`")
            }
            () => None,
        }
    }
}
