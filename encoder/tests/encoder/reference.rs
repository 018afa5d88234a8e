//! Both paths against PyTorch.

use encoder::{Encoder, Frame, Options, PathChoice, read_picture};

use crate::{assert_matches_pytorch, data};

const PICTURES: [&str; 6] =
    ["pattern.png", "small.png", "landscape.jpg", "turned.jpg", "grey.jpg", "cmyk.jpg"];

fn frame(name: &str, side: usize) -> Frame {
    Frame::new(&read_picture(&data(name)).unwrap(), side).unwrap()
}

fn check(path: PathChoice, engine: &str) {
    let mut encoder = Encoder::load(Options { path, ..Options::default() }).unwrap();
    assert_eq!(encoder.route().engine, engine);
    for name in PICTURES {
        assert_matches_pytorch(name, &encoder.encode(&frame(name, 224)).unwrap());
    }
    let small = frame("pattern.png", 112);
    assert!(encoder.encode(&small).unwrap_err().to_string().contains("loaded for 224"));

    let mut encoder = Encoder::load(Options { path, side: 112, threads: None }).unwrap();
    assert_matches_pytorch("pattern.png at 112", &encoder.encode(&small).unwrap());
}

#[test]
fn the_primary_path_matches_pytorch() {
    check(PathChoice::Primary, "onnxruntime");
}

#[test]
fn the_fallback_path_matches_pytorch() {
    check(PathChoice::Fallback, "rten");
}

#[test]
fn a_side_that_patches_do_not_fill_is_refused() {
    let error = Encoder::load(Options { side: 100, ..Options::default() }).err().unwrap();
    assert!(error.to_string().contains("multiple of 14"));
}
