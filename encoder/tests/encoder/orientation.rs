//! Each format's way to say that a picture is rotated or mirrored.

use std::fs;

use assert_cmd::Command;
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, ImageEncoder, Rgb, RgbImage};
use png::chunk::{self, ChunkType};

use crate::generated::{Graph, LEVELS, Step};
use crate::run::{Folder, encode};

const SIDE: u32 = 16;

/// For each EXIF orientation from 1 to 8, the stored quarters in the order in which the upright
/// picture is read. Pillow's `exif_transpose` gives these.
const UPRIGHT: [&str; 8] = [
    "0123", "1032", "3210", "2301", "0213", "2031", "3120", "1302",
];

/// Its quarters have the grey levels 30, 90, 150 and 210.
fn stored() -> RgbImage {
    let quarter = |x, y| (2 * x / SIDE + 2 * (2 * y / SIDE)) as u8;
    RgbImage::from_fn(SIDE, SIDE, |x, y| Rgb([30 + 60 * quarter(x, y); 3]))
}

/// Checks that the file which `make` writes for each orientation gives `frames` upright frames.
#[track_caller]
fn assert_upright(name: &str, frames: usize, make: impl Fn(&Folder, u8) -> Vec<u8>) {
    let folder = Folder::new();
    let pool = Step(
        "AveragePool",
        &[("kernel_shape", &[8, 8]), ("strides", &[8, 8])],
    );
    let quarters = Graph {
        steps: vec![pool, Step("Flatten", &[])],
        output: ("quarters", vec![0, 12]),
        ..Graph::mean(&[])
    };
    let mut command = encode();
    command.args(["--path=fallback", "--fps=source", "--model"]);
    command.arg(quarters.save(&folder, LEVELS));
    for orientation in 1..=8 {
        command.arg(folder.write(&format!("{orientation}-{name}"), make(&folder, orientation)));
    }
    let order = |row: &Vec<f32>| -> String {
        let quarters = row[..4].iter();
        quarters
            .map(|level| (*level as u8 / 60).to_string())
            .collect()
    };
    let found: Vec<_> = folder.embed(&mut command).1.iter().map(order).collect();
    assert_eq!(
        found,
        UPRIGHT.map(|order| vec![order; frames]).concat(),
        "{name}"
    );
}

/// A little-endian TIFF file, with these tags of type SHORT, and then the data.
fn tiff(tags: &[(u16, u16)], data: &[u8]) -> Vec<u8> {
    let mut words = vec![0x4949, 42, 8, 0, tags.len() as u16];
    words.extend(
        tags.iter()
            .flat_map(|&(tag, value)| [tag, 3, 1, 0, value, 0]),
    );
    words.extend([0, 0]);
    let header = words.into_iter().flat_map(u16::to_le_bytes);
    header.chain(data.iter().copied()).collect()
}

fn exif(orientation: u8) -> Vec<u8> {
    tiff(&[(274, orientation.into())], &[])
}

fn prefixed_exif(orientation: u8) -> Vec<u8> {
    [b"Exif\0\0", &*exif(orientation)].concat()
}

fn xmp(orientation: u8) -> String {
    match orientation % 2 {
        0 => format!("<rdf:Description tiff:Orientation=\"{orientation}\"/>"),
        _ => format!("<tiff:Orientation>{orientation}</tiff:Orientation>"),
    }
}

/// With a chunk before or after the pixels.
fn png(frames: u32, kind: ChunkType, content: &[u8], is_before: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut png = png::Encoder::new(&mut bytes, SIDE, SIDE);
    png.set_color(png::ColorType::Rgb);
    if frames > 1 {
        png.set_animated(frames, 0).unwrap();
    }
    let mut png = png.write_header().unwrap();
    if is_before {
        png.write_chunk(kind, content).unwrap();
    }
    (0..frames).for_each(|_| png.write_image_data(&stored()).unwrap());
    if !is_before {
        png.write_chunk(kind, content).unwrap();
    }
    png.finish().unwrap();
    bytes
}

fn jpeg(segment: &[u8]) -> Vec<u8> {
    let mut jpeg = mozjpeg::Compress::new(mozjpeg::ColorSpace::JCS_RGB);
    jpeg.set_size(SIDE as usize, SIDE as usize);
    let mut jpeg = jpeg.start_compress(Vec::new()).unwrap();
    jpeg.write_marker(mozjpeg::Marker::APP(1), segment);
    jpeg.write_scanlines(&stored()).unwrap();
    jpeg.finish().unwrap()
}

fn webp(exif: Vec<u8>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut webp = WebPEncoder::new_lossless(&mut bytes);
    webp.set_exif_metadata(exif).unwrap();
    webp.write_image(&stored(), SIDE, SIDE, ExtendedColorType::Rgb8)
        .unwrap();
    bytes
}

#[test]
fn png_jpeg_and_webp_are_upright_wherever_they_keep_the_orientation() {
    assert_upright("early.png", 1, |_, n| png(1, chunk::eXIf, &exif(n), true));
    assert_upright("late.png", 1, |_, n| png(1, chunk::eXIf, &exif(n), false));
    assert_upright("text.png", 1, |_, n| {
        let digits = hex::encode(prefixed_exif(n));
        let text = format!("Raw profile type exif\0\nexif\n      32\n{digits}\n");
        png(1, chunk::tEXt, text.as_bytes(), false)
    });
    assert_upright("xmp.png", 1, |_, n| {
        let text = format!("XML:com.adobe.xmp\0\0\0\0\0{}", xmp(n));
        png(1, chunk::iTXt, text.as_bytes(), true)
    });
    assert_upright("exif.jpg", 1, |_, n| jpeg(&prefixed_exif(n)));
    assert_upright("xmp.jpg", 1, |_, n| {
        jpeg(format!("http://ns.adobe.com/xap/1.0/\0{}", xmp(n)).as_bytes())
    });
    assert_upright("plain.webp", 1, |_, n| webp(exif(n)));
    assert_upright("prefixed.webp", 1, |_, n| webp(prefixed_exif(n)));
}

#[test]
#[ignore = "needs ffmpeg"]
fn tiff_animated_png_and_motion_jpeg_are_upright() {
    assert_upright("still.tif", 1, |_, n| {
        let (side, pixels) = (SIDE as u16, image::imageops::grayscale(&stored()));
        // Width, height, bits, black is zero, the pixels' offset, orientation, rows and bytes.
        let tags = [256, 257, 258, 262, 273, 274, 278, 279];
        let values = [side, side, 8, 1, 14 + 12 * 8, n.into(), side, side * side];
        tiff(&Vec::from_iter(tags.into_iter().zip(values)), &pixels)
    });
    assert_upright("moving.png", 3, |_, n| png(3, chunk::eXIf, &exif(n), true));
    assert_upright("moving.mjpeg", 3, |_, n| jpeg(&prefixed_exif(n)).repeat(3));
}

/// Overwrites bytes in each box of this type. `offset` counts from the start of that type.
fn patch(file: &mut [u8], kind: &[u8; 4], offset: usize, bytes: &[u8]) {
    let places = Vec::from_iter((0..file.len()).filter(|&at| file[at..].starts_with(kind)));
    for place in places {
        file[place + offset..][..bytes.len()].copy_from_slice(bytes);
    }
}

/// The files are [`stored`], from `avifenc --irot 1 --imir 1`.
#[test]
#[ignore = "needs ffmpeg"]
fn a_still_or_animated_avif_is_upright_and_whole() {
    // Quarter turns anticlockwise, and then a mirror: 0 is top to bottom, and 1 left to right.
    let turns = [0, 0, 2, 0, 3, 3, 3, 1];
    let mirrors = [None, Some(1), None, Some(0), Some(1), None, Some(0), None];
    for (name, frames) in [("quarters.avif", 1), ("quarters-animated.avif", 3)] {
        assert_upright(name, frames, |_, n| {
            let mut file = fs::read(crate::data(name)).unwrap();
            patch(&mut file, b"irot", 4, &[turns[usize::from(n) - 1]]);
            match mirrors[usize::from(n) - 1] {
                Some(mode) => patch(&mut file, b"imir", 4, &[mode]),
                None => patch(&mut file, b"imir", 0, b"free"),
            }
            file
        });
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_follows_its_display_matrix() {
    // The entries a, b, c and d, which take the point (x, y) to (ax + cy, bx + dy).
    let matrices: [[i32; 4]; 8] = [
        [1, 0, 0, 1],
        [-1, 0, 0, 1],
        [-1, 0, 0, -1],
        [1, 0, 0, -1],
        [0, 1, 1, 0],
        [0, 1, -1, 0],
        [0, -1, -1, 0],
        [0, -1, 1, 0],
    ];
    assert_upright("video.mov", 3, |folder, n| {
        stored().save(folder.path("in.png")).unwrap();
        Command::new("ffmpeg")
            .current_dir(folder.path(""))
            .args("-y -loop 1 -i in.png -frames:v 3 -c:v png out.mov".split(' '))
            .unwrap();
        let mut video = fs::read(folder.path("out.mov")).unwrap();
        for (offset, entry) in [44, 48, 56, 60]
            .into_iter()
            .zip(matrices[usize::from(n) - 1])
        {
            patch(&mut video, b"tkhd", offset, &(entry << 16).to_be_bytes());
        }
        video
    });
}
