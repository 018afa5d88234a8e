//! Sampling by timestamp, containers, and damaged videos.

use std::fs;

use assert_cmd::Command;
use serde_json::Value;

use crate::generated::{Graph, LEVELS, counting, levels};
use crate::run::{Folder, encode};

fn folder() -> Folder {
    let folder = Folder::new();
    Graph::mean(&[]).save(&folder, LEVELS);
    folder
}

fn command(arguments: &[&str]) -> Command {
    let mut command = encode();
    command.args(["--model", "model.onnx"]).args(arguments);
    command
}

fn sampled(folder: &Folder, arguments: &[&str]) -> (Value, Vec<usize>) {
    let (summary, rows) = folder.embed(&mut command(arguments));
    (summary, levels(&rows))
}

fn ffmpeg(folder: &Folder, arguments: &str) {
    Command::new("ffmpeg")
        .current_dir(folder.path(""))
        .args(["-y", "-i", "in.y4m"])
        .args(arguments.split(' '))
        .unwrap();
}

#[test]
fn one_second_at_60_fps_gives_24_frames() {
    let folder = folder();
    folder.write("in.y4m", counting("60:1", 60));
    let (summary, frames) = sampled(&folder, &["in.y4m"]);
    assert_eq!(
        frames,
        (0..24).map(|sample| sample * 60 / 24).collect::<Vec<_>>()
    );
    assert_eq!(
        (summary["frames"].as_u64(), summary["fps"].as_f64()),
        (Some(24), Some(24.0))
    );
    assert!(summary["times_real_time"].as_f64().unwrap() > 0.0);

    assert_eq!(
        sampled(&folder, &["in.y4m", "--fps", "source"]).1,
        (0..60).collect::<Vec<_>>()
    );
    assert_eq!(sampled(&folder, &["in.y4m", "--fps", "5/2"]).1, [0, 24, 48]);
    folder.write("model.toml", format!("{LEVELS}fps = 2"));
    assert_eq!(sampled(&folder, &["in.y4m"]).1, [0, 30]);
}

#[test]
fn a_videos_time_includes_the_frames_that_ran_ahead() {
    let folder = Folder::new();
    folder.write("in.y4m", counting("24:1", 1));
    let picture = crate::data("small.png");
    let mut encode = encode();
    encode
        .args([&picture, &picture])
        .args(["in.y4m", "--lanes=2"]);
    let (summary, _) = folder.embed(&mut encode);
    let video_ms = 1e3 / 24.0 / summary["times_real_time"].as_f64().unwrap();
    assert!(
        video_ms >= summary["latency_ms"]["min"].as_f64().unwrap(),
        "{summary}"
    );
}

#[test]
fn a_damaged_y4m_is_refused_before_any_work() {
    let (folder, whole) = (folder(), counting("24:1", 4));
    let garbled = String::from_utf8_lossy(&whole).replacen("FRAME", "FRIME", 1);
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "cut short inside frame 3"),
        (&whole[..20], "header is cut short"),
        (garbled.as_bytes(), "damaged at frame 0"),
        (
            b"YUV4MPEG2 W99999 H99999 F24:1\nFRAME\n",
            "over the limit of 70 million pixels",
        ),
        (
            b"YUV4MPEG2 W1 H1 F1:4000000000 Cmono\nFRAME\nx",
            "hours, over the limit",
        ),
        (b"YUV4MPEG2 W2 H2 F0:0\n", "no usable frame rate"),
        (b"YUV4MPEG2 W2 H2 F24:1\n", "holds no frames"),
    ] {
        folder.write("bad.y4m", bytes);
        folder.assert_refuses(&mut command(&["bad.y4m"]), cause);
    }
}

#[test]
fn a_container_without_ffmpeg_says_what_to_install() {
    let folder = folder();
    folder.write("in.mp4", b"\0\0\0\x18ftypmp42");
    folder.assert_refuses(command(&["in.mp4"]).env("PATH", ""), "install ffmpeg");
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_container_samples_the_frames_that_y4m_does() {
    let folder = folder();
    for (rate, frames) in [("60:1", 60), ("24:1", 50), ("30000:1001", 95), ("10:1", 7)] {
        folder.write("in.y4m", counting(rate, frames));
        for name in ["in.mkv", "in.mov", "in.avi"] {
            ffmpeg(&folder, &format!("-c:v png -pix_fmt rgb24 {name}"));
            for fps in ["24", "source", "7/2"] {
                let [found, expected] =
                    [name, "in.y4m"].map(|name| sampled(&folder, &[name, "--fps", fps]).1);
                assert_eq!(found, expected, "{name} from {rate} to {fps}");
            }
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_variable_rate_is_sampled_by_timestamp() {
    let folder = folder();
    folder.write("in.y4m", counting("10:1", 12));
    ffmpeg(
        &folder,
        "-vf select=lt(n\\,3)+gt(n\\,7) -c:v png -pix_fmt rgb24 in.mkv",
    );
    assert_eq!(
        sampled(&folder, &["in.mkv", "--fps", "5"]).1,
        [0, 2, 2, 2, 8, 10]
    );
    assert_eq!(
        sampled(&folder, &["in.mkv", "--fps", "source"]).1,
        [0, 1, 2, 8, 9, 10, 11]
    );
    ffmpeg(
        &folder,
        "-vf setpts=N*100000/TB -c:v png -pix_fmt rgb24 -live 1 endless.mkv",
    );
    folder.assert_refuses(
        &mut command(&["endless.mkv", "--fps", "1/10000"]),
        "limit of 24",
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_change_of_size_loses_no_frame() {
    let folder = folder();
    folder.write("in.y4m", counting("25:1", 50));
    ffmpeg(&folder, "-vf trim=end_frame=25,scale=32:32 -q:v 1 a.mjpeg");
    ffmpeg(
        &folder,
        "-vf trim=start_frame=25,setpts=PTS-STARTPTS,scale=64:48 -q:v 1 b.mjpeg",
    );
    folder.write(
        "both.mjpeg",
        ["a.mjpeg", "b.mjpeg"]
            .map(|name| fs::read(folder.path(name)).unwrap())
            .concat(),
    );
    for fps in ["source", "7"] {
        let [found, expected] =
            ["both.mjpeg", "in.y4m"].map(|name| sampled(&folder, &[name, "--fps", fps]).1);
        assert_eq!(found.len(), expected.len());
        assert!(
            found
                .iter()
                .zip(&expected)
                .all(|(a, b)| a.abs_diff(*b) <= 1),
            "{found:?} at {fps}"
        );
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn frames_after_a_change_of_pixel_format_are_converted_once() {
    let folder = folder();
    folder.write("in.y4m", counting("25:1", 2));
    let colours = "-vf scale=32:32,geq=lum=128:cb=255*mod(X\\,2):cr=255*mod(Y\\,2) -q:v 1 -pix_fmt";
    ffmpeg(&folder, &format!("{colours} yuvj420p a.mjpeg"));
    ffmpeg(
        &folder,
        &format!("{colours} yuvj444p b.mjpeg").replace("geq", "format=yuv444p,geq"),
    );
    let parts = ["a.mjpeg", "b.mjpeg"].map(|name| fs::read(folder.path(name)).unwrap());
    folder.write("both.mjpeg", parts.concat());
    let rows = |name| folder.embed(&mut command(&[name, "--fps=25"])).1;
    assert_eq!(
        rows("both.mjpeg"),
        [rows("a.mjpeg"), rows("b.mjpeg")].concat()
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn one_frame_is_a_picture_and_an_animation_is_a_video() {
    let folder = folder();
    folder.write("in.y4m", counting("1:1", 3));
    for name in ["one.gif", "one.bmp", "one.tif"] {
        ffmpeg(&folder, &format!("-frames:v 1 {name}"));
        let (summary, frames) = sampled(&folder, &[name]);
        assert_eq!((frames, &summary["fps"]), (vec![0], &Value::Null), "{name}");
    }
    ffmpeg(&folder, "one%d.tif");
    fs::copy(folder.path("one3.tif"), folder.path("one%d.tif")).unwrap();
    assert_eq!(sampled(&folder, &["one%d.tif"]).1, [2]);
    folder.assert_refuses(command(&[]).arg(crate::data("tiled.avif")), "cannot read");
    ffmpeg(&folder, "-f apng -pix_fmt rgb24 moving.png");
    assert_eq!(
        sampled(&folder, &["moving.png", "--fps", "source"]).1,
        [0, 1, 2]
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_container_that_is_cut_short_is_refused() {
    let folder = folder();
    folder.write("in.y4m", counting("24:1", 200));
    for (options, name) in [
        ("", "a.mp4"),
        ("-movflags faststart ", "b.mp4"),
        ("", "c.mkv"),
        ("", "d.avi"),
        ("", "e.mov"),
    ] {
        ffmpeg(
            &folder,
            &format!("-vf scale=320:160,noise=alls=20:allf=t -c:v mpeg4 {options}{name}"),
        );
        assert_eq!(sampled(&folder, &[name]).1.len(), 200);
        let whole = fs::read(folder.path(name)).unwrap();
        folder.write(name, &whole[..whole.len() / 2]);
        folder.assert_refuses(&mut command(&[name]), "cut short");
    }
    ffmpeg(&folder, "f.gif");
    let whole = fs::read(folder.path("f.gif")).unwrap();
    folder.write("f.gif", [&whole[..], &[0; 9]].concat());
    assert!(!sampled(&folder, &["f.gif"]).1.is_empty());
    folder.write("f.gif", &whole[..whole.len() / 2]);
    folder.assert_refuses(&mut command(&["f.gif"]), "cut short");
    folder.write("notes.txt", "no video\n".repeat(999));
    folder.assert_refuses(&mut command(&["notes.txt"]), "video");
}
