//! Locates tensors in the safetensors file, so that a graph can point at them.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use safetensors::SafeTensors;
use safetensors::tensor::Metadata;

pub(super) struct Checkpoint {
    pub file_name: String,
    bytes: Vec<u8>,
    header: Metadata,
    data_start: usize,
}

impl Checkpoint {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let bytes = fs_err::read(path)?;
        let (length, header) = SafeTensors::read_metadata(&bytes)?;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // The header follows its own 8-byte length.
        Ok(Self { file_name, bytes, header, data_start: 8 + length })
    }

    /// A tensor's shape, and its bytes' place in the file.
    pub(super) fn locate(&self, name: &str) -> Result<(Vec<i64>, Range<usize>)> {
        let info = self.header.info(name).with_context(|| format!("the weights lack {name}"))?;
        let (start, end) = info.data_offsets;
        let shape = info.shape.iter().map(|&length| length as i64).collect();
        Ok((shape, self.data_start + start..self.data_start + end))
    }

    pub(super) fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let bytes = &self.bytes[self.locate(name)?.1];
        Ok(bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect())
    }
}
