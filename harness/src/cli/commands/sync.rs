//! `sync`: exchanges history with the remote's data branch.

use anyhow::Result;
use model::text;

use crate::cli::{arguments as cli, ui};
use crate::history::store::Store;
use crate::history::sync::{BRANCH, Exchange};
use crate::progress::{self, Activity};
use crate::project::Project;
use crate::project::git::DataBranch;

pub(super) fn sync(arguments: &cli::Sync) -> Result<()> {
    let project = Project::at(&arguments.places)?;
    let branch = DataBranch::new(
        &project.repository,
        &project.environment,
        &arguments.remote,
        BRANCH,
    )?;
    project.create_database_folder()?;
    let mut store = Store::open(&project.database())?;
    let _turn = store.lock(|| super::say_waiting("database"))?;
    progress::doing(Activity::Syncing);
    store.repair(store.damage()?)?.iter().for_each(ui::warn);
    let mut exchange = Exchange::new(branch, store)?;
    let result = exchange.run(!arguments.no_push);
    exchange.warnings.iter().for_each(ui::warn);
    let (taken, place) = (
        text::count(exchange.taken, "record"),
        format!("{}/{BRANCH}", arguments.remote),
    );
    ui::print(&format!(
        "Took {taken} from {place}, and gave {}\n",
        exchange.given
    ))?;
    // Also after a failure, which leaves more of them unsent.
    if let Some(path) = &arguments.save_unsent {
        let saved = text::count(exchange.save_unsent(path)?, "unsent record");
        ui::print(&format!("Saved {saved} in {}\n", path.display()))?;
    }
    result
}
