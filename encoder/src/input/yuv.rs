//! Planar YUV to RGB. Y4M names no matrix, so it is BT.601, as ffmpeg takes it.

use image::RgbImage;
use multiversion::multiversion;

/// Fixed point, at the scale of 8 bits and with room for the sum of two terms.
const FRACTION: u32 = 20;

pub(super) struct Format {
    width: usize,
    height: usize,
    /// How many times the chroma planes are halved across and down. `None` for grey.
    halvings: Option<(u32, u32)>,
    bits: u32,
    is_full_range: bool,
    has_alpha: bool,
}

impl Format {
    /// `name` is Y4M's: `420jpeg`, `422p10`, `mono` and the like.
    pub(super) fn new(
        width: usize,
        height: usize,
        name: &str,
        is_full_range: Option<bool>,
    ) -> Option<Self> {
        let layouts = [
            ("420", Some((1, 1))),
            ("422", Some((1, 0))),
            ("411", Some((2, 0))),
            ("444", Some((0, 0))),
            ("mono", None),
        ];
        let (halvings, rest) = layouts
            .iter()
            .find_map(|&(start, halvings)| Some((halvings, name.strip_prefix(start)?)))?;
        let bits = match rest {
            "" | "jpeg" | "mpeg2" | "paldv" | "alpha" => 8,
            _ => rest
                .trim_start_matches('p')
                .parse()
                .ok()
                .filter(|bits| (9..=16).contains(bits))?,
        };
        Some(Self {
            width,
            height,
            halvings,
            bits,
            is_full_range: is_full_range.unwrap_or(halvings.is_none()),
            has_alpha: rest == "alpha",
        })
    }

    fn chroma_size(&self) -> (usize, usize) {
        self.halvings.map_or((0, 0), |(across, down)| {
            (
                self.width.div_ceil(1 << across),
                self.height.div_ceil(1 << down),
            )
        })
    }

    pub(super) fn bytes(&self) -> usize {
        let (width, height) = self.chroma_size();
        ((1 + usize::from(self.has_alpha)) * self.width * self.height + 2 * width * height)
            * self.bits.div_ceil(8) as usize
    }

    pub(super) fn to_rgb(&self, planes: &[u8]) -> RgbImage {
        if self.bits == 8 {
            self.convert(planes, i32::from)
        } else {
            self.convert(planes.as_chunks().0, |bytes| {
                i32::from(u16::from_le_bytes(bytes)) & ((1 << self.bits) - 1)
            })
        }
    }

    fn convert<S: Copy>(&self, planes: &[S], value: impl Fn(S) -> i32) -> RgbImage {
        let extra = self.bits - 8;
        let top = f64::from((1 << self.bits) - 1) / f64::from(1 << extra);
        let (black, luma_range, chroma_range) = if self.is_full_range {
            (0, top, top)
        } else {
            (16 << extra, 219.0, 224.0)
        };
        let fixed = |gain: f64, range: f64| {
            (gain * 255.0 / range * f64::from(1 << (FRACTION - extra))).round() as i32
        };
        let luma_gain = fixed(1.0, luma_range);
        let gains = [1.402, -0.344_136, -0.714_136, 1.772].map(|gain| fixed(gain, chroma_range));

        let (chroma_width, chroma_height) = self.chroma_size();
        let (luma, chroma) = planes.split_at(self.width * self.height);
        let (u_plane, v_plane) = chroma.split_at(chroma_width * chroma_height);
        let mut picture = RgbImage::new(self.width as u32, self.height as u32);
        // The chroma of each pixel of a line. Lines that share their chroma share this.
        let mut chroma = [vec![0; self.width], vec![0; self.width]];
        let lines = picture
            .chunks_mut(3 * self.width)
            .zip(luma.chunks(self.width));
        for (row, (line, luma)) in lines.enumerate() {
            if let Some((across, down)) = self
                .halvings
                .filter(|(_, down)| row.trailing_zeros() >= *down)
            {
                for (spread, plane) in chroma.iter_mut().zip([u_plane, v_plane]) {
                    let samples = &plane[(row >> down) * chroma_width..][..chroma_width];
                    let centred = |sample| value(sample) - (128 << extra);
                    match across {
                        0 => repeat::<1, _>(samples, centred, spread),
                        1 => repeat::<2, _>(samples, centred, spread),
                        _ => repeat::<4, _>(samples, centred, spread),
                    }
                }
            }
            let grey = |sample| (value(sample) - black) * luma_gain + (1 << (FRACTION - 1));
            paint(luma, grey, &chroma, gains, line);
        }
        picture
    }
}

/// Writes each sample `TIMES` times, and the last one as often as still fits.
#[multiversion(targets("x86_64+avx2"))]
fn repeat<const TIMES: usize, S: Copy>(
    samples: &[S],
    value: impl Fn(S) -> i32,
    spread: &mut [i32],
) {
    let (whole, rest) = spread.as_chunks_mut::<TIMES>();
    for (repeats, &sample) in whole.iter_mut().zip(samples) {
        *repeats = [value(sample); TIMES];
    }
    rest.fill(value(samples[samples.len() - 1]));
}

#[multiversion(targets("x86_64+avx2"))]
fn paint<S: Copy>(
    luma: &[S],
    grey: impl Fn(S) -> i32,
    chroma: &[Vec<i32>; 2],
    gains: [i32; 4],
    line: &mut [u8],
) {
    let [red_v, green_u, green_v, blue_u] = gains;
    let samples = luma.iter().zip(&chroma[0]).zip(&chroma[1]);
    for (pixel, ((&luma, u), v)) in line.as_chunks_mut().0.iter_mut().zip(samples) {
        let level = |tint: i32| ((grey(luma) + tint) >> FRACTION).clamp(0, 255) as u8;
        *pixel = [
            level(red_v * v),
            level(green_u * u + green_v * v),
            level(blue_u * u),
        ];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pixels(width: usize, name: &str, is_full_range: Option<bool>, planes: &[u8]) -> Vec<u8> {
        let format = Format::new(width, 1, name, is_full_range).unwrap();
        assert_eq!(format.bytes(), planes.len());
        format.to_rgb(planes).into_raw()
    }

    #[test]
    fn ranges_depths_and_odd_widths_give_their_colours() {
        assert_eq!(
            pixels(3, "420jpeg", None, &[16, 235, 81, 128, 90, 128, 240]),
            [0, 0, 0, 255, 255, 255, 254, 0, 0]
        );
        assert_eq!(pixels(1, "444", Some(true), &[150, 44, 21]), [0, 255, 1]);
        assert_eq!(pixels(1, "mono", None, &[16]), [16; 3]);
        assert_eq!(
            pixels(
                1,
                "422p10",
                None,
                &[164u16, 960, 440].map(u16::to_le_bytes).concat()
            ),
            [0, 0, 255]
        );
        assert_eq!(pixels(1, "mono16", None, &[255, 255]), [255; 3]);
        assert_eq!(pixels(1, "444alpha", None, &[235, 128, 128, 7]), [255; 3]);
        assert_eq!(
            pixels(4, "411", None, &[81, 81, 81, 81, 90, 240]),
            [254, 0, 0].repeat(4)
        );
        assert!(Format::new(1, 1, "410", None).is_none());
    }
}
