//! `report`: renders stored history, or another tool's file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use model::record::Testbed;
use model::{Report, text};
use statistics::Smallest;

use super::between::Ends;
use crate::cli::{arguments as cli, ui};
use crate::error::Usage;
use crate::history::import::hints::Hints;
use crate::history::store::Store;
use crate::history::{self, import};
use crate::judge::explain;
use crate::progress::{self, Activity};
use crate::project::git::Repository;
use crate::project::options::Pages;
use crate::project::options::Scope;
use crate::project::selection::Selection;
use crate::project::{self, Project};

pub(super) fn report(arguments: &cli::Report) -> Result<()> {
    let ends = Ends::of(&arguments.commit)?;
    let (default, others) = match ends {
        Some(_) => ("table", ["json", "markdown"]),
        None => ("html", ["json", "csv"]),
    };
    let format = arguments.format.as_deref().unwrap_or(default);
    ensure!(
        format == default || others.contains(&format),
        Usage(format!(
            "--format {format} is {} a range such as v1.0..v1.1; this takes {default}, {}",
            if ends.is_some() {
                "not for"
            } else {
                "only for"
            },
            others.join(" or ")
        ))
    );
    ensure!(
        ends.is_none() || !arguments.pages.open && arguments.pages.out.is_none(),
        Usage("a range writes no pages; in the report, Compare takes any two commits".into())
    );
    let Hints {
        columns,
        better,
        unit,
    } = &arguments.hints;
    ensure!(
        arguments.from.is_some() || columns.is_empty() && better.is_none() && unit.is_none(),
        Usage("--column, --better and --unit are for the file of --from".into())
    );
    match &arguments.from {
        Some(file) => of_file(file, arguments, format),
        None => of_database(arguments, ends, format),
    }
}

fn of_database(arguments: &cli::Report, ends: Option<Ends>, format: &str) -> Result<()> {
    let scope = &arguments.scope;
    let project = Project::find(scope)?;
    let repository = &project.repository;
    let mut line = match &ends {
        Some(ends) => ends.line(repository)?,
        None => repository.line(&repository.commit(&arguments.commit)?)?,
    };
    let database = project.database();
    if !database.exists() {
        let message = format!(
            "there is no history at {}; `cargo benchtrail run` measures it",
            database.display()
        );
        return Err(if scope.places.db.is_some() {
            Usage(message).into()
        } else {
            anyhow::anyhow!(message)
        });
    }
    let smallest = project
        .config
        .smallest_change(arguments.pages.smallest_change);
    let (mut histories, damage) = history::load(&Store::open(&database)?, &project.config.aliases)?;
    damage.warning(&database).iter().for_each(ui::warn);
    let chosen = testbeds(histories.keys().map(Testbed::name), arguments)?;
    histories.retain(|testbed, _| chosen.contains(&testbed.name()));
    // Among another tool's values, only later ones tell a step from a bad run.
    if ends.is_some() && histories.keys().any(Testbed::is_imported) {
        let longer = repository.line(&repository.commit("HEAD")?)?;
        if longer.starts_with(&line) {
            line = longer;
        }
    }
    let report = explain::report(&project, &histories, &line, smallest)?;
    if let Some(ends) = ends {
        return ends.show(repository, &report, format);
    }
    show(&report, &project.root, arguments, format)?;
    if report.series.is_empty() && report.commits_off_line > 0 {
        bail!(
            "no selected benchmark has a result on the first-parent line of {}; {} \
             off it, and `report COMMIT` shows another line",
            arguments.commit,
            text::count(report.commits_off_line, "stored commit")
        );
    }
    ensure!(
        !report.series.is_empty(),
        "no selected benchmark has a stored result"
    );
    Ok(())
}

/// Those of the names that `--testbed` selects.
fn testbeds(all: impl Iterator<Item = String>, arguments: &cli::Report) -> Result<Vec<String>> {
    let all: Vec<_> = all.collect();
    let Some(wanted) = &arguments.testbed else {
        return Ok(all);
    };
    let is_exact = all.contains(wanted);
    let fits = |name: &&String| *name == wanted || !is_exact && name.contains(wanted);
    let chosen: Vec<_> = all.iter().filter(fits).cloned().collect();
    ensure!(
        !chosen.is_empty(),
        Usage(format!(
            "no testbed's name has `{wanted}`; there are: {}",
            all.join(", ")
        ))
    );
    Ok(chosen)
}

fn of_file(file: &Path, arguments: &cli::Report, format: &str) -> Result<()> {
    let Scope {
        filter,
        packages,
        benches,
        ..
    } = &arguments.scope;
    let selection = Selection {
        packages: packages.clone(),
        benches: benches.clone(),
        filter: filter.clone(),
        ..Selection::default()
    };
    ensure!(
        !Store::is_database(file),
        Usage(format!(
            "{} is a database; give it to --db, or import it",
            file.display()
        ))
    );
    progress::doing(Activity::Importing);
    let unusable = || Usage(format!("cannot use {}", file.display()));
    let mut table = import::read(file, None, &arguments.hints).with_context(unusable)?;
    let order = table.order(place_in_git()).with_context(unusable)?;
    table.warnings.iter().for_each(ui::warn);
    let smallest = arguments.pages.smallest_change;
    let smallest = smallest.map_or(Smallest::in_file(), |percent| Smallest::exactly(percent.0));
    let mut report = table.report(&order, &selection, smallest);
    let chosen = testbeds(
        report.testbeds.iter().map(|one| one.name.clone()),
        arguments,
    )?;
    if chosen.len() < report.testbeds.len() {
        report.testbeds.retain(|one| chosen.contains(&one.name));
        report.series.retain(|one| chosen.contains(&one.testbed));
        report.failures.retain(|one| chosen.contains(&one.testbed));
        let points = report.series.iter().flat_map(|series| &series.points);
        let mut measured: HashSet<_> = points.map(|point| &*point.commit).collect();
        measured.extend(report.failures.iter().map(|one| &*one.commit));
        report.commits.retain(|one| measured.contains(&*one.commit));
    }
    ensure!(
        !report.series.is_empty(),
        "{} has no selected benchmark",
        file.display()
    );
    report.causes = explain::causes(&report);
    show(&report, &std::env::current_dir()?, arguments, format)
}

/// Finds a commit among HEAD's first parents, if the current folder is in a clone.
fn place_in_git() -> impl Fn(&str) -> Option<usize> {
    let repository = Repository::discover(Path::new(".")).ok();
    let line = repository
        .iter()
        .flat_map(|one| one.line(&one.commit("HEAD")?))
        .flatten();
    let places: HashMap<_, _> = line.zip(0..).collect();
    move |name| {
        // A build's number could be the start of some hash by chance.
        let is_chance = name.len() < 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = repository
            .as_ref()
            .filter(|_| !is_chance)?
            .commit(name)
            .ok()?;
        places.get(&commit).copied()
    }
}

fn show(report: &Report, root: &Path, arguments: &cli::Report, format: &str) -> Result<()> {
    if ui::document(report, format)? {
        return Ok(());
    }
    let path = write_pages(root, &arguments.pages, report)?;
    if !report.series.is_empty() {
        ui::open_regressions(report)?;
    }
    if arguments.pages.open {
        ui::open(&path);
    }
    ui::report_path(&path, false)
}

pub(super) fn write_pages(root: &Path, pages: &Pages, report: &Report) -> Result<PathBuf> {
    progress::doing(Activity::WritingReport);
    let write = || {
        anyhow::Ok(benchtrail_reports::write_html(
            report,
            &project::report_folder(root, pages.out.as_deref())?,
        )?)
    };
    write().context(Usage("cannot write the report".into()))
}
