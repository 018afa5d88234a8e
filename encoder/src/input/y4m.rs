//! Reads YUV4MPEG2: a line of parameters, and then raw frames that each follow a
//! `FRAME` line.
//!
//! The `y4m` crate can't seek, and takes a file that ends inside a frame for a whole one.

use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err::File;
use image::RgbImage;

use super::rate::{self, Rate};
use super::yuv::Format;
use super::{Frames, Video};

pub(super) const MAGIC: &[u8] = b"YUV4MPEG2 ";

pub(super) struct Y4m {
    file: BufReader<File>,
    format: Format,
    rate: Rate,
    planes: Vec<u8>,
    /// The number of frames that have been read or skipped.
    position: u64,
}

impl Y4m {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let header = line(&mut file)?;
        ensure!(header.ends_with('\n'), "the Y4M header is cut short");
        let field = |tag: &str| {
            header
                .split_whitespace()
                .skip(1)
                .find_map(|field| field.strip_prefix(tag))
        };
        let side = |tag| {
            let side = field(tag)
                .and_then(|side| side.parse::<u64>().ok())
                .filter(|&side| side > 0);
            side.with_context(|| format!("the Y4M header has no usable {tag}"))
        };
        let (width, height) = (side("W")?, side("H")?);
        super::check_frame_size(width, height)?;
        let rate = field("F")
            .and_then(rate::parse)
            .context("the Y4M header has no usable frame rate")?;
        let is_full_range = field("XCOLORRANGE=").map(|range| range == "FULL");
        let colours = field("C").unwrap_or("420");
        let format = Format::new(width as usize, height as usize, colours, is_full_range)
            .with_context(|| format!("the Y4M colour format `{colours}` is unknown"))?;
        Ok(Self {
            file,
            format,
            rate,
            planes: Vec::new(),
            position: 0,
        })
    }

    /// Steps through the whole file, so that damage is found before any frame is encoded.
    pub(super) fn inspect(mut self) -> Result<Video> {
        let length = self.file.get_ref().metadata()?.len();
        while self.enter_frame()? {
            self.file.seek_relative(self.format.bytes() as i64)?;
            ensure!(
                self.file.stream_position()? <= length,
                "it is cut short inside frame {}",
                self.position - 1
            );
        }
        ensure!(self.position > 0, "it holds no frames");
        let seconds = self.position as f64 / rate::per_second(self.rate);
        Ok(Video {
            rate: Some(self.rate),
            seconds: Some(seconds),
        })
    }

    /// Passes a `FRAME` line, or finds the end.
    fn enter_frame(&mut self) -> Result<bool> {
        let line = line(&mut self.file)?;
        let is_whole = line.starts_with("FRAME") && line.ends_with('\n');
        ensure!(
            is_whole || line.is_empty(),
            "it is cut short or damaged at frame {}",
            self.position
        );
        self.position += u64::from(is_whole);
        Ok(is_whole)
    }

    fn picture(&mut self, frame: u64) -> Result<Option<RgbImage>> {
        while self.position <= frame {
            if !self.enter_frame()? {
                return Ok(None);
            } else if self.position <= frame {
                self.file.seek_relative(self.format.bytes() as i64)?;
            } else {
                self.planes.resize(self.format.bytes(), 0);
                self.file
                    .read_exact(&mut self.planes)
                    .with_context(|| format!("it is cut short inside frame {frame}"))?;
            }
        }
        Ok(Some(self.format.to_rgb(&self.planes)))
    }

    pub(super) fn frames(mut self, rate: Option<Rate>) -> Frames {
        let source = self.rate;
        let frame = move |index| {
            rate.filter(|_| index > 0)
                .map_or(index, |rate| rate::frame_at(index, rate, source))
        };
        Box::new((0..).map_while(move |index| self.picture(frame(index)).transpose()))
    }
}

fn line(file: &mut impl BufRead) -> Result<String> {
    let mut line = Vec::new();
    file.take(4096).read_until(b'\n', &mut line)?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `FUZZ` asks for more cases.
    #[test]
    fn a_mutated_file_is_read_whole_or_refused() {
        let words = [
            "W",
            "H",
            "F",
            "C",
            " ",
            "\n",
            ":",
            "0",
            "1",
            "3",
            "4294967295",
            "FRAME\n",
            "C444",
            "Cmono",
            "C422p10",
            "C420p16",
            "XCOLORRANGE=FULL",
        ];
        let (file, mut read) = (tempfile::NamedTempFile::new().unwrap(), 0);
        for seed in 0..std::env::var("FUZZ").map_or(3000, |cases| cases.parse().unwrap()) {
            let mut random = fastrand::Rng::with_seed(seed);
            let header = format!(
                "YUV4MPEG2 W{} H{} F24:1 {}\n",
                random.u8(1..4),
                random.u8(1..4),
                random.choice(words).unwrap()
            );
            let mut bytes = (header
                + &format!("FRAME\n{}", "x".repeat(random.usize(..20))).repeat(2))
                .into_bytes();
            for _ in 0..random.u8(..3) {
                let at = random.usize(MAGIC.len()..bytes.len());
                bytes.splice(
                    at..at + random.usize(..2),
                    random.choice(words).unwrap().bytes(),
                );
            }
            std::fs::write(&file, &bytes).unwrap();
            let Ok(video) = Y4m::open(file.path()).and_then(Y4m::inspect) else {
                continue;
            };
            let frames = Y4m::open(file.path())
                .unwrap()
                .frames(None)
                .collect::<Result<Vec<_>>>()
                .unwrap();
            assert_eq!(
                frames.len() as f64,
                (video.seconds.unwrap() * rate::per_second(video.rate.unwrap())).round(),
                "{seed}"
            );
            read += 1;
        }
        assert!(read > 10);
    }
}
