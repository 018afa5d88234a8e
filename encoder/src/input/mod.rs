//! The files to encode: what each one is, and its frames.

mod ffmpeg;
mod folder;
mod heif;
mod jpeg;
mod orientation;
mod picture;
mod pixels;
pub(crate) mod rate;
mod y4m;
mod yuv;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::RgbImage;

pub(crate) use self::folder::{expand, is_media};
pub use self::picture::read_picture;
use self::rate::Rate;
pub use self::rate::Sampling;
use self::y4m::Y4m;

/// 8K is 35 million. A clip model holds a whole clip of frames.
const MAX_FRAME_PIXELS: u64 = 70_000_000;

/// A few bytes can claim that one frame lasts for years.
const MAX_HOURS: f64 = 24.0;

type Frames = Box<dyn Iterator<Item = Result<RgbImage>>>;

/// What a video says of itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Video {
    pub rate: Option<Rate>,
    pub seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Picture,
    Y4m(Video),
    Ffmpeg(Video, ffmpeg::Stream),
    /// AVIF, TIFF and the like.
    FfmpegPicture(ffmpeg::Stream),
}

/// A picture or a video.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) path: PathBuf,
    kind: Kind,
}

impl Input {
    /// Looks at a file without decoding it. Its content decides the format, whatever
    /// its name says.
    pub fn open(path: &Path) -> Result<Self> {
        let kind = kind(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            kind,
        })
    }

    pub(crate) fn video(&self) -> Option<Video> {
        match self.kind {
            Kind::Picture | Kind::FfmpegPicture(_) => None,
            Kind::Y4m(video) | Kind::Ffmpeg(video, _) => Some(video),
        }
    }

    /// The rate at which a video's frames will be encoded.
    pub(crate) fn rate(&self, sampling: Sampling) -> Option<Rate> {
        self.video().and_then(|video| sampling.0.or(video.rate))
    }

    pub(crate) fn estimated_frames(&self, sampling: Sampling) -> Option<usize> {
        let Some(video) = self.video() else {
            return Some(1);
        };
        Some(((video.seconds? * rate::per_second(self.rate(sampling)?)).round() as usize).max(1))
    }

    pub(crate) fn frames(&self, sampling: Sampling) -> Result<Frames> {
        let name = self.path.display().to_string();
        let frames = match self.kind {
            Kind::Picture => return Ok(Box::new([read_picture(&self.path)].into_iter())),
            Kind::Y4m(_) => Y4m::open(&self.path).map(|file| file.frames(sampling.0)),
            Kind::Ffmpeg(_, stream) => ffmpeg::frames(&self.path, sampling.0, stream),
            Kind::FfmpegPicture(stream) => ffmpeg::frames(&self.path, None, stream),
        };
        let context = move || format!("cannot read {name}");
        // A container may state no duration, or a false one.
        let most = sampling.0.map_or(f64::MAX, |rate| {
            MAX_HOURS * 3600.0 * rate::per_second(rate) + 1.0
        });
        let checked = move |(index, frame): (usize, Result<_>)| {
            ensure!(
                index as f64 <= most,
                "it lasts over the limit of {MAX_HOURS} hours"
            );
            frame
        };
        Ok(Box::new(
            frames
                .with_context(&context)?
                .enumerate()
                .map(move |frame| checked(frame).with_context(&context)),
        ))
    }
}

fn kind(path: &Path) -> Result<Kind> {
    ensure!(
        std::fs::metadata(path)?.is_file(),
        "it is not a regular file"
    );
    let mut start = Vec::new();
    std::fs::File::open(path)?
        .take(32)
        .read_to_end(&mut start)?;
    ensure!(!start.is_empty(), "it is empty");
    if picture::is_picture(path, &start)? {
        return Ok(Kind::Picture);
    }
    let kind = if start.starts_with(y4m::MAGIC) {
        Kind::Y4m(Y4m::open(path)?.inspect()?)
    } else {
        ffmpeg::inspect(path)?
    };
    if let Kind::Y4m(video) | Kind::Ffmpeg(video, _) = kind {
        let hours = video.seconds.unwrap_or_default() / 3600.0;
        ensure!(
            hours <= MAX_HOURS,
            "it lasts {hours:.0} hours, over the limit of {MAX_HOURS}"
        );
    }
    Ok(kind)
}

pub(crate) fn check_frame_size(width: u64, height: u64) -> Result<()> {
    let millions = MAX_FRAME_PIXELS / 1_000_000;
    ensure!(
        width.saturating_mul(height) <= MAX_FRAME_PIXELS,
        "a frame of {width}×{height} is over the limit of {millions} million pixels"
    );
    Ok(())
}
