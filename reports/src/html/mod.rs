//! The report as static pages. They need no network, and the script only adds to them.

mod benchmark;
mod between;
mod changes;
mod chart;
mod commit;
mod commit_view;
mod comparison;
mod culprits;
mod failure_view;
mod failures;
mod flame;
mod folder;
mod ids;
mod overview;
mod plots;
mod related;
mod site;

use std::io;
use std::path::{Path, PathBuf};

use minijinja::Environment;
use minijinja::value::Serde;
use model::{Comparison, Report};
use rayon::prelude::*;
use serde::Serialize;

use self::folder::Folder;
use self::site::Site;
use crate::formats::csv::write_points;

/// All are named `.html`, because minijinja escapes by file name.
const TEMPLATES: [(&str, &str); 11] = [
    ("between.html", include_str!("../../templates/between.html")),
    ("why.html", include_str!("../../templates/why.html")),
    ("page.html", include_str!("../../templates/page.html")),
    ("parts.html", include_str!("../../templates/parts.html")),
    ("charts.html", include_str!("../../templates/charts.html")),
    ("changes.html", include_str!("../../templates/changes.html")),
    (
        "overview.html",
        include_str!("../../templates/overview.html"),
    ),
    (
        "benchmark.html",
        include_str!("../../templates/benchmark.html"),
    ),
    ("commit.html", include_str!("../../templates/commit.html")),
    ("commits.html", include_str!("../../templates/commits.html")),
    (
        "comparison.html",
        include_str!("../../templates/comparison.html"),
    ),
];

const STYLE: &str = concat!(
    include_str!("../../assets/page.css"),
    include_str!("../../assets/chart.css"),
    include_str!("../../assets/why.css")
);

/// Not modules, which a browser won't load from `file://`.
const SCRIPT: &str = concat!(
    include_str!("../../assets/address.js"),
    include_str!("../../assets/amounts.js"),
    include_str!("../../assets/drawing.js"),
    include_str!("../../assets/chart.js"),
    include_str!("../../assets/download.js"),
    include_str!("../../assets/table.js"),
    include_str!("../../assets/between.js"),
    include_str!("../../assets/flame.js"),
);

/// Writes the pages into `folder`, and returns the path of the overview.
pub fn write_html(report: &Report, folder: &Path) -> io::Result<PathBuf> {
    let (templates, site) = (Templates::new()?, Site::new(report));
    let out = Folder::open(folder)?;
    out.write("style.css", STYLE)?;
    out.write("report.js", SCRIPT)?;
    out.write("commits.js", chart::commits_script(&site)?)?;

    let events = commit::events(&site);
    report
        .commits
        .par_iter()
        .filter_map(|commit| site.place(&commit.commit))
        .try_for_each(|place| {
            let page = commit::page(&site, place.index, &events[place.index]);
            out.write(&place.file, templates.render("commit.html", &page)?)
        })?;
    out.write(
        "commits.html",
        templates.render("commits.html", &commit::list(&site, &events))?,
    )?;
    let groups = related::groups(&site, &out)?;
    site.benchmarks.par_iter().try_for_each(|benchmark| {
        let charts = benchmark::charts(&site, benchmark)?;
        let page = benchmark::page(&site, benchmark, &charts, &groups)?;
        let (all, mut csv) = (benchmark.series.iter(), Vec::new());
        write_points(
            all.map(|&one| {
                (
                    one,
                    &one.points[one.points.len().saturating_sub(site.listed())..],
                )
            }),
            Some(&|commit| Some(site.place(commit)?.commit)),
            &mut csv,
        )?;
        out.write(&format!("{}.csv", benchmark.stem), csv)?;
        out.write(
            &format!("{}.js", benchmark.stem),
            chart::script(&charts.all)?,
        )?;
        out.write(&benchmark.file, templates.render("benchmark.html", &page)?)
    })?;
    let between = between::page(&site, &out)?;
    out.write("between.html", templates.render("between.html", &between)?)?;
    let suite = overview::suite_chart(&site)?;
    out.write("suite.js", chart::script(suite.as_slice())?)?;
    let overview = overview::page(&site, suite.as_ref(), &groups)?;
    out.write("index.html", templates.render("overview.html", &overview)?)?;
    out.remove_stale()?;
    Ok(folder.join("index.html"))
}

/// One file that needs no other.
pub fn comparison_html(comparison: &Comparison) -> io::Result<String> {
    Templates::new()?.render("comparison.html", &comparison::page(comparison, STYLE)?)
}

struct Templates(Environment<'static>);

impl Templates {
    fn new() -> io::Result<Self> {
        let mut templates = Environment::new();
        for (name, source) in TEMPLATES {
            templates
                .add_template(name, source)
                .map_err(io::Error::other)?;
        }
        Ok(Self(templates))
    }

    fn render(&self, name: &str, page: &impl Serialize) -> io::Result<String> {
        let page = self
            .0
            .get_template(name)
            .and_then(|template| template.render(Serde(page)));
        // minijinja also escapes slashes, which HTML doesn't need, and every id has two.
        Ok(model::text::printable_lines(&page.map_err(io::Error::other)?).replace("&#x2f;", "/"))
    }
}
