//! How the action gets benchtrail, with a release on a local server.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::action::step;
use crate::github::GitHub;
use crate::outcome::Outcome;
use crate::repository::Repository;

const TARGET: &str = "x86_64-unknown-linux-musl";

/// `maker/tool`, which has a release and one commit after it.
struct Forge {
    github: GitHub,
    tool: Repository,
    release: PathBuf,
    commits: [String; 2],
}

impl Forge {
    fn new() -> Self {
        let (github, tool) = (GitHub::start(), Repository::new());
        let released = tool.commit("Release");
        tool.git(&["tag", "--message=Release", "v1.2.3"]);
        let commits = [released, tool.commit("Go on")];
        tool.git(&["clone", "--quiet", "--bare", ".", "../files/maker/tool"]);
        tool.at("files/maker/tool").git(&["update-server-info"]);
        github.state.lock().unwrap().files = tool.beside("files");

        let folder = tool.at("files/maker/tool/releases/download/v1.2.3");
        folder.write("cargo-benchtrail", "#!/bin/sh\necho stand-in 1.2.3\n");
        let executable = folder.folder.join("cargo-benchtrail");
        fs::set_permissions(executable, fs::Permissions::from_mode(0o755)).unwrap();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.ci/release");
        let pack = format!("\"$0\" pack {TARGET} cargo-benchtrail && sha256sum *.tgz > SHA256SUMS");
        Outcome::of(folder.program("sh").args(["-c", &pack]).arg(script)).expect(0);
        Self {
            github,
            tool,
            release: folder.folder,
            commits,
        }
    }

    /// With the step's outputs.
    fn locate(&self, variables: &[(&str, &str)]) -> (Outcome, String) {
        fs::write(self.tool.beside("GITHUB_OUTPUT"), "").unwrap();
        _ = fs::remove_dir_all(self.tool.beside("temp"));
        let mut locate = step(&self.tool, "locate");
        locate
            .envs(["SOURCE", "ACTION_REPOSITORY", "ACTION_REF"].map(|name| (name, "")))
            .env(
                "GITHUB_WORKSPACE",
                Path::new(env!("CARGO_MANIFEST_DIR")).join(".."),
            )
            .env("GITHUB_SERVER_URL", &self.github.url)
            .env("NO_PROXY", "127.0.0.1");
        let outcome = Outcome::of(locate.envs(variables.iter().copied()));
        let outputs = fs::read_to_string(self.tool.beside("GITHUB_OUTPUT")).unwrap();
        let is_installed = self
            .tool
            .beside("temp/benchtrail-tool/bin/cargo-benchtrail")
            .exists();
        assert_eq!(is_installed, outputs == "downloaded=true\n", "{outcome:?}");
        (outcome, outputs)
    }

    fn used_at(&self, reference: &str) -> (Outcome, String) {
        self.locate(&[
            ("ACTION_REPOSITORY", "maker/tool"),
            ("ACTION_REF", reference),
        ])
    }
}

#[test]
fn a_release_is_downloaded_by_any_name_and_other_code_is_compiled() {
    let forge = Forge::new();
    let address = format!("{}/maker/tool", forge.github.url);
    let [released, newest] = &forge.commits;
    let from = |source: &str| forge.locate(&[("SOURCE", &format!("{address}{source}"))]);
    for (outcome, _) in [
        forge.used_at("v1.2.3"),
        forge.used_at(released),
        from(&format!("#{released:.8}")),
    ] {
        outcome.expect(0).says("Installed stand-in 1.2.3");
    }
    from("").0.expect(2).says("add #COMMIT");
    let served = forge.tool.at("files/maker/tool");
    served.git(&["update-ref", &format!("refs/heads/{newest}"), released]);
    served.git(&["update-server-info"]);
    let (outcome, outputs) = from(&format!("#{newest}"));
    outcome.expect(0).says("so it is compiled");
    assert!(outputs.starts_with(&format!("source={address}#{newest}\nkey=")));
    for (outcome, outputs) in [forge.used_at("main"), forge.locate(&[])] {
        outcome.expect(0);
        assert!(outputs.starts_with("source=\nkey="), "{outputs}");
    }
}

#[test]
fn a_damaged_download_fails_the_job_and_a_missing_one_is_compiled() {
    let forge = Forge::new();
    let archive = forge.release.join(format!("cargo-benchtrail-{TARGET}.tgz"));
    fs::write(&archive, "another").unwrap();
    forge.used_at("v1.2.3").0.expect(2).says("The checksum of");
    fs::remove_file(archive).unwrap();
    forge
        .used_at("v1.2.3")
        .0
        .expect(0)
        .says("so it is compiled");
}
