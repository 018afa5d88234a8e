//! Runs the program in a folder of its own.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use encoder::{Options, Rung};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_encoder");

pub(crate) fn options(ladder: &[Rung]) -> Options {
    let mut options = Options::new(PROGRAM);
    options.ladder = ladder.into();
    options
}

pub(crate) fn command(name: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg(name);
    command
}

pub(crate) fn encode() -> Command {
    command("encode")
}

pub(crate) fn json(command: &mut Command) -> Value {
    serde_json::from_slice(&command.arg("--json").assert().success().get_output().stdout).unwrap()
}

#[track_caller]
pub(crate) fn assert_fails_with(command: &mut Command, cause: &str) {
    let failure = command.assert().code(1);
    let message = String::from_utf8_lossy(&failure.get_output().stderr);
    assert!(message.contains(cause), "{message}");
}

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// The summary, and the rows that were saved.
    pub(crate) fn embed(&self, command: &mut Command) -> (Value, Vec<Vec<f32>>) {
        let summary = json(command.current_dir(&self.0).args(["--out", "out.npy"]));
        let array = npyz::NpyFile::new(fs::File::open(self.path("out.npy")).unwrap()).unwrap();
        fs::remove_file(self.path("out.npy")).unwrap();
        let &[_, width] = array.shape() else {
            panic!("the array is no matrix")
        };
        (
            summary,
            array
                .into_vec()
                .unwrap()
                .chunks(width as usize)
                .map(Vec::from)
                .collect(),
        )
    }

    /// The command fails with this cause, and leaves no file.
    #[track_caller]
    pub(crate) fn assert_refuses(&self, command: &mut Command, cause: &str) {
        let files = || fs::read_dir(&self.0).unwrap().count();
        let before = files();
        assert_fails_with(
            command.current_dir(&self.0).args(["--out", "out.npy"]),
            cause,
        );
        assert_eq!(files(), before);
    }
}
