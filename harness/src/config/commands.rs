//! `[[command]]`: a whole program as a benchmark.

use serde::Deserialize;

use crate::process::SHELL;

/// Commands count as the targets of a package with this name.
pub(crate) const COMMANDS: &str = "command";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Command {
    pub name: String,
    pub build: Option<Words>,
    /// It runs before each run, untimed.
    pub prepare: Option<Words>,
    pub run: Words,
}

#[derive(Clone, Deserialize)]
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
        format!(
            "{}@{}",
            self.id(),
            digest(&[self.build.as_ref(), self.prepare.as_ref(), Some(&self.run)])
        )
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
            () if self
                .build
                .iter()
                .chain(&self.prepare)
                .chain([&self.run])
                .any(Words::is_empty) =>
            {
                Some("has an empty step")
            }
            () => None,
        }
    }
}
