//! `report`: renders stored history, or another tool's file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use benchtrail_reports::{Report, text};

use crate::cli::{self, Pages};
use crate::error::Usage;
use crate::progress::{self, Activity};
use crate::project::{self, Project};
use crate::selection::Selection;
use crate::store::Store;
use crate::{explain, history, import, ui};

/// Half of a walk's. A step here must last four commits, which a change of code layout
/// seldom does.
const SMALLEST_IN_FILE: f64 = 0.015;

pub(super) fn report(arguments: &cli::Report) -> Result<()> {
    arguments
        .from
        .as_ref()
        .map_or_else(|| of_database(arguments), |file| of_file(file, arguments))
}

fn of_database(arguments: &cli::Report) -> Result<()> {
    let scope = &arguments.scope;
    let project = Project::find(scope)?;
    let line = project
        .repository
        .line(&project.repository.commit(&arguments.commit)?)?;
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
    let report = explain::report(
        &project,
        &history::load(&Store::open(&database)?, &project.config.aliases)?,
        &line,
        smallest,
    )?;
    show(&report, &project.root, arguments)?;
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

fn of_file(file: &Path, arguments: &cli::Report) -> Result<()> {
    let cli::Scope {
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
    let table =
        import::read(file, "HEAD").context(Usage(format!("cannot use {}", file.display())))?;
    table.warnings.iter().for_each(ui::warn);
    let mut report = table.report(
        &selection,
        arguments
            .pages
            .smallest_change
            .map_or(SMALLEST_IN_FILE, |percent| percent.0),
    );
    ensure!(
        !report.series.is_empty(),
        "{} has no selected benchmark",
        file.display()
    );
    report.causes = explain::causes(&report);
    show(&report, &std::env::current_dir()?, arguments)
}

fn show(report: &Report, root: &Path, arguments: &cli::Report) -> Result<()> {
    if ui::document(report, &arguments.format)? {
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
