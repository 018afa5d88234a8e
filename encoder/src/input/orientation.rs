//! Reads how a picture must be rotated and mirrored to be upright. It looks in the places
//! where Pillow's `exif_transpose` looks: EXIF first, and then XMP.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use image::metadata::Orientation;

/// JPEG puts this before its EXIF data, and some writers do so in PNG and WebP too.
pub(super) const EXIF_PREFIX: &[u8] = b"Exif\0\0";

pub(super) fn from_metadata(exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Orientation {
    exif.map(|exif| exif.strip_prefix(EXIF_PREFIX).unwrap_or(exif))
        .and_then(Orientation::from_exif_chunk)
        .or_else(|| from_xmp(xmp?))
        .unwrap_or(Orientation::NoTransforms)
}

/// XMP writes the value as an attribute or as an element.
fn from_xmp(xmp: &[u8]) -> Option<Orientation> {
    let xmp = String::from_utf8_lossy(xmp);
    let (_, rest) = xmp.split_once("tiff:Orientation")?;
    let value = rest.trim_start_matches(['=', '"', '\'', '>']);
    Orientation::from_exif(value.get(..1)?.parse().ok()?)
}

/// A PNG's metadata may follow its pixels, where `image` doesn't look.
pub(super) fn of_png(path: &Path) -> Result<Orientation> {
    let mut png = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
    // Damage to the pixels is reported when they are decoded.
    _ = png.finish();
    let info = png.info();
    let text = |keyword: &str| {
        let plain = info.uncompressed_latin1_text.iter();
        let plain = plain.filter(|chunk| chunk.keyword == keyword);
        let compressed = info.compressed_latin1_text.iter();
        let compressed = compressed.filter(|chunk| chunk.keyword == keyword);
        let utf8 = info
            .utf8_text
            .iter()
            .filter(|chunk| chunk.keyword == keyword);
        // `decompress_text` has a limit on the size, which `get_text` alone lacks.
        let compressed = compressed
            .cloned()
            .filter_map(|mut chunk| chunk.decompress_text().and_then(|()| chunk.get_text()).ok());
        let utf8 = utf8
            .cloned()
            .filter_map(|mut chunk| chunk.decompress_text().and_then(|()| chunk.get_text()).ok());
        let plain = plain.map(|chunk| chunk.text.clone());
        plain.chain(compressed).chain(utf8).next()
    };
    // ImageMagick writes three lines of heading, and then the EXIF data in hexadecimal.
    let raw_profile = text("Raw profile type exif")
        .and_then(|text| hex::decode(text.split('\n').skip(3).collect::<String>()).ok());
    Ok(from_metadata(
        info.exif_metadata.as_deref().or(raw_profile.as_deref()),
        text("XML:com.adobe.xmp").as_deref().map(str::as_bytes),
    ))
}

/// EXIF data is laid out as a TIFF file, so the same reader serves.
pub(super) fn of_tiff(path: &Path) -> Result<Orientation> {
    Ok(from_metadata(Some(&std::fs::read(path)?), None))
}
