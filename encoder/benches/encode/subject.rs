//! What a benchmark times: a model on a rung.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::{env, fmt};

use anyhow::Result;
use clap::ValueEnum;
use encoder::{Encoder, Model, Options, Precision, Rung};

use crate::metrics::Metrics;

#[derive(Clone, PartialEq)]
pub(crate) enum Choice {
    Dinov2(usize, Precision),
    Own(PathBuf),
}

impl Choice {
    pub(crate) fn all() -> Vec<Self> {
        match env::var_os("ENCODER_MODEL").filter(|path| !path.is_empty()) {
            Some(path) => vec![Self::Own(path.into())],
            None => [
                (112, Precision::Fp32),
                (224, Precision::Fp32),
                (224, Precision::Int8),
            ]
            .map(|(side, precision)| Self::Dinov2(side, precision))
            .into(),
        }
    }

    pub(crate) fn smallest() -> Self {
        Self::all().remove(0)
    }

    pub(crate) fn usual() -> Self {
        Self::all().into_iter().take(2).next_back().unwrap()
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dinov2(side, Precision::Fp32) => write!(formatter, "{side}"),
            Self::Dinov2(side, _) => write!(formatter, "{side}-int8"),
            Self::Own(path) => write!(
                formatter,
                "{}",
                path.file_stem().unwrap_or_default().display()
            ),
        }
    }
}

pub(crate) struct Subject {
    pub choice: Choice,
    pub metrics: Metrics,
    options: Options,
}

impl Subject {
    pub(crate) fn new(benchmark: &str, choice: &Choice, ladder: &[Rung]) -> Self {
        let primary =
            env::var("ENCODER_RUNG").map_or(Rung::Cpu, |name| Rung::from_str(&name, true).unwrap());
        let mut options = Options::new(env!("CARGO_BIN_EXE_encoder"));
        options.ladder = ladder
            .iter()
            .map(|&rung| if rung == Rung::Cpu { primary } else { rung })
            .collect();
        // One thread, so that a result doesn't depend on how many cores a runner has.
        options.threads = Some(NonZeroUsize::MIN);
        Self {
            choice: choice.clone(),
            metrics: Metrics::of(benchmark),
            options,
        }
    }

    pub(crate) fn for_long_video(mut self) -> Self {
        self.options.threads = NonZeroUsize::new(2);
        self.options.expected_frames = Some(1000);
        self
    }

    pub(crate) fn model(&self) -> Result<Model> {
        match &self.choice {
            Choice::Dinov2(side, precision) => Model::dinov2(*side, *precision),
            Choice::Own(path) => Model::open(path),
        }
    }

    pub(crate) fn load(&self) -> Result<(Model, Encoder)> {
        let model = self.model()?;
        let encoder = Encoder::load(&model, self.options.clone())?;
        if let Some(switch) = encoder.fallbacks().first() {
            anyhow::bail!("{} cannot load: {}", switch.from, switch.reason);
        }
        Ok((model, encoder))
    }

    /// Loads, and reports what runs, or why nothing can.
    pub(crate) fn available(&self) -> Option<(Model, Encoder)> {
        let (model, encoder) = self.metrics.unless_failed(self.load())?;
        let rung = encoder.rung();
        self.metrics.facts(&[
            ("engine", rung.engine()),
            ("provider", rung.provider()),
            ("model", &model.name),
        ]);
        Some((model, encoder))
    }
}
