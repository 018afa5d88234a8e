//! Turns a picture into the model's input: resize, centre crop, normalise.
//!
//! The resize rounds as Pillow's bicubic one does, because the reference
//! embeddings come from it and one step in 255 moves them by more than 1e-3.

use std::ops::Range;

use anyhow::{Result, ensure};
use image::RgbImage;

/// ImageNet's mean and deviation for red, green and blue.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// Pillow's fixed point: 32 bits, less 8 for the sample and 2 for overshoot.
const FRACTION_BITS: u32 = 22;

/// The model's input for one picture: three planes of `side` by `side` values.
pub struct Frame {
    pub(crate) side: usize,
    pub(crate) planes: Vec<f32>,
}

impl Frame {
    /// Scales the short edge to 256/224 of `side`, and takes the centre.
    pub fn new(picture: &RgbImage, side: usize) -> Result<Self> {
        ensure!(picture.width() > 0 && picture.height() > 0 && side > 0, "the picture is empty");
        let mut planes = vec![0.0; 3 * side * side];
        for (index, &value) in resized(picture, side).iter().enumerate() {
            let channel = index % 3;
            planes[channel * side * side + index / 3] =
                (f32::from(value) / 255.0 - MEAN[channel]) / DEVIATION[channel];
        }
        Ok(Self { side, planes })
    }
}

/// The pixels of the centre crop. Only what it needs of the picture is resized.
fn resized(picture: &RgbImage, side: usize) -> Vec<u8> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let scaled = |length: usize| (side * 256 / 224) * length / width.min(height);
    let [columns, rows] = [width, height].map(|length| {
        let margin = (scaled(length) - side) / 2;
        taps(length, scaled(length), margin..margin + side)
    });
    let needed = |taps: &[Tap]| taps[0].first..taps[side - 1].end();
    let (wide, high) = (needed(&columns), needed(&rows));
    let lines = picture.chunks_exact(width * 3).take(high.end).skip(high.start);
    let lines: Vec<_> = lines.map(|line| &line[wide.start * 3..wide.end * 3]).collect();

    // Each pass rounds, so their order shows. Pillow 13 goes down first where that axis
    // shrinks by more than twice as many pixels as the other.
    if height.saturating_sub(scaled(height)) > 2 * width.saturating_sub(scaled(width)) {
        across(&down(&lines, &rows).chunks(wide.len() * 3).collect::<Vec<_>>(), &columns)
    } else {
        down(&across(&lines, &columns).chunks(side * 3).collect::<Vec<_>>(), &rows)
    }
}

/// Each line starts at the first tap's first pixel.
fn across(lines: &[&[u8]], taps: &[Tap]) -> Vec<u8> {
    let mut pixels = Vec::with_capacity(lines.len() * taps.len() * 3);
    for line in lines {
        for tap in taps {
            let mut sums = [0; 3];
            for (pixel, weight) in
                line.as_chunks::<3>().0[tap.first - taps[0].first..].iter().zip(&tap.weights)
            {
                sums = [0, 1, 2].map(|channel| sums[channel] + i32::from(pixel[channel]) * weight);
            }
            pixels.extend(sums.map(round));
        }
    }
    pixels
}

/// The lines start at the first tap's first line.
fn down(lines: &[&[u8]], taps: &[Tap]) -> Vec<u8> {
    let mut pixels = Vec::with_capacity(lines[0].len() * taps.len());
    let mut sums = vec![0; lines[0].len()];
    for tap in taps {
        sums.fill(0);
        for (line, weight) in lines[tap.first - taps[0].first..].iter().zip(&tap.weights) {
            sums.iter_mut().zip(*line).for_each(|(sum, &sample)| *sum += i32::from(sample) * weight);
        }
        pixels.extend(sums.iter().copied().map(round));
    }
    pixels
}

/// The weights that make one output sample from neighbouring input samples.
struct Tap {
    first: usize,
    weights: Vec<i32>,
}

impl Tap {
    fn end(&self) -> usize {
        self.first + self.weights.len()
    }
}

fn round(sum: i32) -> u8 {
    ((sum + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS).clamp(0, 255) as u8
}

/// The taps for the `wanted` samples of an axis that is scaled `from` one length `to` another.
fn taps(from: usize, to: usize, wanted: Range<usize>) -> Vec<Tap> {
    let scale = from as f64 / to as f64;
    // When shrinking, the kernel widens so that it averages away aliasing.
    let width = scale.max(1.0);
    wanted
        .map(|index| {
            let centre = (index as f64 + 0.5) * scale;
            let first = (centre - 2.0 * width + 0.5).max(0.0) as usize;
            let end = ((centre + 2.0 * width + 0.5) as usize).min(from);
            let weight = |at: usize| cubic((at as f64 + 0.5 - centre) / width, -0.5);
            let total: f64 = (first..end).map(weight).sum();
            let fixed = |at| (weight(at) / total * f64::from(1 << FRACTION_BITS)).round() as i32;
            Tap { first, weights: (first..end).map(fixed).collect() }
        })
        .collect()
}

/// Keys' cubic kernel. Pillow sets `a` to −0.5, and PyTorch to −0.75.
pub(crate) fn cubic(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        x if x < 1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x if x < 2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * a,
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn a_plain_colour_survives_any_shape() {
        for (width, height) in [(1, 1), (3, 40_000), (700, 257), (256, 256)] {
            let picture = RgbImage::from_pixel(width, height, Rgb([255, 0, 102]));
            let frame = Frame::new(&picture, 224).unwrap();
            assert_eq!(frame.planes.len(), 3 * 224 * 224);
            for (plane, expected) in frame.planes.chunks(224 * 224).zip([2.2489, -2.0357, -0.0267]) {
                assert!(plane.iter().all(|value| (value - expected).abs() < 1e-4), "{width}×{height}");
            }
        }
    }

    /// The sums of squares are of Pillow 13's result. The second and third shapes go down first.
    #[test]
    fn the_resize_equals_pillows_to_the_bit() {
        for (width, height, expected) in [
            (300, 600, 2_992_783_910),
            (300, 601, 2_993_303_440),
            (1080, 2400, 2_703_169_182),
            (1920, 1080, 2_705_740_260),
            (100, 150, 2_309_633_349),
        ] {
            let picture = RgbImage::from_fn(width, height, |x, y| {
                Rgb([x * x + y * 31, x * y, x ^ y].map(|value| value as u8))
            });
            let squares: u64 = resized(&picture, 224).iter().map(|&value| u64::from(value).pow(2)).sum();
            assert_eq!(squares, expected, "{width}×{height}");
        }
    }

    #[test]
    fn the_crop_is_centred() {
        let picture = RgbImage::from_fn(513, 256, |x, y| Rgb([(x / 3) as u8, y as u8, 0]));
        let frame = Frame::new(&picture, 224).unwrap();
        let corner = |c: usize| ((frame.planes[c * 224 * 224] * DEVIATION[c] + MEAN[c]) * 255.0).round();
        assert_eq!((corner(0), corner(1)), (144.0 / 3.0, 16.0));
    }

    #[test]
    fn an_empty_picture_is_refused() {
        assert!(Frame::new(&RgbImage::new(0, 5), 224).is_err());
    }
}
