//! What every decoder shares: the limit on a picture's size, and its buffer of pixels.

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, RgbImage};

/// The largest picture that is decoded. Cameras stop near 200 million pixels.
const MAX_PIXELS: u64 = 256_000_000;

pub(super) fn check_size(width: u32, height: u32) -> Result<()> {
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "{width}×{height} is over the limit of {} million pixels",
        MAX_PIXELS / 1_000_000
    );
    Ok(())
}

pub(super) fn rgb(width: u32, height: u32, pixels: Vec<u8>) -> Result<DynamicImage> {
    let picture = RgbImage::from_raw(width, height, pixels).context("pixels are missing")?;
    Ok(picture.into())
}
