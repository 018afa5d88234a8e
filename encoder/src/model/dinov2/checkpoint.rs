//! Locates tensors in the safetensors file, so that a graph can point at them.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err::File;
use safetensors::tensor::Metadata;

pub(super) struct Checkpoint {
    pub file_name: String,
    file: File,
    header: Metadata,
    data_start: usize,
}

impl Checkpoint {
    pub(super) fn open(path: &Path) -> Result<Self> {
        // The file is the header's length in 8 bytes, the header, and the tensors.
        let mut file = File::open(path)?;
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let mut header = Vec::new();
        let length = (&file)
            .take(u64::from_le_bytes(length))
            .read_to_end(&mut header)?;
        let header = serde_json::from_slice(&header)?;
        let file_name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Self {
            file_name,
            file,
            header,
            data_start: 8 + length,
        })
    }

    /// A tensor's shape, and its bytes' place in the file.
    pub(super) fn locate(&self, name: &str) -> Result<(Vec<i64>, Range<usize>)> {
        let info = self
            .header
            .info(name)
            .with_context(|| format!("the weights lack {name}"))?;
        let (start, end) = info.data_offsets;
        let shape = info.shape.iter().map(|&length| length as i64).collect();
        Ok((shape, self.data_start + start..self.data_start + end))
    }

    pub(super) fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let place = self.locate(name)?.1;
        let mut bytes = vec![0; place.len()];
        (&self.file).seek(SeekFrom::Start(place.start as u64))?;
        (&self.file).read_exact(&mut bytes)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|&value| f32::from_le_bytes(value))
            .collect())
    }
}
