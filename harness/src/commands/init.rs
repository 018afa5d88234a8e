//! `init`: writes a config, the action and its workflows.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use crate::error::Usage;
use crate::project::Project;
use crate::{cli, config, ui};

const CONFIG: &str = include_str!("../../templates/benchtrail.toml");

/// The templates are links to this repository's own files, so what users get is what is
/// linted and used here.
const GITHUB: [(&str, &str); 5] = [
    (
        "actions/benchtrail/action.yml",
        include_str!("../../templates/action.yml"),
    ),
    (
        "workflows/benchtrail-gate.yml",
        include_str!("../../templates/benchtrail-gate.yml"),
    ),
    (
        "workflows/benchtrail-comment.yml",
        include_str!("../../templates/benchtrail-comment.yml"),
    ),
    (
        "workflows/benchtrail-history.yml",
        include_str!("../../templates/benchtrail-history.yml"),
    ),
    (
        "workflows/benchtrail-backfill.yml",
        include_str!("../../templates/benchtrail-backfill.yml"),
    ),
];

pub(super) fn init(arguments: &cli::Init) -> Result<()> {
    let project = Project::at(&arguments.places)?;
    ensure!(
        GITHUB.iter().all(|(_, text)| text.contains('\n')),
        "this benchtrail was built from a checkout without symbolic links, so it \
         lacks its templates; set git's core.symlinks"
    );
    let top = &project.repository.folder;
    let branch = project
        .repository
        .default_branch()
        .unwrap_or("main".to_owned());
    let root = project.relative_root()?;
    // A JSON string is a YAML string too.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let adapt = |text: &str| {
        let text = text.replace(
            "branches: [\"main\"]",
            &format!("branches: [{}]", quoted(&branch)),
        );
        let text = text.replace(
            "\"\" # source",
            &quoted(arguments.source.as_deref().unwrap_or_default()),
        );
        let folder = if root == "" {
            ".".into()
        } else {
            root.to_string_lossy()
        };
        text.replace(
            "working-directory: \".\"",
            &format!("working-directory: {}", quoted(&folder)),
        )
    };

    let github = GITHUB.map(|(path, text)| (top.join(".github").join(path), adapt(text)));
    for (path, text) in [(project.root.join(config::FILE_NAME), CONFIG.to_owned())]
        .into_iter()
        .chain(github)
    {
        let file =
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::File::create_new(&path));
        let verb = match file.and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() =>
            {
                "Kept "
            }
            result => result
                .map(|()| "Wrote")
                .context(Usage("cannot set the repository up".into()))?,
        };
        ui::print(&format!("{verb} {}\n", path.strip_prefix(top)?.display()))?;
    }
    if arguments.source.is_none() {
        ui::warn(&crate::warning::Warning::NoSourceUrl);
    }
    ui::print(
        "\nCommit these. For the report, set Pages' source to GitHub Actions in \
         the repository's settings.\n",
    )
}
