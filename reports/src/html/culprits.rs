//! A culprit, as the macro of `why.html` shows it.

use model::{Blamed, DiffLine};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct CulpritView<'a> {
    title: String,
    diff: &'a [DiffLine],
    notes: Vec<String>,
    /// What it moved, in words.
    moved: Vec<String>,
}

pub(super) fn view<'a>(blamed: Blamed<'a, String>) -> CulpritView<'a> {
    CulpritView {
        title: blamed.title(),
        diff: &blamed.culprit().diff,
        notes: blamed.notes(),
        moved: blamed.moved,
    }
}
