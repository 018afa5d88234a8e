//! Decodes a PNG, JPEG or WebP file to upright 8-bit RGB, with the pixels that Pillow gives.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};
use mozjpeg::{ColorSpace, Decompress, Marker};

/// The largest picture that is decoded. Cameras stop near 200 million pixels.
const MAX_PIXELS: u64 = 256_000_000;

pub(super) fn is_picture(start: &[u8]) -> bool {
    matches!(image::guess_format(start), Ok(ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP))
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
            PngDecoder::new(reader.into_inner()).map_err(damaged("PNG")).and_then(|png| plain(png, "PNG"))?
        }
        Some(ImageFormat::WebP) => webp(reader.into_inner())?,
        // libjpeg reports an error by unwinding, with its message as the payload.
        Some(ImageFormat::Jpeg) => {
            catch_unwind(AssertUnwindSafe(|| jpeg(reader.into_inner()))).map_err(|payload| {
                let cause = payload.downcast::<String>().unwrap_or_default();
                anyhow!("the JPEG is cut short or damaged ({cause})")
            })??
        }
        _ => bail!("it is not PNG, JPEG or WebP"),
    };
    picture.apply_orientation(orientation);
    Ok(picture.into_rgb8())
}

fn check_size(width: u32, height: u32) -> Result<()> {
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "{width}×{height} is over the limit of {} million pixels",
        MAX_PIXELS / 1_000_000
    );
    Ok(())
}

fn damaged(format: &str) -> impl Fn(ImageError) -> anyhow::Error {
    move |error| anyhow!("the {format} is cut short or damaged ({error})")
}

/// The lossy decoder fills in for missing bytes, so the length in the header is checked first.
fn webp(mut file: impl BufRead + Seek) -> Result<(DynamicImage, Orientation)> {
    let mut header = [[0; 4]; 2];
    file.read_exact(header.as_flattened_mut())?;
    let promised = 8 + u64::from(u32::from_le_bytes(header[1]));
    ensure!(file.seek(SeekFrom::End(0))? >= promised, "the WebP is cut short");
    file.rewind()?;
    plain(WebPDecoder::new(file).map_err(damaged("WebP"))?, "WebP")
}

fn plain(mut decoder: impl ImageDecoder, format: &str) -> Result<(DynamicImage, Orientation)> {
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    let orientation = decoder.orientation()?;
    let picture = DynamicImage::from_decoder(decoder).map_err(damaged(format))?;
    if picture.as_flat_samples_u16().is_none() {
        return Ok((picture, orientation));
    }
    // Pillow keeps the high byte of a 16-bit sample, where `image` would round.
    let high = picture.into_rgb16().iter().map(|v| (v >> 8) as u8).collect();
    Ok((rgb(width, height, high)?, orientation))
}

/// JPEG decoders differ in the last bit, and that moves the embedding by far
/// more than 1e-3. So this is the decoder that Pillow uses: libjpeg-turbo's.
fn jpeg(file: impl BufRead) -> Result<(DynamicImage, Orientation)> {
    let decoder =
        Decompress::with_markers(&[Marker::APP(1)]).from_reader(file.chain(BufReader::new(CutShort)))?;
    let (width, height) = (decoder.width() as u32, decoder.height() as u32);
    check_size(width, height)?;
    let orientation = decoder
        .markers()
        .find_map(|marker| Orientation::from_exif_chunk(marker.data.strip_prefix(b"Exif\0\0")?))
        .unwrap_or(Orientation::NoTransforms);
    let pixels = match decoder.color_space() {
        ColorSpace::JCS_CMYK | ColorSpace::JCS_YCCK => decoder
            .to_colorspace(ColorSpace::JCS_CMYK)?
            .read_scanlines::<[u8; 4]>()?
            .into_iter()
            // Adobe stores inks inverted, so each value is the light that remains.
            .flat_map(|[c, m, y, k]| {
                [c, m, y].map(|light| ((u32::from(light) * u32::from(k) + 127) / 255) as u8)
            })
            .collect(),
        _ => decoder.rgb()?.read_scanlines()?,
    };
    Ok((rgb(width, height, pixels)?, orientation))
}

fn rgb(width: u32, height: u32, pixels: Vec<u8>) -> Result<DynamicImage> {
    let picture = RgbImage::from_raw(width, height, pixels).context("pixels are missing")?;
    Ok(picture.into())
}

/// Fails where the file ends. At a plain end of file, libjpeg paints the rest grey.
struct CutShort;

impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("the file ends early"))
    }
}
