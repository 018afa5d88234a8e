//! Generates a git repository with the package `app`, its path dependency `dep`, and the
//! bench target `suite`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use tempfile::TempDir;

use crate::outcome::Outcome;

pub(crate) const MANIFEST: &str = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n\
    [workspace]\n[profile.bench]\nopt-level = 0\n[dependencies]\ndep.path = 'dep'\n\
    [[bench]]\nname = 'suite'\nharness = false\n";

/// Whether a variable would change what git, cargo, rustc or benchtrail does in a test.
fn is_testers_setting(name: &str) -> bool {
    const SETTINGS: [&str; 5] = ["GIT", "CARGO_", "RUSTC", "BENCHTRAIL_", "CLICOLOR"];
    const FOR_THE_REGISTRY: [&str; 5] = [
        "CARGO_HOME",
        "CARGO_HTTP_",
        "CARGO_NET_",
        "CARGO_REGISTR",
        "CARGO_SOURCE_",
    ];
    // `cargo xtask` sets these too, so benchtrail itself must drop them.
    const SET_BY_CARGO: [&str; 3] = ["CARGO_MANIFEST_", "CARGO_PKG_", "CARGO_BIN_"];

    let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_kept = is_among(&FOR_THE_REGISTRY) || is_among(&SET_BY_CARGO);
    let is_named = ["CI", "RUSTFLAGS", "RUSTDOCFLAGS"].contains(&name);
    is_named || is_among(&SETTINGS) && !is_kept
}

/// rustup's stand-ins for cargo and rustc would add to each of thousands of calls.
fn without_rustup() -> String {
    let toolchain = Path::new(env!("CARGO")).with_file_name("");
    let path = std::env::var_os("PATH").unwrap();
    let folders = [toolchain].into_iter().chain(std::env::split_paths(&path));
    std::env::join_paths(folders)
        .unwrap()
        .into_string()
        .unwrap()
}

pub(crate) struct Repository {
    /// It holds the repository, the cache folder, and what the fake benchmarks log.
    machine: Rc<TempDir>,
    pub folder: PathBuf,
}

impl Repository {
    /// With the benchmarks `a`, `b` and `d`, each of 10 µs, and no commit yet.
    pub(crate) fn new() -> Self {
        let machine = Rc::new(
            tempfile::Builder::new()
                .prefix("with space ")
                .tempdir()
                .unwrap(),
        );
        let repository = Self {
            folder: machine.path().canonicalize().unwrap().join("app"),
            machine,
        };
        repository
            .write("Cargo.toml", MANIFEST)
            .write(".gitignore", "/target\n")
            .write(
                "dep/Cargo.toml",
                "[package]\nname = 'dep'\nversion = '0.1.0'\nedition = '2021'\n",
            )
            .write(
                "benches/fake/mod.rs",
                include_str!("../fixtures/fake_divan.rs"),
            )
            .suite(r#"("a", app::a), ("b", app::b), ("d", dep::d)"#)
            .library("10e3", "10e3")
            .dependency("10e3");
        repository.git(&["init", "--quiet", "--initial-branch=main"]);
        repository
    }

    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.folder.with_file_name(name)
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, text: &str) -> &Self {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Takes the bodies of `app::a` and `app::b`, which return nanoseconds.
    pub(crate) fn library(&self, a: &str, b: &str) -> &Self {
        self.write(
            "src/lib.rs",
            &format!("pub fn a() -> f64 {{ {a} }}\npub fn b() -> f64 {{ {b} }}\n"),
        )
    }

    pub(crate) fn dependency(&self, d: &str) -> &Self {
        self.write("dep/src/lib.rs", &format!("pub fn d() -> f64 {{ {d} }}\n"))
    }

    /// Takes pairs of a name and a function.
    pub(crate) fn suite(&self, benchmarks: &str) -> &Self {
        self.write(
            "benches/suite.rs",
            &format!("mod fake;\nfn main() {{ fake::main(&[{benchmarks}]) }}\n"),
        )
    }

    pub(crate) fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.program("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ])
        .args(arguments);
        Outcome::of(&mut git).expect(0).stdout.trim().to_owned()
    }

    /// A program in the repository's folder, free of the settings of whoever tests.
    ///
    /// Their own `~/.cargo/config.toml` is still read, since it may name the registry.
    /// Its `rustflags`, `target`, `env` and profiles therefore apply: a variable that
    /// outranked them would also outrank a generated repository's config.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in names.filter(|name| is_testers_setting(name)) {
            command.env_remove(name);
        }
        command
            .current_dir(&self.folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // These outrank cargo's config files, and an empty wrapper means none.
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "")
            .env("CARGO_INCREMENTAL", "0")
            .env("PATH", without_rustup())
            .env("COLUMNS", "100")
            .env("BENCHTRAIL_INSTRUCTIONS", "never")
            .env("XDG_CACHE_HOME", self.beside("cache"))
            .env("MACHINE", self.machine.path());
        command
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_cargo-benchtrail"));
        command.args(arguments);
        command
    }

    pub(crate) fn benchtrail(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Under these options of `ulimit`.
    #[cfg(target_os = "linux")]
    pub(crate) fn limited(&self, limit: &str, arguments: &[&str]) -> Outcome {
        let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\"");
        Outcome::of(
            self.program("bash")
                .args(["-c", &script, env!("CARGO_BIN_EXE_cargo-benchtrail")])
                .args(arguments),
        )
    }

    /// Commits an edit to the data branch by hand, from a new clone of this name.
    pub(crate) fn tamper(&self, name: &str, edit: impl FnOnce(&Self)) {
        let runner = self.runner(name);
        runner.git(&["pull", "--quiet", "origin", "benchtrail-data"]);
        edit(&runner);
        runner.commit("By hand");
        runner.git(&["push", "--quiet", "origin", "HEAD:benchtrail-data"]);
    }

    /// A walk that must succeed, with its report as JSON.
    #[track_caller]
    pub(crate) fn walk(&self, arguments: &[&str]) -> Outcome {
        self.benchtrail(&[&["run", "--format=json"], arguments].concat())
            .expect(0)
    }

    /// A bisection that must succeed, with its report as JSON.
    #[track_caller]
    pub(crate) fn bisect(&self, arguments: &[&str]) -> Outcome {
        self.benchtrail(&[&["bisect", "--format=json"], arguments].concat())
            .expect(0)
    }

    /// Commits that change nothing but prose.
    pub(crate) fn idle(&self, commits: usize) -> &Self {
        (0..commits).for_each(|_| _ = self.commit("Explain"));
        self
    }

    /// A gate with its result as JSON, which must end with this exit code.
    #[track_caller]
    pub(crate) fn gate(&self, arguments: &[&str], code: i32) -> Outcome {
        self.benchtrail(&[&["compare", "--format=json"], arguments].concat())
            .expect(code)
    }

    /// Makes a bare repository the remote `origin`, and pushes all branches to it.
    pub(crate) fn publish(&self) -> &Self {
        self.git(&[
            "init",
            "--quiet",
            "--bare",
            "--initial-branch=main",
            "../origin.git",
        ]);
        self.git(&[
            "remote",
            "add",
            "origin",
            self.beside("origin.git").to_str().unwrap(),
        ]);
        self.git(&["push", "--quiet", "--all", "origin"]);
        self
    }

    /// Whatever is in another folder of the same machine.
    pub(crate) fn at(&self, name: &str) -> Self {
        Self {
            machine: self.machine.clone(),
            folder: self.beside(name),
        }
    }

    /// Another repository on the same machine, which has `origin` and has fetched
    /// nothing.
    pub(crate) fn runner(&self, name: &str) -> Self {
        self.git(&[
            "init",
            "--quiet",
            "--initial-branch=unborn",
            &format!("../{name}"),
        ]);
        let runner = self.at(name);
        runner.git(&[
            "remote",
            "add",
            "origin",
            &format!("file://{}", self.beside("origin.git").display()),
        ]);
        runner
    }

    /// As actions/checkout does by default: one commit, on no branch.
    pub(crate) fn shallow_runner(&self, name: &str, reference: &str) -> Self {
        let runner = self.runner(name);
        runner.git(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--refmap=",
            "origin",
            reference,
        ]);
        runner.git(&["checkout", "--quiet", "FETCH_HEAD"]);
        runner
    }

    /// Merges the current branch into main as GitHub does, and publishes it as
    /// `refs/pull/1/merge`.
    pub(crate) fn open_pull_request(&self) -> String {
        let head = self.git(&["rev-parse", "HEAD"]);
        self.git(&["checkout", "--quiet", "--detach", "main"]);
        self.git(&["merge", "--quiet", "--no-ff", "--no-edit", &head]);
        self.git(&[
            "push",
            "--quiet",
            "origin",
            "main",
            "+HEAD:refs/pull/1/merge",
        ]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// The benchmark of each run since this was last asked.
    pub(crate) fn take_runs(&self) -> Vec<String> {
        let log = fs::read_to_string(self.beside("runs")).unwrap_or_default();
        fs::write(self.beside("runs"), "").unwrap();
        log.lines().map(String::from).collect()
    }
}
