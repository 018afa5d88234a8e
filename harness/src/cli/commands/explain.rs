//! `explain`: culprits and flame graphs for two commits, whatever the verdict.

use anyhow::Result;
use benchtrail_reports::comparison_html;

use super::comparing::{Request, check_writable};
use crate::cli::arguments::Explain;
use crate::cli::ui;
use crate::error::{Exit, Stop};
use crate::judge::explain::Depth;
use crate::project::{Project, report_folder};

pub(super) fn explain(arguments: &Explain) -> Result<Exit> {
    let project = Project::find(&arguments.scope)?;
    let page = match &arguments.save_html {
        Some(path) => path.clone(),
        None => report_folder(&project.root, None)?.with_file_name("explanation.html"),
    };
    check_writable(&page)?;
    let request = Request {
        sides: &arguments.sides,
        threshold: None,
        scope: &arguments.scope,
        measuring: &arguments.measuring,
        is_quick: false,
        depth: if arguments.disassemble {
            Depth::WithDisassembly
        } else {
            Depth::Full
        },
    };
    let (comparison, stop) = request.answer(&project)?;
    fs_err::write(&page, comparison_html(&comparison)?)?;
    if !ui::document(&comparison, &arguments.format)? {
        ui::comparison(&comparison)?;
    }
    if comparison
        .benchmarks
        .iter()
        .any(|row| row.profile.is_some())
    {
        ui::note(&format!("Flame graphs: {}", page.display()));
    }
    Ok(match stop {
        Some(Stop::Interrupted) => Exit::Interrupted,
        _ if comparison.failures.is_empty() && comparison.has_result() => Exit::Done,
        _ => Exit::NotMeasured,
    })
}
