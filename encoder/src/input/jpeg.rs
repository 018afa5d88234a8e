//! Decodes JPEG. Decoders differ in the last bit, and that moves the embedding by far
//! more than 1e-3. So this is the decoder that Pillow uses: libjpeg-turbo's.

use std::ffi::c_int;
use std::io::{self, BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::{Result, anyhow};
use image::DynamicImage;
use image::metadata::Orientation;
use mozjpeg::{ColorSpace, Decompress, Marker};
use mozjpeg_sys::{
    JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC, jpeg_common_struct, jpeg_error_mgr,
};

use super::orientation::{EXIF_PREFIX, from_metadata};
use super::pixels::{check_size, rgb};

const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

pub(super) fn decode(file: impl BufRead) -> Result<(DynamicImage, Orientation)> {
    // libjpeg can't return an error, so its handlers unwind with the message's code.
    catch_unwind(AssertUnwindSafe(|| unwinding(file))).map_err(|payload| {
        let code = payload.downcast::<c_int>().unwrap_or_default();
        anyhow!(
            "the JPEG is cut short, damaged, or of a rare kind such as 12-bit \
             (libjpeg's code {code})"
        )
    })?
}

fn unwinding(file: impl BufRead) -> Result<(DynamicImage, Orientation)> {
    let decoder = Decompress::builder()
        .with_err(strict_handlers())
        .with_markers(&[Marker::APP(1)])
        .from_reader(file.chain(BufReader::new(CutShort)))?;
    let (width, height) = (decoder.width() as u32, decoder.height() as u32);
    check_size(width, height)?;
    let segment = |prefix: &[u8]| {
        let mut markers = decoder.markers();
        markers.find_map(|marker| marker.data.strip_prefix(prefix))
    };
    let orientation = from_metadata(segment(EXIF_PREFIX), segment(XMP_PREFIX));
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

/// By default libjpeg only warns of lost or garbled picture data, and paints grey in
/// its place.
#[expect(unsafe_code, reason = "mozjpeg has no safe way to hear of a warning")]
fn strict_handlers() -> jpeg_error_mgr {
    fn code(decoder: &jpeg_common_struct) -> c_int {
        // SAFETY: libjpeg found the calling handler through this same pointer.
        unsafe { (*decoder.err).msg_code }
    }
    extern "C-unwind" fn fail(decoder: &mut jpeg_common_struct) {
        resume_unwind(Box::new(code(decoder)));
    }
    extern "C-unwind" fn warn(decoder: &mut jpeg_common_struct, _level: c_int) {
        if [JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC].contains(&code(decoder)) {
            fail(decoder);
        }
    }
    // SAFETY: the struct holds numbers, raw pointers and optional functions, for which
    // zero is valid.
    let mut handlers: jpeg_error_mgr = unsafe { std::mem::zeroed() };
    // SAFETY: it only fills in the struct.
    unsafe { mozjpeg_sys::jpeg_std_error(&mut handlers) };
    handlers.error_exit = Some(fail);
    handlers.emit_message = Some(warn);
    handlers
}

/// Fails where the file ends. At a plain end of file, libjpeg paints the rest grey.
struct CutShort;

impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("the file ends early"))
    }
}
