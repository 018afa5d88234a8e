//! A git repository on a simulated machine, and the commands that a test runs in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use process::executor::{self, Executor};
use tempfile::TempDir;

use super::benchmark::{Call, Run, Script};
use super::machine::Machine;
use super::{Outcome, sources, streams, toolchain};
use crate::cli::{arguments, commands, ui};
use crate::error::Exit;

/// A process has one deadline and one temporary folder, so one command runs at a time.
static ONE_COMMAND: Mutex<()> = Mutex::new(());

pub(crate) struct Project {
    /// It holds the repository and the cache folder.
    _top: TempDir,
    folder: PathBuf,
    machine: Rc<Machine>,
}

impl Project {
    /// It has the benchmarks `a`, `b` and `d`, each of 10 µs, and no commit yet.
    pub(crate) fn new() -> Self {
        Self::with(&["a", "b", "d"])
    }

    /// Each of these benchmarks calls the function of its own name, which takes 10 µs.
    pub(crate) fn with(benchmarks: &[&str]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let project = Self {
            folder: top.path().canonicalize().unwrap().join("app"),
            _top: top,
            machine: Rc::new(Machine::new()),
        };
        project
            .write("Cargo.toml", toolchain::MANIFEST)
            .write("Cargo.lock", toolchain::LOCKFILE)
            .suite(&Vec::from_iter(benchmarks.iter().map(|&name| (name, name))));
        for function in benchmarks {
            project.set(function, 10e3);
        }
        project.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        project.git(&["config", "user.name", "test"]);
        project.git(&["config", "user.email", "test@example.invalid"]);
        project
    }

    /// Returns a path outside the repository.
    pub(crate) fn beside(&self, name: &str) -> String {
        self.folder.with_file_name(name).display().to_string()
    }

    pub(crate) fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub(crate) fn config(&self, text: &str) -> &Self {
        self.write("benchtrail.toml", text)
    }

    /// Takes each benchmark's name, with the name of the function that it calls.
    pub(crate) fn suite(&self, benchmarks: &[(&str, &str)]) -> &Self {
        self.write(sources::SUITE, &sources::suite(benchmarks))
    }

    /// The function takes this long from now on.
    pub(crate) fn set(&self, function: &str, nanoseconds: f64) -> &Self {
        self.edit(function, format!("{nanoseconds:?}"))
    }

    /// The function calls `body` in each run, which returns its nanoseconds.
    pub(crate) fn script(
        &self,
        function: &str,
        body: impl FnMut(&mut Call) -> f64 + 'static,
    ) -> &Self {
        let (mut scripts, body) = (self.machine.scripts.borrow_mut(), Box::new(body));
        scripts.push(Script { body, calls: 0 });
        self.edit(function, format!("script({})", scripts.len() - 1))
    }

    pub(crate) fn panics(&self, function: &str, message: &'static str) -> &Self {
        self.script(function, move |call| {
            call.panic = Some(message);
            0.0
        })
    }

    /// The library doesn't compile until the function gets another body.
    pub(crate) fn break_build(&self, function: &str) -> &Self {
        self.edit(function, "missing()".to_owned())
    }

    fn edit(&self, function: &str, body: String) -> &Self {
        let mut functions = sources::functions(&self.folder);
        functions.insert(function.to_owned(), body);
        self.write(sources::LIBRARY, &sources::library(&functions))
    }

    /// Each time gets a random error of at most this share.
    pub(crate) fn noise(&self, share: f64) -> &Self {
        self.machine.noise.set(share);
        self
    }

    /// From the run with this number on, the machine is 30% slower.
    pub(crate) fn slow_from(&self, run: usize) -> &Self {
        self.machine.slow_from.set(run);
        self
    }

    /// Returns the runs since the last call. The next run has the number 1 again.
    pub(crate) fn take_runs(&self) -> Vec<Run> {
        self.machine.runs.take()
    }

    /// Commits the working tree and returns the hash. It starts no process, since some tests
    /// make a hundred commits.
    pub(crate) fn commit(&self, message: &str) -> String {
        let commit = || {
            let git = git2::Repository::open(&self.folder)?;
            let (mut index, author) = (git.index()?, git.signature()?);
            index.add_all(["*"], git2::IndexAddOption::DEFAULT, None)?;
            index.write()?;
            let tree = git.find_tree(index.write_tree()?)?;
            let heads = ["HEAD", "MERGE_HEAD"].map(|name| git.revparse_single(name).ok());
            let parents =
                Vec::from_iter(heads.iter().flatten().filter_map(git2::Object::as_commit));
            git.cleanup_state()?;
            git.commit(Some("HEAD"), &author, &author, message, &tree, &parents)
        };
        commit().unwrap().to_string()
    }

    /// Makes commits that change nothing.
    pub(crate) fn idle(&self, commits: usize) -> &Self {
        (0..commits).for_each(|_| _ = self.commit("Explain"));
        self
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let mut git: Command = self.machine.environment().command("git", &self.folder);
        let outcome = Outcome::of(git.args(arguments)).expect(0);
        outcome.stdout.trim().to_owned()
    }

    /// The first argument names the command. Nothing is profiled, since nothing really runs.
    pub(crate) fn benchtrail(&self, arguments: &[&str]) -> Outcome {
        let mut words = Vec::from_iter(arguments.iter().map(ToString::to_string));
        words.push(format!("--manifest-path={}", self.folder.display()));
        words.push(format!("--cache-dir={}", self.beside("cache")));
        if ["run", "bisect", "compare"].contains(&arguments[0]) {
            words.push("--instructions=never".to_owned());
        }
        let invocation = arguments::parse(words).unwrap();

        let _alone = ONE_COMMAND.lock().unwrap_or_else(PoisonError::into_inner);
        executor::set(Some(self.machine.clone()));
        let result = commands::execute(&invocation).inspect_err(ui::error);
        executor::set(None);
        Outcome {
            code: Some(result.unwrap_or_else(|error| Exit::of(&error)) as i32),
            stdout: streams::stdout().take(),
            stderr: streams::stderr().take(),
        }
    }

    /// Runs a walk that must succeed, with its report as JSON.
    #[track_caller]
    pub(crate) fn walk(&self, arguments: &[&str]) -> Outcome {
        self.json("run", arguments).expect(0)
    }

    /// Runs a bisection that must succeed, with its report as JSON.
    #[track_caller]
    pub(crate) fn bisect(&self, arguments: &[&str]) -> Outcome {
        self.json("bisect", arguments).expect(0)
    }

    /// Runs a gate that must end with this exit code, with its result as JSON.
    #[track_caller]
    pub(crate) fn gate(&self, arguments: &[&str], code: i32) -> Outcome {
        self.json("compare", arguments).expect(code)
    }

    pub(crate) fn json(&self, command: &str, arguments: &[&str]) -> Outcome {
        self.benchtrail(&[&[command, "--format=json"], arguments].concat())
    }
}
