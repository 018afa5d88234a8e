//! Turns pictures into a model's inputs: resize, crop, cut into tiles, normalise.

mod resize;
mod tiles;

use anyhow::{Result, ensure};
use image::RgbImage;

pub(crate) use self::resize::cubic;
pub(crate) use self::tiles::{Grid, Tiling};
use crate::Tensor;

/// The order of an input's axes: batch, channel, time, height and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Nchw,
    Nhwc,
    Ncthw,
    Ntchw,
}

/// What a model wants to be fed.
#[derive(Clone, Debug)]
pub(crate) struct Framing {
    pub layout: Layout,
    /// The input's width and height.
    pub size: [usize; 2],
    /// The frames in a clip, or 1.
    pub frames: usize,
    pub short_edge: Option<usize>,
    /// For red, green and blue, on a scale of 0 to 1.
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    /// Without it, the model sees the centre alone.
    pub tiling: Option<Tiling>,
}

/// The part of a picture that the model will see, at the scale at which it sees it.
#[derive(Clone)]
pub(crate) struct Canvas {
    pub size: [usize; 2],
    pixels: Vec<u8>,
}

impl Framing {
    pub(crate) fn shape(&self) -> Vec<usize> {
        let [width, height] = self.size;
        match self.layout {
            Layout::Nchw => vec![1, 3, height, width],
            Layout::Nhwc => vec![1, height, width, 3],
            Layout::Ncthw => vec![1, 3, self.frames, height, width],
            Layout::Ntchw => vec![1, self.frames, 3, height, width],
        }
    }

    pub(crate) fn canvas(&self, picture: &RgbImage) -> Result<Canvas> {
        let own = [picture.width() as usize, picture.height() as usize];
        let own_edge = own[0].min(own[1]);
        ensure!(own_edge > 0, "the picture is empty");
        let [across, down] = [0, 1].map(|axis| (self.size[axis] * own_edge).div_ceil(own[axis]));
        let wanted = self
            .short_edge
            .or(self.tiling.map(|_| own_edge))
            .unwrap_or_default();
        let scaled = resize::scaled_size(picture, wanted.max(across).max(down));
        let size = self.tiling.map_or(self.size, |tiling| {
            scaled.map(|length| length - length % tiling.multiple)
        });
        crate::input::check_frame_size(size[0] as u64, size[1] as u64)?;
        Ok(Canvas {
            size,
            pixels: resize::resized(picture, scaled, size),
        })
    }

    /// The input for the tile at `[left, top]`. A short clip repeats its last frame.
    pub(crate) fn tensor(&self, clip: &[Canvas], [left, top]: [usize; 2]) -> Tensor {
        let [width, height] = self.size;
        let area = width * height;
        let (channel_step, frame_step, pixel_step) = match self.layout {
            Layout::Nchw | Layout::Ntchw => (area, 3 * area, 1),
            Layout::Ncthw => (self.frames * area, area, 1),
            Layout::Nhwc => (1, 0, 3),
        };
        let mut values = vec![0.0; 3 * self.frames * area];
        for channel in 0..3 {
            let normal: [f32; 256] = std::array::from_fn(|level| {
                (level as f32 / 255.0 - self.mean[channel]) / self.deviation[channel]
            });
            for frame in 0..self.frames {
                let canvas = &clip[frame.min(clip.len() - 1)];
                let lines = canvas
                    .pixels
                    .as_chunks::<3>()
                    .0
                    .chunks(canvas.size[0])
                    .skip(top)
                    .take(height);
                for (row, line) in lines.enumerate() {
                    let start =
                        channel * channel_step + frame * frame_step + row * width * pixel_step;
                    for (value, pixel) in values[start..]
                        .iter_mut()
                        .step_by(pixel_step)
                        .zip(&line[left..][..width])
                    {
                        *value = normal[usize::from(pixel[channel])];
                    }
                }
            }
        }
        Tensor::new(self.shape(), values)
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    fn framing(layout: Layout, size: [usize; 2], frames: usize) -> Framing {
        Framing {
            layout,
            size,
            frames,
            short_edge: None,
            mean: [0.0; 3],
            deviation: [1.0 / 255.0; 3],
            tiling: None,
        }
    }

    fn levels(framing: &Framing, pictures: &[RgbImage]) -> Vec<u8> {
        let clip: Vec<_> = pictures
            .iter()
            .map(|picture| framing.canvas(picture).unwrap())
            .collect();
        framing
            .tensor(&clip, [0, 0])
            .values
            .iter()
            .map(|value| value.round() as u8)
            .collect()
    }

    #[test]
    fn a_plain_colour_fills_the_input_from_any_shape() {
        for (width, height) in [(1, 1), (3, 40_000), (700, 257), (256, 256)] {
            let picture = RgbImage::from_pixel(width, height, Rgb([255, 0, 102]));
            assert_eq!(
                levels(&framing(Layout::Nhwc, [50, 31], 1), &[picture]),
                [255, 0, 102].repeat(50 * 31)
            );
        }
        assert!(
            framing(Layout::Nchw, [2, 2], 1)
                .canvas(&RgbImage::new(0, 5))
                .is_err()
        );
    }

    #[test]
    fn each_layout_orders_its_axes_and_a_short_clip_repeats_its_end() {
        let clip = [[1, 2, 3], [4, 5, 6]].map(|colour| RgbImage::from_pixel(1, 1, Rgb(colour)));
        assert_eq!(
            levels(&framing(Layout::Nchw, [2, 1], 1), &clip[..1]),
            [1, 1, 2, 2, 3, 3]
        );
        assert_eq!(
            levels(&framing(Layout::Ncthw, [1, 1], 3), &clip),
            [1, 4, 4, 2, 5, 5, 3, 6, 6]
        );
        assert_eq!(
            levels(&framing(Layout::Ntchw, [1, 1], 3), &clip),
            [1, 2, 3, 4, 5, 6, 4, 5, 6]
        );
    }
}
