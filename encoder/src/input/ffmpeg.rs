//! Reads any other video through the `ffprobe` and `ffmpeg` programs.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};
use serde_json::Value;

use super::rate::{self, EARLY_MICROSECONDS, Rate};
use super::{Frames, Kind, Video, heif, orientation};

/// Which of a file's streams ffmpeg reads, and how.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stream {
    /// Its place among the video streams that are no cover pictures.
    index: usize,
    /// These keep a `%d` in a picture's name from meaning other files.
    options: &'static [&'static str],
    /// Only recent releases of ffmpeg turn a TIFF, a HEIF or an animated PNG upright, so we
    /// do it for those. For other formats this is `None`, and ffmpeg does it.
    orientation: Option<Orientation>,
}

/// A name stays a file's name, and a playlist can't send ffmpeg to the network.
fn command(program: &str, options: &[&str], path: &Path) -> Command {
    let mut input = OsString::from("file:");
    input.push(path);
    let mut command = Command::new(program);
    command
        .args(["-v", "error", "-protocol_whitelist", "file"])
        .args(options)
        .arg("-i")
        .arg(input);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

fn spawn(command: &mut Command) -> Result<Child> {
    let program = command.get_program().display().to_string();
    command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => anyhow!(
            "it is not PNG, JPEG, WebP or Y4M, and other formats need {program}, which \
             is not on the PATH; install ffmpeg"
        ),
        _ => anyhow!("cannot start {program}: {error}"),
    })
}

/// A log's first line, without its `[h264 @ 0x…]`.
fn complaint(log: &[u8]) -> Option<String> {
    let log = String::from_utf8_lossy(log);
    let line = log.lines().find(|line| !line.trim().is_empty())?;
    Some(
        line.rsplit_once("] ")
            .map_or(line, |(_, message)| message)
            .to_owned(),
    )
}

/// ffprobe's description of the file, and of the streams that `specifier` selects.
fn probe(path: &Path, specifier: &str) -> Result<Value> {
    let mut ffprobe = command(
        "ffprobe",
        &[
            "-pattern_type",
            "none",
            "-of",
            "json",
            "-show_format",
            "-show_streams",
            "-select_streams",
            specifier,
            "-count_packets",
            "-read_intervals",
            "%+#2",
        ],
        path,
    );
    let output = spawn(&mut ffprobe)?.wait_with_output()?;
    let cause = complaint(&output.stderr).unwrap_or_default();
    ensure!(
        output.status.success(),
        "it is cut short, damaged, or no picture or video (ffprobe: {cause})"
    );
    serde_json::from_slice(&output.stdout).context("ffprobe printed no JSON")
}

/// A HEIF file may hold a thumbnail before its picture, and a still before its animation.
fn main_stream(path: &Path, primary: &heif::Primary) -> Result<usize> {
    let found = probe(path, "V")?;
    let streams = || found["streams"].as_array().into_iter().flatten();
    let is_animation = |stream: &Value| {
        let frames = stream["nb_frames"].as_str();
        frames.and_then(|frames| frames.parse::<u64>().ok()) > Some(1)
    };
    let is_primary = |stream: &Value| stream["id"] == format!("{:#x}", primary.id);
    let index = streams().position(is_animation);
    Ok(index
        .or_else(|| streams().position(is_primary))
        .unwrap_or(0))
}

pub(super) fn inspect(path: &Path) -> Result<Kind> {
    let primary = heif::primary(path)?;
    let index = primary
        .as_ref()
        .map_or(Ok(0), |primary| main_stream(path, primary))?;
    let found = probe(path, &format!("V:{index}"))?;
    let stream = &found["streams"][0];
    // ffmpeg would play a text file as a video of a terminal.
    ensure!(
        stream.is_object() && found["format"]["format_name"] != "tty",
        "it holds no video"
    );
    let side = |name| stream[name].as_u64().unwrap_or_default();
    super::check_frame_size(side("width"), side("height"))?;
    let rate = ["avg_frame_rate", "r_frame_rate"]
        .iter()
        .find_map(|name| rate::parse(stream[name].as_str()?));
    let seconds = [stream, &found["format"]]
        .iter()
        .find_map(|part| part["duration"].as_str()?.parse().ok());
    ensure!(
        found["format"]["format_name"] != "gif" || has_gif_trailer(path)?,
        "the GIF is cut short"
    );
    let format = found["format"]["format_name"].as_str().unwrap_or_default();
    let orientation = match (format, stream["codec_name"].as_str()) {
        ("tiff_pipe" | "image2", Some("tiff")) => Some(orientation::of_tiff(path)?),
        ("apng", _) => Some(orientation::of_png(path)?),
        _ => primary.map(|primary| primary.orientation),
    };
    let mut chosen = Stream {
        index,
        options: &[],
        orientation,
    };
    if stream["nb_read_packets"] != "1" {
        return Ok(Kind::Ffmpeg(Video { rate, seconds }, chosen));
    }
    // Each tile is a stream, so the first would pass for the picture.
    ensure!(
        stream["disposition"]["dependent"] != 1,
        "it is stored in tiles; convert it to PNG or JPEG"
    );
    if format == "image2" {
        chosen.options = &["-f", "image2", "-pattern_type", "none"];
    }
    Ok(Kind::FfmpegPicture(chosen))
}

/// ffmpeg plays what there is of a GIF without a word.
fn has_gif_trailer(path: &Path) -> io::Result<bool> {
    let (mut file, mut end) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
    file.read_to_end(&mut end)?;
    // Some writers pad the file with zeros.
    Ok(end[..end
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1)]
        .ends_with(b"\0;"))
}

pub(super) fn frames(path: &Path, rate: Option<Rate>, stream: Stream) -> Result<Frames> {
    // Where the frames change size, ffmpeg would start its filters afresh and lose
    // their clock. Told not to, it leaves the change to `scale`.
    let steady = ["-nostdin", "-xerror", "-reinit_filter", "0"];
    // By default it starts more threads than there are cores, and they fight the engine's.
    let threads = (num_cpus::get() / 2).clamp(1, 8).to_string();
    let modest = ["-threads", &threads, "-filter_threads", "1"];
    let mut options = [&steady, &modest, stream.options].concat();
    options.extend(stream.orientation.map(|_| "-noautorotate"));
    let mut ffmpeg = command("ffmpeg", &options, path);
    // Rounding timestamps up makes each sample the frame that is on screen when it is
    // due. `scale` also converts to RGB, and comes last so that dropped frames are spared that.
    let filter = match rate {
        Some(rate) => {
            format!("settb=AVTB,setpts=PTS-STARTPTS-{EARLY_MICROSECONDS},fps={rate}:round=up,scale")
        }
        // Fresh timestamps, because the muxer complains of two that round to one.
        None => "scale,settb=1,setpts=N".to_owned(),
    };
    // `-vsync` is gone from new releases and `-fps_mode` missing from old ones. With
    // neither, a format without timestamps would repeat frames to fill gaps, so none
    // are left: see `-r`.
    let output_rate = rate.map_or("1".into(), |rate| rate.to_string());
    ffmpeg.args([
        "-map",
        &format!("0:V:{}", stream.index),
        "-vf",
        &filter,
        "-r",
        &output_rate,
    ]);
    ffmpeg.args([
        "-threads",
        "1",
        "-f",
        "image2pipe",
        "-c:v",
        "ppm",
        "-pix_fmt",
        "rgb24",
        "-",
    ]);
    let mut child = spawn(&mut ffmpeg)?;
    let (stdout, mut stderr) = child
        .stdout
        .take()
        .zip(child.stderr.take())
        .context("ffmpeg has no pipes")?;
    let log = thread::spawn(move || {
        let mut start = Vec::new();
        _ = stderr.by_ref().take(4096).read_to_end(&mut start);
        _ = io::copy(&mut stderr, &mut io::sink());
        start
    });
    let mut decoder = Decoder {
        child,
        pictures: BufReader::new(stdout),
        log: Some(log),
    };
    let upright = move |frame: RgbImage| {
        let mut frame = DynamicImage::from(frame);
        frame.apply_orientation(stream.orientation.unwrap_or(Orientation::NoTransforms));
        frame.into_rgb8()
    };
    Ok(Box::new(std::iter::from_fn(move || {
        Some(decoder.next().transpose()?.map(upright))
    })))
}

struct Decoder {
    child: Child,
    pictures: BufReader<ChildStdout>,
    log: Option<JoinHandle<Vec<u8>>>,
}

impl Decoder {
    fn next(&mut self) -> Result<Option<RgbImage>> {
        // PPM carries its size, which rotation may have changed: "P6\nWIDTH
        // HEIGHT\n255\n".
        let mut header = String::new();
        for _ in 0..3 {
            self.pictures.read_line(&mut header)?;
        }
        if let [width, height, 255] = header
            .split_whitespace()
            .flat_map(str::parse)
            .collect::<Vec<u32>>()[..]
        {
            super::check_frame_size(width.into(), height.into())?;
            let mut picture = RgbImage::new(width, height);
            if self.pictures.read_exact(&mut picture).is_ok() {
                return Ok(Some(picture));
            }
        }
        ensure!(
            self.pictures.fill_buf()?.is_empty(),
            "ffmpeg wrote something other than pictures"
        );
        let status = self.child.wait()?;
        // On a file that is cut short ffmpeg may complain and still exit with 0.
        match self.log.take().and_then(|log| complaint(&log.join().ok()?)) {
            Some(cause) => bail!("it is cut short or damaged (ffmpeg: {cause})"),
            None => ensure!(status.success(), "ffmpeg ended with {status}"),
        }
        Ok(None)
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
