//! `import`: adds other databases and other tools' files to the history, all or nothing.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use model::record::Record;
use model::{CommitId, text};

use crate::cli::{arguments as cli, ui};
use crate::error::Usage;
use crate::history::import::{self, Values};
use crate::history::store::Store;
use crate::progress::{self, Activity};
use crate::project::Project;
use crate::warning::Warning;

pub(super) fn import(arguments: &cli::Import) -> Result<()> {
    let project = Project::at(&arguments.places)?;
    progress::doing(Activity::Importing);
    let unusable = |file: &Path| {
        Usage(format!(
            "cannot use {}, so nothing was imported",
            file.display()
        ))
    };
    let (mut databases, mut values, mut commits) = (Vec::new(), Values::default(), HashSet::new());
    for file in &arguments.files {
        let mut read = || {
            match Store::is_database(file) {
                true if arguments.label.is_some() => {
                    bail!("a database keeps its own labels; leave out --label")
                }
                true => databases.push(Store::open_another(file)?),
                false => {
                    let replaced =
                        Vec::from_iter(values.replace(values_of(file, arguments, &project)?));
                    if !replaced.is_empty() {
                        ui::warn_of_file(file, &Warning::ReplacedValues(replaced));
                    }
                }
            }
            Ok(())
        };
        read().context(unusable(file))?;
    }
    commits.extend(values.commits().map(CommitId::from));

    project.create_database_folder()?;
    let mut store = Store::open(&project.database())?;
    store.repair(store.damage()?)?.iter().for_each(ui::warn);
    values.keep_changed(&store)?;
    let known: HashSet<_> = store.keys()?.into_iter().collect();
    let added = store.add_from(|add| {
        let mut is_new = |record: &Record| {
            commits.insert(record.visit.commit.clone());
            !known.contains(&record.key)
        };
        for other in &databases {
            let damage = other.each_record(&mut is_new, |record| add(&record))?;
            damage.warning(&other.path).iter().for_each(ui::warn);
        }
        values
            .records()
            .try_for_each(|record| record.check().and_then(|()| add(&record)))
    });
    let added = added.context("nothing was imported")?;
    ui::print(&format!(
        "Added {}, from files about {}\n",
        text::count(added, "record"),
        text::count(commits.len(), "commit")
    ))?;

    let repository = &project.repository;
    let line: HashSet<_> = repository
        .commit("HEAD")
        .and_then(|head| repository.line(&head))
        .into_iter()
        .flatten()
        .collect();
    match commits
        .iter()
        .filter(|commit| !line.contains(*commit))
        .count()
    {
        0 => {}
        off => ui::warn(&Warning::ImportedOffLine {
            off,
            commits: commits.len(),
        }),
    }
    Ok(())
}

fn values_of(file: &Path, arguments: &cli::Import, project: &Project) -> Result<Values> {
    let table = import::read(file, arguments.commit.as_deref(), &arguments.hints)?;
    table
        .warnings
        .iter()
        .for_each(|warning| ui::warn_of_file(file, warning));
    table.values(
        arguments.label.as_deref().unwrap_or_default(),
        |name| match project.repository.commit(name) {
            Ok(hash) => Ok(hash.to_string()),
            // A pull request's commit, or one that was pushed away, may be fetched later.
            Err(_) if text::short(name) != name => Ok(name.to_owned()),
            Err(_) => bail!(
                "git knows no commit `{name}`; write its whole hash, or see the file alone \
                 with `report --from`"
            ),
        },
    )
}
