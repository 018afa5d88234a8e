//! The small TOML file beside a model, which says what its graph can't.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::Sampling;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Settings {
    fps: toml::Value,
    #[serde(deserialize_with = "channels")]
    pub mean: [f32; 3],
    #[serde(deserialize_with = "channels")]
    pub std: [f32; 3],
    pub short_edge: Option<u16>,
    pub width: Option<usize>,
    pub height: Option<usize>,
    pub frames: Option<usize>,
    pub output: Option<String>,
    pub tile_overlap: Option<usize>,
    pub latent_cell: Option<usize>,
    pub multiple_of: Option<usize>,
    pub drop_last: usize,
}

/// serde would take the first three of a longer list.
fn channels<'de, D: Deserializer<'de>>(list: D) -> Result<[f32; 3], D::Error> {
    let wrong =
        |list: Vec<_>| D::Error::invalid_length(list.len(), &"three numbers: red, green and blue");
    Vec::deserialize(list)?.try_into().map_err(wrong)
}

impl Default for Settings {
    /// ImageNet's mean and deviation, which both DINOv2 and H3 take.
    fn default() -> Self {
        Self {
            fps: 24.into(),
            mean: [0.485, 0.456, 0.406],
            std: [0.229, 0.224, 0.225],
            short_edge: None,
            width: None,
            height: None,
            frames: None,
            output: None,
            tile_overlap: None,
            latent_cell: None,
            multiple_of: None,
            drop_last: 0,
        }
    }
}

impl Settings {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let settings: Self = toml::from_str(&fs_err::read_to_string(path)?)?;
        ensure!(
            settings.std.iter().all(|std| std.is_normal() && *std > 0.0),
            "`std` must be above 0"
        );
        // On the scale of 0 to 255 it would give finite, wrong embeddings.
        ensure!(
            settings.mean.iter().all(|mean| mean.abs() <= 1.0)
                && settings.std.iter().all(|std| *std <= 10.0),
            "`mean` and `std` are on a scale of 0 to 1; divide them by 255"
        );
        settings.rate()?;
        Ok(settings)
    }

    pub(super) fn rate(&self) -> Result<Sampling> {
        let number = || {
            self.fps
                .as_float()
                .or(self.fps.as_integer().map(|fps| fps as f64))
                .map(|fps| fps.to_string())
        };
        self.fps
            .as_str()
            .map(String::from)
            .or_else(number)
            .unwrap_or_default()
            .parse()
            .context("`fps` is wrong")
    }
}
