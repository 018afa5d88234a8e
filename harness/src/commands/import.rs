//! `import`: adds other databases and other tools' files to the history, all or nothing.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use benchtrail_reports::text;

use crate::error::Usage;
use crate::project::Project;
use crate::record::Record;
use crate::store::Store;
use crate::{cli, import, ui};

pub(super) fn import(arguments: &cli::Import) -> Result<()> {
    let project = Project::at(&arguments.places)?;
    let mut records = Vec::new();
    for file in &arguments.files {
        let context = Usage(format!("cannot use {}, so nothing was imported", file.display()));
        records.extend(read(file, arguments, &project).context(context)?);
    }
    project.create_database_folder()?;
    let added = Store::open(&project.database())?.add(&records)?;
    ui::print(&format!("Added {}; {} there already\n", text::count(added, "record"), records.len() - added))?;

    let repository = &project.repository;
    let line: HashSet<_> =
        repository.commit("HEAD").and_then(|head| repository.line(&head)).into_iter().flatten().collect();
    let commits: HashSet<_> = records.iter().map(|record| &record.visit.commit).collect();
    match commits.iter().filter(|commit| !line.contains(**commit)).count() {
        0 => {}
        off => ui::warning(&format!(
            "{off} of {} are not among HEAD's first parents, so they are kept and not shown; `report --from FILE` shows a whole file",
            text::count(commits.len(), "commit")
        )),
    }
    Ok(())
}

fn read(file: &Path, arguments: &cli::Import, project: &Project) -> Result<Vec<Record>> {
    if Store::is_database(file) {
        return Store::records_of(file);
    }
    let table = import::read(file, &arguments.commit)?;
    table.warnings.iter().for_each(|warning| ui::warning(&format!("{}: {warning}", file.display())));
    table.records(arguments.label.as_deref().unwrap_or_default(), |name| match project.repository.commit(name) {
        Ok(hash) => Ok(hash),
        // A pull request's commit, or one that was pushed away, may be fetched later.
        Err(_) if text::short(name) != name => Ok(name.to_owned()),
        Err(_) => bail!("git knows no commit `{name}`; write its whole hash, or see the file alone with `report --from`"),
    })
}
