//! `compare`: the gate.

use anyhow::Result;
use benchtrail_reports::{annotations, comparison_html};
use model::{Comparison, Outcome};

use super::comparing::{Request, check_writable};
use crate::cli::arguments::Compare;
use crate::cli::{github, ui};
use crate::error::{Exit, Stop};
use crate::judge::explain::Depth;
use crate::project::Project;

pub(super) fn compare(arguments: &Compare) -> Result<Exit> {
    let project = Project::find(&arguments.scope)?;
    let mut saved = arguments.save_json.iter().chain(&arguments.save_html);
    saved.try_for_each(|path| check_writable(path))?;
    let request = Request {
        sides: &arguments.sides,
        threshold: arguments.threshold,
        scope: &arguments.scope,
        measuring: &arguments.measuring,
        depth: Depth::Usual,
        is_quick: arguments.quick,
    };
    let (comparison, stop) = request.answer(&project)?;

    if stop == Some(Stop::OutOfBudget) && matches!(exit(&comparison, arguments.strict), Exit::Done)
    {
        ui::note("Every benchmark was timed, and what is still unsettled fails only with --strict");
    }
    if let Some(path) = &arguments.save_json {
        fs_err::write(path, serde_json::to_vec(&comparison)?)?;
    }
    if let Some(path) = &arguments.save_html {
        fs_err::write(path, comparison_html(&comparison)?)?;
    }
    if !ui::document(&comparison, &arguments.format)? {
        ui::comparison(&comparison)?;
    }
    if arguments.format == "github" {
        ui::verbatim(&annotations(&comparison))?;
        // The verdict never depends on showing it.
        github::write_step_files(&comparison)
            .unwrap_or_else(|error| ui::warning(&format!("{error:#}")));
    }
    Ok(if stop == Some(Stop::Interrupted) {
        Exit::Interrupted
    } else {
        exit(&comparison, arguments.strict)
    })
}

fn exit(comparison: &Comparison, strict: bool) -> Exit {
    match comparison.verdict {
        Outcome::Fail
            if comparison
                .benchmarks
                .iter()
                .any(|row| row.outcome == Outcome::Fail) =>
        {
            Exit::GateFailed
        }
        Outcome::Fail => Exit::NotMeasured,
        // Rows of equal builds are no sign that anything was measured.
        Outcome::Inconclusive
            if comparison.partial
                && comparison
                    .benchmarks
                    .iter()
                    .all(|row| row.head.is_none() && row.pairs == 0) =>
        {
            Exit::NotMeasured
        }
        Outcome::Inconclusive if strict || comparison.may_hide_regression => Exit::Inconclusive,
        Outcome::Inconclusive | Outcome::Pass => Exit::Done,
    }
}
