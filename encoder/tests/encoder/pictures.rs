//! Pictures as cameras and editors save them, and folders of them.

use std::io::Cursor;

use encoder::read_picture;
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};

use crate::generated::{Graph, LEVELS, counting, levels};
use crate::run::{Folder, encode};

fn saved(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[test]
fn depth_alpha_grey_and_format_give_the_same_pixels() {
    let plain = DynamicImage::from(RgbImage::from_fn(9, 5, |x, y| Rgb([(x * 25 + y) as u8; 3])));
    let (folder, png, webp) = (Folder::new(), ImageFormat::Png, ImageFormat::WebP);
    for (picture, format) in [
        (plain.to_rgb16().into(), png),
        (plain.to_luma_alpha16().into(), png),
        (plain.to_luma8().into(), png),
        (plain.to_rgba8().into(), webp),
        (plain.clone(), webp),
    ] {
        let path = folder.write("misnamed.jpg", saved(&picture, format));
        assert_eq!(
            read_picture(&path).unwrap(),
            plain.to_rgb8(),
            "{:?}",
            picture.color()
        );
    }
    let whole = saved(&plain, webp);
    let error = read_picture(&folder.write("cut.webp", &whole[..whole.len() - 2])).unwrap_err();
    assert!(format!("{error:#}").contains("cut short"));
}

#[test]
fn a_folder_gives_its_pictures_and_videos_in_order_of_name() {
    let folder = Folder::new();
    let model = Graph::mean(&[]).save(&folder, LEVELS);
    let grey = |level| {
        saved(
            &RgbImage::from_pixel(4, 4, Rgb([level; 3])).into(),
            ImageFormat::Png,
        )
    };
    folder.write("in/c/10.png", grey(30));
    folder.write("in/c/2.png", grey(20));
    folder.write("in/a.PNG", grey(10));
    folder.write("in/b.y4m", counting("24:1", 2));
    folder.write("in/._a.PNG", "a resource fork");
    folder.write("in/notes.txt", "text");
    let (summary, rows) = folder.embed(encode().args(["in", "--model"]).arg(&model));
    assert_eq!(levels(&rows), [10, 0, 1, 20, 30]);
    assert_eq!(summary["inputs"][2]["first_row"], 3);

    folder.write("other/notes.txt", "text");
    folder.assert_refuses(encode().arg("other"), "holds no picture or video");
}
