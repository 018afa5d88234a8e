//! The user's own models: frames, clips and tiles, and their settings.

use rten_onnx::onnx::DataType;
use serde_json::json;

use crate::generated::{Graph, LEVELS, counting, levels, video};
use crate::run::{Folder, encode};

#[test]
fn a_clip_model_with_h3s_signature_is_tiled_and_cut_into_clips() {
    let folder = Folder::new();
    let model = Graph::h3().save(&folder, &format!("{LEVELS}multiple-of = 32\ndrop-last = 3"));
    folder.write(
        "in.y4m",
        video([448, 288], "24:1", 22, |frame, x, y| {
            frame + x / 16 + 10 * (y / 16)
        }),
    );
    let (summary, rows) = folder.embed(encode().args(["in.y4m", "--model"]).arg(&model));
    assert_eq!(
        (&summary["frames"], &summary["embedding_shape"]),
        (&json!(22), &json!([48, 18, 28]))
    );
    // 17k + 5 frames give 5k + 2 latent ones.
    assert_eq!(levels(&rows), [0, 4, 8, 12, 16, 17, 21]);
    for (at, value) in rows[1].iter().enumerate() {
        assert_eq!(
            value.round() as usize,
            4 + at % 28 + 10 * (at / 28 % 18),
            "at {at}"
        );
    }

    for (frames, expected) in [(17, &[0, 4, 8, 12, 16][..]), (7, &[0, 4, 6])] {
        folder.write(
            "in.y4m",
            video([256, 256], "24:1", frames, |frame, _, _| frame),
        );
        let (_, rows) = folder.embed(encode().args(["in.y4m", "--model"]).arg(&model));
        assert_eq!(
            levels(&rows),
            expected,
            "no real frame of {frames} is dropped"
        );
    }

    let (summary, _) = folder.embed(
        encode()
            .arg(crate::data("small.png"))
            .arg("--model")
            .arg(&model),
    );
    assert_eq!(summary["rows"], 1);
}

#[test]
fn half_precision_and_open_sides_work_on_both_paths() {
    let folder = Folder::new();
    folder.write("in.y4m", counting("24:1", 3));
    let graph = Graph {
        element: DataType::FLOAT16,
        input: ("pixels", vec![0, 3, 0, 0]),
        ..Graph::mean(&[])
    };
    let model = graph.save(&folder, &format!("{LEVELS}width = 8\nheight = 4"));
    for path in ["primary", "fallback"] {
        let (summary, rows) = folder.embed(
            encode()
                .args(["in.y4m", "--path", path, "--model"])
                .arg(&model),
        );
        assert_eq!(
            (levels(&rows), &summary["path"]),
            (vec![0, 1, 2], &json!(path))
        );
    }
}

#[test]
fn a_model_that_cannot_be_fed_says_why() {
    let folder = Folder::new();
    folder.write("in.y4m", counting("24:1", 1));
    let shaped = |shape: &[i64]| Graph {
        input: ("pixels", shape.into()),
        ..Graph::mean(&[])
    };
    for (graph, settings, cause) in [
        (shaped(&[0, 3, 0, 0]), "", "leaves `width` open"),
        (shaped(&[8, 3, 16, 16]), "", "batch is fixed at 8"),
        (shaped(&[0, 77]), "", "its input is [?,77]"),
        (shaped(&[1, 3, 99_999, 99_999]), "", "over the limit"),
        (Graph::mean(&[]), "width = 9", "its graph takes 16"),
        (Graph::mean(&[]), "fsp = 9", "unknown field `fsp`"),
        (
            Graph::mean(&[]),
            "mean = [124, 116, 104]",
            "divide them by 255",
        ),
        (Graph::mean(&[]), "std = [58, 57, 57]", "divide them by 255"),
        (Graph::mean(&[]), "mean = [0, 0, 0, 0]", "three numbers"),
        (Graph::mean(&[]), "short-edge = 2", "at least the input's"),
        (Graph::mean(&[]), "output = 'pooled'", "out of: mean"),
        (Graph::h3(), "tile-overlap = 7", "multiple of 16"),
    ] {
        let model = graph.save(&folder, settings);
        folder.assert_refuses(encode().args(["in.y4m", "--model"]).arg(model), cause);
    }
    folder.assert_refuses(encode().args(["in.y4m", "--model", "in.y4m"]), "not ONNX");
}
