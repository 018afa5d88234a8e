//! The report as static pages that need no network and no script.

mod chart;
mod folder;
mod pages;
mod related;

use std::io;
use std::path::{Path, PathBuf};

use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;

use self::folder::Folder;
use self::pages::Site;
use crate::Report;

/// All are named `.html`, because minijinja escapes by file name.
const TEMPLATES: [(&str, &str); 4] = [
    ("page.html", include_str!("../../templates/page.html")),
    ("parts.html", include_str!("../../templates/parts.html")),
    ("overview.html", include_str!("../../templates/overview.html")),
    ("benchmark.html", include_str!("../../templates/benchmark.html")),
];

/// Writes the pages into `folder`, and returns the path of the overview.
pub fn write_html(report: &Report, folder: &Path) -> io::Result<PathBuf> {
    let mut templates = Environment::new();
    for (name, source) in TEMPLATES {
        templates.add_template(name, source).map_err(io::Error::other)?;
    }
    let site = Site::new(report);
    let mut out = Folder::open(folder)?;
    out.write("style.css", include_str!("../../templates/style.css"))?;
    for benchmark in &site.benchmarks {
        out.write(&benchmark.file, &render(&templates, "benchmark.html", &site.benchmark_page(benchmark)?)?)?;
    }
    out.write("index.html", &render(&templates, "overview.html", &site.overview()?)?)?;
    out.remove_stale()?;
    Ok(folder.join("index.html"))
}

fn render(templates: &Environment, name: &str, page: &impl Serialize) -> io::Result<String> {
    templates.get_template(name).and_then(|template| template.render(Serde(page))).map_err(io::Error::other)
}
