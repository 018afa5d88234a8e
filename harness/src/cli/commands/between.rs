//! `report A..B`: what changed between two commits, from stored history.

use anyhow::{Result, bail, ensure};
use model::{CommitId, Pair, Report, text};

use crate::cli::ui;
use crate::error::Usage;
use crate::project::git::Repository;

/// The two ends of `A..B`. One that is left out is `HEAD`, as in git.
pub(super) struct Ends<'a>(Pair<&'a str>);

impl<'a> Ends<'a> {
    /// `None` for a single commit.
    pub(super) fn of(text: &'a str) -> Result<Option<Self>> {
        ensure!(
            !text.contains("..."),
            Usage(format!("`{text}` spans two lines of history; use two dots"))
        );
        let named = |end: &'a str| if end.is_empty() { "HEAD" } else { end };
        Ok(text
            .split_once("..")
            .map(|(old, new)| Self(Pair { old, new }.map(named))))
    }

    /// The first-parent line of the newer one, which must have the older one.
    pub(super) fn line(&self, repository: &Repository) -> Result<Vec<CommitId>> {
        let Pair { old, new } = self.0;
        let (first, last) = (repository.commit(old)?, repository.commit(new)?);
        let line = repository.line(&last)?;
        if first == last {
            bail!(Usage(format!("{old} and {new} are one commit")));
        } else if line.contains(&first) {
            return Ok(line);
        } else if repository.line(&first)?.contains(&last) {
            bail!(Usage(format!(
                "{old} is newer than {new}; write {new}..{old}"
            )));
        }
        bail!(Usage(format!(
            "{old} is not on the first-parent line of {new}, so no stored line joins them; \
             `cargo benchtrail compare {old} {new}` measures the two"
        )));
    }

    /// `report` is of their line.
    pub(super) fn show(
        &self,
        repository: &Repository,
        report: &Report,
        format: &str,
    ) -> Result<()> {
        let place = |name: &str| {
            let commit = repository.commit(name)?;
            let is_it = |hash: &str| hash == &*commit;
            let mut points = report.series.iter().flat_map(|series| &series.points);
            let place = report.commits.iter().position(|one| is_it(&one.commit));
            match place.filter(|_| points.any(|point| is_it(&point.commit))) {
                Some(place) => Ok(place),
                None => match report.failures.iter().find(|one| is_it(&one.commit)) {
                    Some(failure) => {
                        bail!("{name} has no result, since it failed: {}", failure.cause())
                    }
                    None if report.series.is_empty() => {
                        bail!(
                            "no selected benchmark has a stored result; `cargo benchtrail run {}^!` measures {name}",
                            text::short(&commit)
                        )
                    }
                    None if report.testbeds.iter().all(|one| one.imported) => {
                        bail!("{name} has no imported result; choose a commit that has one")
                    }
                    None => bail!(
                        "{name} has no stored result of a selected benchmark; \
                         `cargo benchtrail run {}^!` measures it",
                        text::short(&commit)
                    ),
                },
            }
        };
        let between = report.between(self.0.try_map(place)?);
        if !ui::document(&between, format)? {
            ui::between(&between)?;
        }
        Ok(())
    }
}
