//! Output files, which appear whole or not at all.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use npyz::WriterBuilder;

/// A file that is yet to be written.
pub(super) struct Output {
    path: PathBuf,
    folder: PathBuf,
    /// Rows wait here until their number is known. It has no name, so not even a kill
    /// leaves it behind.
    rows: BufWriter<File>,
}

impl Output {
    /// Fails now if the file couldn't be written later, or would replace what is being
    /// `read`.
    pub(super) fn begin(path: &Path, read: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        if let Ok(existing) = path.canonicalize() {
            ensure!(
                existing.is_file(),
                "cannot write {}: it is not a regular file",
                path.display()
            );
            let is_read = read
                .into_iter()
                .any(|input| input.canonicalize().is_ok_and(|input| input == existing));
            ensure!(
                !is_read,
                "the output would overwrite the input {}",
                path.display()
            );
            // `--out *.png` would otherwise cost the first picture.
            ensure!(
                !crate::input::is_media(path),
                "the output would overwrite {}, which is named as a picture or video",
                path.display()
            );
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        let rows = tempfile::tempfile_in(&folder)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            folder,
            rows: BufWriter::new(rows),
        })
    }

    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        self.path.file_name() == other.path.file_name()
            && self.folder.canonicalize().ok() == other.folder.canonicalize().ok()
    }

    pub(super) fn push(&mut self, row: &[f32]) -> Result<()> {
        self.rows
            .write_all(bytemuck::cast_slice(row))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Saves the rows that were pushed as a NumPy array.
    pub(super) fn save_rows(self, count: usize, width: usize) -> Result<()> {
        self.save(|rows, file| {
            let shape = [count as u64, width as u64];
            let mut array = npyz::WriteOptions::<f32>::new()
                .default_dtype()
                .shape(&shape)
                .writer(file)
                .begin_nd()?;
            let (mut rows, mut row) = (BufReader::new(rows), vec![0.0; width]);
            for _ in 0..count {
                rows.read_exact(bytemuck::cast_slice_mut(&mut row))?;
                array.extend(row.iter().copied())?;
            }
            Ok(array.finish()?)
        })
    }

    pub(super) fn save_json(self, value: &serde_json::Value) -> Result<()> {
        self.save(|_, file| Ok(serde_json::to_writer(file, value)?))
    }

    pub(super) fn save_text(self, text: &str) -> Result<()> {
        self.save(|_, file| Ok(file.write_all(text.as_bytes())?))
    }

    fn save(self, write: impl FnOnce(File, &mut dyn Write) -> Result<()>) -> Result<()> {
        let save = || -> Result<()> {
            let mut rows = self.rows.into_inner()?;
            rows.rewind()?;
            // An ordinary new file's permissions, in place of a temporary file's
            // private ones.
            let mut file = BufWriter::new(
                tempfile::Builder::new().make_in(self.folder, |path| File::create_new(path))?,
            );
            write(rows, &mut file)?;
            file.into_inner()?.persist(&self.path)?;
            Ok(())
        };
        save().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
