//! The arguments of the commands that serve GitHub.

use std::path::PathBuf;

use clap::Args;

use super::Places;

#[derive(Args)]
pub(crate) struct Init {
    /// Also post the gate's result as a comment, for forks too
    #[arg(long)]
    pub comment: bool,
    /// Also measure each push to the default branch, and keep the results on a data branch
    #[arg(long)]
    pub history: bool,
    /// Also publish history's report on GitHub Pages. It implies --history
    #[arg(long)]
    pub pages: bool,
    /// Also write a workflow that measures old history on eight runners
    #[arg(long)]
    pub backfill: bool,
    /// Also write a benchtrail.toml with commented examples
    #[arg(long)]
    pub config: bool,
    /// The git URL that the workflows get benchtrail from, with an optional #TAG, #BRANCH or
    /// #COMMIT. It is pinned to a commit, and also set in the workflows that exist [default:
    /// theirs, or else this release]
    #[arg(long, value_name = "URL")]
    pub source: Option<String>,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub(crate) struct Comment {
    /// The JSON of `compare`. If it is missing, an earlier comment is marked as out of
    /// date
    pub file: PathBuf,
}

#[derive(Args)]
pub(crate) struct Publish {
    /// The artifact that actions/upload-pages-artifact made of the report
    #[arg(long, value_name = "ID")]
    pub artifact: u64,
    /// A pushed commit that names this version of the site. Pages deploys each commit once
    #[arg(long)]
    pub commit: String,
    /// Deploy over a site that is not a report of benchtrail
    #[arg(long)]
    pub replace: bool,
    /// Deploy although the repository is private and its site is public
    #[arg(long)]
    pub allow_public: bool,
}
