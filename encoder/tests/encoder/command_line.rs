//! `encoder encode`: its output, its choice of path, and bad pictures.

use std::fs;

use serde_json::json;

use crate::run::{Folder, assert_fails_with, command, encode};
use crate::{assert_matches_pytorch, data};

#[test]
fn saves_one_row_for_each_input_in_order() {
    let inputs = ["landscape.jpg", "pattern.png"];
    let (summary, rows) = Folder::new().embed(encode().args(inputs.map(data)));
    assert_eq!(
        (&summary["frames"], &summary["path"], &summary["fallbacks"]),
        (&json!(2), &json!("primary"), &json!([]))
    );
    assert_eq!(rows.len(), 2);
    for (name, row) in inputs.iter().zip(rows) {
        assert_matches_pytorch(name, &row);
    }
}

#[test]
fn auto_falls_back_and_says_why() {
    let output = encode()
        .arg(data("small.png"))
        .arg("--json")
        .env("ORT_DYLIB_PATH", "/no/such/runtime.so")
        .unwrap();
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(summary["path"], "fallback");
    assert_eq!(summary["provider"], "rten");
    assert_eq!(summary["fallbacks"][0]["from"], "onnxruntime/cpu");
    assert!(
        summary["fallbacks"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("/no/such/runtime.so")
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("/no/such/runtime.so"));
}

#[test]
fn a_forced_path_never_switches() {
    let mut command = encode();
    command
        .arg(data("small.png"))
        .arg("--path=primary")
        .env("ORT_DYLIB_PATH", data("small.png"));
    assert_fails_with(&mut command, "the primary path cannot load");
}

#[test]
fn a_bad_picture_is_named_and_the_old_output_stays() {
    let half = |name| {
        let bytes = fs::read(data(name)).unwrap();
        bytes[..bytes.len() / 2].to_vec()
    };
    let mut huge = fs::read(data("grey.jpg")).unwrap();
    let frame_header = huge
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    huge[frame_header + 5..][..4].fill(0xf0);

    let mut gap = fs::read(data("landscape.jpg")).unwrap();
    gap.drain(gap.len() * 3 / 5..gap.len() * 4 / 5);

    for (bytes, cause) in [
        (gap, "damaged"),
        (half("landscape.jpg"), "JPEG is cut short"),
        (half("turned.jpg"), "JPEG is cut short"),
        (half("pattern.png"), "PNG is cut short"),
        (huge, "over the limit"),
        (Vec::new(), "bad.png: it is empty"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("bad.png"), bytes).unwrap();
        fs::write(folder.path().join("out.npy"), "old").unwrap();
        assert_fails_with(
            encode()
                .current_dir(&folder)
                .args(["bad.png", "--out", "out.npy"]),
            cause,
        );
        assert_eq!(fs::read(folder.path().join("out.npy")).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}

#[test]
fn the_output_never_replaces_an_input() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(data("small.png"), folder.path().join("a.png")).unwrap();
    assert_fails_with(
        encode()
            .current_dir(&folder)
            .args(["a.png", "--out", "./a.png"]),
        "would overwrite",
    );
    fs::write(folder.path().join("m.toml"), "").unwrap();
    let arguments = ["a.png", "--model", "m.onnx", "--out", "m.toml"];
    assert_fails_with(
        encode().current_dir(&folder).args(arguments),
        "would overwrite",
    );
    let mut profile = command("profile");
    profile
        .current_dir(&folder)
        .arg(data("small.png"))
        .args(["--trace", "a.png"]);
    assert_fails_with(&mut profile, "would overwrite");
}
