//! Scales a picture and takes its centre.
//!
//! It rounds as Pillow's bicubic resize does, because the reference embeddings come
//! from that, and one step in 255 moves them by more than 1e-3.

use std::ops::Range;

use image::RgbImage;
use multiversion::multiversion;

/// Pillow's fixed point: 32 bits, less 8 for the sample and 2 for overshoot.
const FRACTION_BITS: u32 = 22;

/// The width and height of a picture whose short edge is scaled to `short_edge`.
pub(super) fn scaled_size(picture: &RgbImage, short_edge: usize) -> [usize; 2] {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    [width, height].map(|length| short_edge * length / width.min(height))
}

/// The pixels of the centre `crop` of the `scaled` picture. Only what that needs is
/// resized.
pub(super) fn resized(picture: &RgbImage, scaled: [usize; 2], crop: [usize; 2]) -> Vec<u8> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let [columns, rows] = [(width, 0), (height, 1)].map(|(length, axis)| {
        let margin = (scaled[axis] - crop[axis]) / 2;
        taps(length, scaled[axis], margin..margin + crop[axis])
    });
    let needed = |taps: &[Tap]| taps[0].first..taps[taps.len() - 1].end();
    let (wide, high) = (needed(&columns), needed(&rows));
    let lines = picture
        .chunks_exact(width * 3)
        .take(high.end)
        .skip(high.start);
    let lines: Vec<_> = lines
        .map(|line| &line[wide.start * 3..wide.end * 3])
        .collect();

    // Each pass rounds, so their order shows. Pillow 13 goes down first where that axis
    // shrinks by more than twice as many pixels as the other.
    if height.saturating_sub(scaled[1]) > 2 * width.saturating_sub(scaled[0]) {
        across(
            &down(&lines, &rows)
                .chunks(wide.len() * 3)
                .collect::<Vec<_>>(),
            &columns,
        )
    } else {
        down(
            &across(&lines, &columns)
                .chunks(crop[0] * 3)
                .collect::<Vec<_>>(),
            &rows,
        )
    }
}

/// Each line starts at the first tap's first pixel. A tap is too short for a vector, so this
/// takes the same pixel of several lines at once.
#[multiversion(targets("x86_64+avx2"))]
fn across(lines: &[&[u8]], taps: &[Tap]) -> Vec<u8> {
    const LINES: usize = 8;
    let mut pixels = vec![[0; 3]; lines.len() * taps.len()];
    let mut columns = vec![[0; 3 * LINES]; lines[0].len() / 3];
    for (lines, pixels) in lines
        .chunks(LINES)
        .zip(pixels.chunks_mut(LINES * taps.len()))
    {
        for (place, line) in (0..LINES).zip(lines) {
            for (column, pixel) in columns.iter_mut().zip(line.as_chunks::<3>().0) {
                column.as_chunks_mut().0[place] = *pixel;
            }
        }
        for (index, tap) in taps.iter().enumerate() {
            let mut sums = [0; 3 * LINES];
            for (column, weight) in columns[tap.first - taps[0].first..]
                .iter()
                .zip(&tap.weights)
            {
                for (sum, &sample) in sums.iter_mut().zip(column) {
                    *sum += i32::from(sample) * weight;
                }
            }
            let mut column = [0; 3 * LINES];
            for (sample, sum) in column.iter_mut().zip(sums) {
                *sample = round(sum);
            }
            for (pixel, made) in pixels[index..]
                .iter_mut()
                .step_by(taps.len())
                .zip(column.as_chunks().0)
            {
                *pixel = *made;
            }
        }
    }
    pixels.into_flattened()
}

/// The lines start at the first tap's first line.
#[multiversion(targets("x86_64+avx2"))]
fn down(lines: &[&[u8]], taps: &[Tap]) -> Vec<u8> {
    let mut pixels = Vec::with_capacity(lines[0].len() * taps.len());
    let mut sums = vec![0; lines[0].len()];
    for tap in taps {
        sums.fill(0);
        for (line, weight) in lines[tap.first - taps[0].first..].iter().zip(&tap.weights) {
            sums.iter_mut()
                .zip(*line)
                .for_each(|(sum, &sample)| *sum += i32::from(sample) * weight);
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

/// The taps for the `wanted` samples of an axis that is scaled `from` one length `to`
/// another.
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
            Tap {
                first,
                weights: (first..end).map(fixed).collect(),
            }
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

    /// The sums of squares are of Pillow 13's result. The second and third shapes go
    /// down first.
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
            let squares: u64 = resized(&picture, scaled_size(&picture, 256), [224; 2])
                .iter()
                .map(|&value| u64::from(value).pow(2))
                .sum();
            assert_eq!(squares, expected, "{width}×{height}");
        }
    }

    #[test]
    fn the_crop_is_centred() {
        let picture = RgbImage::from_fn(513, 256, |x, y| Rgb([(x / 3) as u8, y as u8, 0]));
        assert_eq!(resized(&picture, [513, 256], [224; 2])[..2], [144 / 3, 16]);
    }
}
