//! Decodes a PNG, JPEG or WebP file to upright 8-bit RGB, with the pixels that Pillow
//! gives.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};

use super::orientation;
use super::pixels::{check_size, rgb};

/// Animated PNG and Motion JPEG start as a picture does, and are videos.
pub(super) fn is_picture(path: &Path, start: &[u8]) -> Result<bool> {
    Ok(match image::guess_format(start) {
        Ok(ImageFormat::Png) => {
            let png = PngDecoder::new(BufReader::new(std::fs::File::open(path)?));
            !png.and_then(|png| png.is_apng()).map_err(damaged("PNG"))?
        }
        // Only its name tells, because cameras also append previews to a photo.
        Ok(ImageFormat::Jpeg) => !super::folder::has_extension(path, &["mjpeg", "mjpg"]),
        format => matches!(format, Ok(ImageFormat::WebP)),
    })
}

/// Reads a picture. Its content decides the format, whatever its name says.
pub fn read_picture(path: &Path) -> Result<RgbImage> {
    decode(path).with_context(|| format!("cannot read the picture {}", path.display()))
}

fn decode(path: &Path) -> Result<RgbImage> {
    let reader = ImageReader::new(BufReader::new(std::fs::File::open(path)?));
    let reader = reader.with_guessed_format()?;
    let (mut picture, orientation) = match reader.format() {
        Some(ImageFormat::Png) => {
            let png = PngDecoder::new(reader.into_inner()).map_err(damaged("PNG"))?;
            (plain(png, "PNG")?, orientation::of_png(path)?)
        }
        Some(ImageFormat::WebP) => webp(reader.into_inner())?,
        Some(ImageFormat::Jpeg) => super::jpeg::decode(reader.into_inner())?,
        _ => bail!("it is not PNG, JPEG or WebP"),
    };
    picture.apply_orientation(orientation);
    Ok(picture.into_rgb8())
}

fn damaged(format: &str) -> impl Fn(ImageError) -> anyhow::Error {
    move |error| anyhow!("the {format} is cut short or damaged ({error})")
}

/// The lossy decoder fills in for missing bytes, so the length in the header is checked
/// first.
fn webp(mut file: impl BufRead + Seek) -> Result<(DynamicImage, Orientation)> {
    let mut header = [[0; 4]; 2];
    file.read_exact(header.as_flattened_mut())?;
    let promised = 8 + u64::from(u32::from_le_bytes(header[1]));
    ensure!(
        file.seek(SeekFrom::End(0))? >= promised,
        "the WebP is cut short"
    );
    file.rewind()?;
    let mut decoder = WebPDecoder::new(file).map_err(damaged("WebP"))?;
    ensure!(
        !decoder.has_animation(),
        "it is an animated WebP; convert it to a video, or save one frame"
    );
    let (exif, xmp) = (decoder.exif_metadata()?, decoder.xmp_metadata()?);
    let orientation = orientation::from_metadata(exif.as_deref(), xmp.as_deref());
    Ok((plain(decoder, "WebP")?, orientation))
}

fn plain(decoder: impl ImageDecoder, format: &str) -> Result<DynamicImage> {
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    let picture = DynamicImage::from_decoder(decoder).map_err(damaged(format))?;
    if picture.as_flat_samples_u16().is_none() {
        return Ok(picture);
    }
    // Pillow keeps the high byte of a 16-bit sample, where `image` would round.
    let high = picture
        .into_rgb16()
        .iter()
        .map(|v| (v >> 8) as u8)
        .collect();
    rgb(width, height, high)
}
