//! The options that every command shares: which model, and what runs it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use super::terminal::warn;
use crate::{Model, Options, Precision, Rung};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum PathChoice {
    /// GPUs, then ONNX Runtime on the CPU, then rten
    #[default]
    Auto,
    /// ONNX Runtime, or an error
    Primary,
    /// rten, which needs no native library
    Fallback,
}

#[derive(Args)]
#[command(next_help_heading = "Model and engine")]
pub(super) struct Choices {
    /// Your own ONNX model, with its settings in a .toml file of the same name
    /// [default: DINOv2-small]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// DINOv2's arithmetic
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        default_value_t,
        conflicts_with = "model"
    )]
    precision: Precision,
    /// The engine to use. A forced path never gives way to the other
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    path: PathChoice,
    /// Exactly these rungs, in this order, such as webgpu,cpu
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_delimiter = ',',
        value_name = "RUNGS",
        conflicts_with = "path"
    )]
    ladder: Vec<Rung>,
    /// The engine's threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// How many frames run at once on the CPU, sharing the threads [default: 2 for DINOv2 on
    /// 24 frames or more with an even number of threads, and otherwise 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    lanes: Option<u16>,
    /// Give a rung up if it takes longer to load [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    load_timeout: Option<Duration>,
    /// Give a rung up if a frame after its first takes longer [default: 20 times its
    /// slowest so far, at least 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    frame_timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    let time = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero())
        .context("write a number of seconds above 0, such as 2.5")
}

impl Choices {
    /// The files that the model is read from.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.model
            .iter()
            .flat_map(|model| [model.clone(), Model::settings_file(model)])
    }

    pub(super) fn model(&self) -> Result<Model> {
        let Some(path) = &self.model else {
            return Model::dinov2(224, self.precision);
        };
        let (model, settings) = (Model::open(path)?, Model::settings_file(path));
        if !settings.exists() {
            warn(&format!(
                "there is no {}, so the model gets ImageNet's mean and deviation, and 24 fps",
                settings.display()
            ));
        }
        Ok(model)
    }

    pub(super) fn options(&self, warn: impl Fn(&str) + Send + Sync + 'static) -> Result<Options> {
        let usual = Options::new(std::env::current_exe()?);
        let count = |given: Option<u16>| NonZeroUsize::new(given?.into());
        Ok(Options {
            ladder: if self.path == PathChoice::Fallback {
                vec![Rung::Rten]
            } else {
                self.ladder.clone()
            },
            is_primary_only: self.path == PathChoice::Primary,
            threads: count(self.threads),
            lanes: count(self.lanes),
            load_timeout: self.load_timeout.unwrap_or(usual.load_timeout),
            frame_timeout: self.frame_timeout,
            warn: Arc::new(warn),
            ..usual
        })
    }
}
