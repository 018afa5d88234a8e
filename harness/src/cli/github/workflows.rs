//! The workflows that `init` writes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::source::{OWN_STEP, Source, quoted};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Workflow {
    Gate,
    Comment,
    History,
    Pages,
    Backfill,
}

impl Workflow {
    /// The templates are links to this repository's own workflows, so what users get is what
    /// is linted and used here.
    fn name_and_template(self) -> (&'static str, &'static str) {
        macro_rules! template {
            ($name:literal) => {
                ($name, include_str!(concat!("../../../templates/", $name)))
            };
        }
        match self {
            Self::Gate => template!("benchtrail-gate.yml"),
            Self::Comment => template!("benchtrail-comment.yml"),
            Self::History => template!("benchtrail-history.yml"),
            Self::Pages => template!("benchtrail-pages.yml"),
            Self::Backfill => template!("benchtrail-backfill.yml"),
        }
    }

    /// From the top of the repository.
    pub(crate) fn path(self) -> PathBuf {
        Path::new(".github/workflows").join(self.name_and_template().0)
    }

    /// `root` is the workspace's folder, from the top of the repository.
    pub(crate) fn text(self, source: &Source, branch: &str, root: &Path) -> Result<String> {
        let template = self.name_and_template().1.replace("\r\n", "\n");
        ensure!(
            template.contains(OWN_STEP),
            "this benchtrail was built from a checkout without symbolic links, so it \
             lacks its templates; set git's core.symlinks"
        );
        let branches = format!("branches: [{}]", quoted(branch));
        Ok(template
            .replace("branches: [\"main\"]", &branches)
            .replace("working-directory: \".\"", &working_directory(root))
            .replace(OWN_STEP, &source.steps()))
    }
}

/// The action's input for the workspace in this folder.
pub(crate) fn working_directory(root: &Path) -> String {
    let folder = if root == "" { Path::new(".") } else { root };
    format!("working-directory: {}", quoted(&folder.to_string_lossy()))
}

/// Whether a workflow's text deploys a Pages site in one of the usual ways.
pub(crate) fn deploys_pages(workflow: &str) -> bool {
    let signs = ["actions/deploy-pages", "gh-pages", "github-pages-deploy"];
    let mut lines = workflow
        .lines()
        .filter(|line| !line.trim().starts_with('#'));
    lines.any(|line| signs.iter().any(|sign| line.contains(sign)))
}
