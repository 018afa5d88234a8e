//! Replaces each folder by the pictures and videos in it.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::{DirEntry, WalkDir};

const EXTENSIONS: [&str; 28] = [
    "png", "jpg", "jpeg", "jfif", "webp", "y4m", "mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg",
    "mpeg", "mts", "m2ts", "wmv", "flv", "ogv", "3gp", "gif", "bmp", "tif", "tiff", "avif", "apng",
    "mjpeg", "mjpg",
];

/// In order of name, 2 before 10, with subfolders and without hidden files. `warn`
/// hears of other files left out.
pub(crate) fn expand(paths: &[PathBuf], warn: impl Fn(&str)) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = WalkDir::new(path)
            .follow_links(true)
            .min_depth(1)
            .sort_by(by_name)
            .into_iter();
        let (before, mut others) = (files.len(), Vec::new());
        for entry in
            entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                if is_media(entry.path()) {
                    &mut files
                } else {
                    &mut others
                }
                .push(entry.into_path());
            }
        }
        ensure!(
            files.len() > before,
            "the folder {} holds no picture or video",
            path.display()
        );
        if let Some(first) = others.first() {
            let more = if others.len() > 1 {
                format!(" and {} more", others.len() - 1)
            } else {
                String::new()
            };
            warn(&format!(
                "left out {}{more}: not named as a picture or video",
                first.display()
            ));
        }
    }
    Ok(files)
}

fn by_name(a: &DirEntry, b: &DirEntry) -> Ordering {
    natord::compare(
        &a.file_name().to_string_lossy(),
        &b.file_name().to_string_lossy(),
    )
}

pub(crate) fn is_media(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

pub(super) fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| {
        known
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}
