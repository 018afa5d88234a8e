//! Guesses at culprits where there is no profile.

use std::path::Path;

use machine_code::plain_name;
use model::{Age, Culprit, CulpritKind, Evidence};

use super::culprit;
use super::edits::Edit;
use super::owners::{own_name, without_closures};
use super::tally::Tally;

pub(super) fn is_read(edit: &Edit, reaches: &[String]) -> bool {
    let is_its = |file: &Path| {
        reaches
            .iter()
            .any(|one| one.ends_with(&*file.to_string_lossy()))
    };
    edit.files().any(is_its)
}

/// The edits that are among these changed functions, data and files, or
/// else the only one.
pub(super) fn by_name(edits: &[Edit], changed: &[String]) -> Vec<Culprit> {
    const MOST: usize = 3;
    let named = |edit: &Edit| {
        let is_it = |name: &String| match edit.kind {
            CulpritKind::Dependency => name
                .trim_start_matches('<')
                .starts_with(&format!("{}::", edit.name.replace('-', "_"))),
            CulpritKind::File => is_read(edit, std::slice::from_ref(name)),
            _ => own_name(&plain_name(name)) == edit.name,
        };
        let rank = changed.iter().position(is_it);
        let name = rank.map(|rank| &changed[rank]);
        let mut culprit = culprit::describe(edit, &Tally::default(), Age::New, Evidence::Weak);
        if let (CulpritKind::Function, Some(name)) = (edit.kind, name) {
            culprit.function = without_closures(&plain_name(name)).to_owned();
        }
        let is_only = edit.kind != CulpritKind::File
            && edits
                .iter()
                .filter(|one| one.kind != CulpritKind::File)
                .count()
                == 1;
        (name.is_some() || edit.is_global || is_only).then_some((rank, culprit))
    };
    let mut all: Vec<_> = edits.iter().filter_map(named).collect();
    all.sort_by_key(|(rank, _)| *rank);
    all.into_iter()
        .map(|(_, culprit)| culprit)
        .take(MOST)
        .collect()
}
