//! Finds the primary picture of an AVIF or HEIC file, and its rotation and mirroring.
//!
//! Both formats are HEIF: nested boxes, each with a size and a type of four letters. The `meta`
//! box names the primary item in `pitm`, lists properties in `iprp/ipco`, and gives them to
//! items in `iprp/ipma`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use image::metadata::Orientation;

pub(super) struct Primary {
    pub id: u32,
    pub orientation: Orientation,
}

/// Returns `None` for a file of another format.
pub(super) fn primary(path: &Path) -> Result<Option<Primary>> {
    let mut start = Vec::new();
    File::open(path)?.take(1024).read_to_end(&mut start)?;
    let brands = find(&start, b"ftyp").unwrap_or_default();
    let is_picture = |brand: &[u8]| matches!(brand, b"mif1" | b"avif" | b"heic");
    if !brands.chunks(4).any(is_picture) {
        return Ok(None);
    }
    let file = std::fs::read(path)?;
    // An animation need not have a still picture.
    let Some(meta) = find(&file, b"meta") else {
        return Ok(None);
    };
    let primary = read_meta(meta).context("its list of pictures is cut short or damaged")?;
    Ok(Some(primary))
}

fn read_meta(mut meta: &[u8]) -> Option<Primary> {
    let _version_and_flags = number(&mut meta, 4)?;
    let mut pitm = find(meta, b"pitm")?;
    let version = number(&mut pitm, 4)? >> 24;
    let id = number(&mut pitm, if version == 0 { 2 } else { 4 })?;

    let iprp = find(meta, b"iprp")?;
    let properties: Vec<_> = boxes(find(iprp, b"ipco")?).collect();
    // The transforms so far, as a left-to-right mirror and then quarter turns anticlockwise.
    let (mut is_mirrored, mut turns) = (false, 0);
    for (_, ipma) in boxes(iprp).filter(|(kind, _)| kind == b"ipma") {
        for index in property_indexes(ipma, id)? {
            let (kind, content) = properties.get(index)?;
            match kind {
                b"irot" => turns = (turns + (content.first()? & 3)) % 4,
                b"imir" => {
                    // A mirror reverses the turns before it. Mode 0 swaps the top and the
                    // bottom, which is a left-to-right mirror and a half turn.
                    let half_turn = if content.first()? & 1 == 0 { 2 } else { 0 };
                    (is_mirrored, turns) = (!is_mirrored, (4 - turns + half_turn) % 4);
                }
                _ => {}
            }
        }
    }
    let orientation = match (is_mirrored, turns) {
        (false, 0) => Orientation::NoTransforms,
        (false, 1) => Orientation::Rotate270,
        (false, 2) => Orientation::Rotate180,
        (false, _) => Orientation::Rotate90,
        (true, 0) => Orientation::FlipHorizontal,
        (true, 1) => Orientation::Rotate90FlipH,
        (true, 2) => Orientation::FlipVertical,
        (true, _) => Orientation::Rotate270FlipH,
    };
    Some(Primary {
        id: id as u32,
        orientation,
    })
}

/// The places in `ipco` of an item's properties, in the order in which they apply.
fn property_indexes(mut ipma: &[u8], item: u64) -> Option<Vec<usize>> {
    let version_and_flags = number(&mut ipma, 4)?;
    let id_bytes = if version_and_flags >> 24 == 0 { 2 } else { 4 };
    let index_bytes = if version_and_flags & 1 == 0 { 1 } else { 2 };
    let mut indexes = Vec::new();
    for _ in 0..number(&mut ipma, 4)? {
        let id = number(&mut ipma, id_bytes)?;
        for _ in 0..number(&mut ipma, 1)? {
            // The top bit marks a property as essential. The rest counts from 1, and 0 is none.
            let index = number(&mut ipma, index_bytes)? as usize % (1 << (8 * index_bytes - 1));
            indexes.extend(index.checked_sub(1).filter(|_| id == item));
        }
    }
    Some(indexes)
}

fn find<'a>(bytes: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    Some(boxes(bytes).find(|(kind, _)| kind == wanted)?.1)
}

/// The type and the content of each whole box.
fn boxes(mut bytes: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    std::iter::from_fn(move || {
        let size = number(&mut bytes, 4)?;
        let kind = bytes.split_off(..4)?.try_into().ok()?;
        let length = match size {
            0 => bytes.len() as u64,
            1 => number(&mut bytes, 8)?.checked_sub(16)?,
            _ => size.checked_sub(8)?,
        };
        Some((kind, bytes.split_off(..usize::try_from(length).ok()?)?))
    })
}

/// Takes a big-endian number of `length` bytes from the front.
fn number(bytes: &mut &[u8], length: usize) -> Option<u64> {
    let digits = bytes.split_off(..length)?.iter();
    Some(digits.fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boxed(kind: &str, parts: &[&[u8]]) -> Vec<u8> {
        let content = parts.concat();
        let size = (8 + content.len() as u32).to_be_bytes();
        [&size, kind.as_bytes(), &content].concat()
    }

    #[test]
    fn only_the_primary_items_transforms_count_and_damage_is_no_panic() {
        let properties = [
            boxed("irot", &[&[2]]),
            boxed("irot", &[&[1]]),
            boxed("imir", &[&[0]]),
        ];
        // Version 1, with wide indexes. Item 1 has the first property, and item 2 the others.
        let header = [1, 0, 0, 1, 0, 0, 0, 2];
        let items: [&[u8]; 2] = [&[0, 0, 0, 1, 1, 0, 1], &[0, 0, 0, 2, 2, 128, 2, 128, 3]];
        let ipma = boxed("ipma", &[&header, &items.concat()]);
        let iprp = boxed("iprp", &[&boxed("ipco", &[&properties.concat()]), &ipma]);
        let meta = [vec![0; 4], boxed("pitm", &[&[0, 0, 0, 0, 0, 2]]), iprp].concat();
        let primary = read_meta(&meta).unwrap();
        assert_eq!(
            (primary.id, primary.orientation),
            (2, Orientation::Rotate90FlipH)
        );

        for place in 0..meta.len() {
            assert!(read_meta(&meta[..place]).is_none());
            for byte in [0, 1, 255] {
                let mut damaged = meta.clone();
                damaged[place] = byte;
                read_meta(&damaged);
            }
        }
    }
}
