//! `report`: renders stored history.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use benchtrail_reports::{Report, text};

use crate::cli::{self, Pages, ReportFormat};
use crate::error::Usage;
use crate::history::History;
use crate::project::Project;
use crate::record::Testbed;
use crate::store::Store;
use crate::{analysis, ui};

pub(crate) fn report(arguments: &cli::Report) -> Result<()> {
    let scope = &arguments.scope;
    let project = Project::find(scope)?;
    let range = project.repository.range(&arguments.commit)?;
    let database = project.database();
    if !database.exists() {
        let message =
            format!("there is no history at {}; `cargo benchtrail run` measures it", database.display());
        return Err(if scope.places.db.is_some() { Usage(message).into() } else { anyhow::anyhow!(message) });
    }
    let histories = Store::open(&database)?.histories()?;
    let line: Vec<_> = range.commits.into_iter().rev().collect();
    let report = analyse(&project, &histories, &line)?;
    match arguments.format {
        ReportFormat::Html => ui::report_path(&write_pages(&project, &arguments.pages, &report)?, false)?,
        ReportFormat::Json => ui::json(&report)?,
        ReportFormat::Csv => ui::csv(&report)?,
    }
    if report.series.is_empty() && report.commits_off_line > 0 {
        bail!(
            "no selected benchmark has a result on the first-parent line of {}; {} off it, and `report COMMIT` shows another line",
            arguments.commit,
            text::count(report.commits_off_line, "stored commit")
        );
    }
    ensure!(!report.series.is_empty(), "no selected benchmark has a stored result");
    Ok(())
}

pub(super) fn analyse(
    project: &Project,
    histories: &BTreeMap<Testbed, History>,
    line: &[String],
) -> Result<Report> {
    analysis::report(project.name(), histories, line, &project.selection, |commit| {
        project.repository.describe(commit)
    })
}

pub(super) fn write_pages(project: &Project, pages: &Pages, report: &Report) -> Result<PathBuf> {
    benchtrail_reports::write_html(report, &project.report_folder(pages.out.as_deref())?)
        .context(Usage("cannot write the report".into()))
}
