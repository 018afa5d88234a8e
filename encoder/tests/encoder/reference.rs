//! Both paths against PyTorch.

use encoder::{Encoder, Model, Precision, Rung, read_picture};

use crate::run::options;
use crate::{assert_matches_pytorch, data};

const PICTURES: [&str; 6] = [
    "pattern.png",
    "small.png",
    "landscape.jpg",
    "turned.jpg",
    "grey.jpg",
    "cmyk.jpg",
];

fn check(rung: Rung) {
    let [usual, small] = [224, 112].map(|side| Model::dinov2(side, Precision::Fp32).unwrap());
    let input = |model: &Model, name| model.prepare(&read_picture(&data(name)).unwrap()).unwrap();
    let mut encoder = Encoder::load(&usual, options(&[rung])).unwrap();
    assert_eq!(encoder.rung(), rung);
    for name in PICTURES {
        assert_matches_pytorch(name, &encoder.encode(&input(&usual, name)).unwrap().values);
    }
    let input = input(&small, "pattern.png");
    assert!(
        encoder
            .encode(&input)
            .unwrap_err()
            .to_string()
            .contains("takes [1, 3, 224, 224]")
    );

    let mut encoder = Encoder::load(&small, options(&[rung])).unwrap();
    assert_matches_pytorch(
        "pattern.png at 112",
        &encoder.encode(&input).unwrap().values,
    );
}

#[test]
fn the_primary_path_matches_pytorch() {
    check(Rung::Cpu);
}

#[test]
fn the_fallback_path_matches_pytorch() {
    check(Rung::Rten);
}

#[test]
fn int8_stays_close_and_no_frame_depends_on_another() {
    let [exact, rounded] =
        [Precision::Fp32, Precision::Int8].map(|precision| Model::dinov2(112, precision).unwrap());
    let [picture, other] = ["landscape.jpg", "pattern.png"]
        .map(|name| exact.prepare(&read_picture(&data(name)).unwrap()).unwrap());
    let expected = Encoder::load(&exact, options(&[Rung::Cpu]))
        .unwrap()
        .encode(&picture)
        .unwrap();
    for rung in [Rung::Cpu, Rung::Rten] {
        let mut encoder = Encoder::load(&rounded, options(&[rung])).unwrap();
        let [first, _, again] =
            [&picture, &other, &picture].map(|input| encoder.encode(input).unwrap());
        assert_eq!(first, again);
        assert!(
            (0.99..0.999_99).contains(&first.cosine(&expected)),
            "{rung}: {}",
            first.cosine(&expected)
        );
    }
}

#[test]
fn a_side_that_patches_do_not_fill_is_refused() {
    assert!(
        Model::dinov2(100, Precision::Fp32)
            .unwrap_err()
            .to_string()
            .contains("multiple of 14")
    );
}
