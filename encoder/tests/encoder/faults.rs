//! Real faults, and the rung that takes over.

use std::io::{BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, process, thread};

use assert_cmd::Command;
use encoder::{Encoder, Event, Fallback, Input, Model, Rung, stream};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::generated::{Graph, LEVELS, counting, levels, video};
use crate::run::{Folder, PROGRAM, encode, options};
use crate::{assert_matches_pytorch, data};

/// Encodes three frames with this set-up, and returns the one switch that it took.
fn switch(set_up: impl FnOnce(&Folder, &mut Command)) -> Value {
    let (folder, mut command) = (Folder::new(), encode());
    folder.write("in.y4m", counting("24:1", 3));
    command
        .args(["in.y4m", "--model"])
        .arg(Graph::mean(&[]).save(&folder, LEVELS));
    set_up(&folder, &mut command);
    let (summary, rows) = folder.embed(&mut command);
    assert_eq!(levels(&rows), [0, 1, 2]);
    let [switch] = &summary["fallbacks"].as_array().unwrap()[..] else {
        panic!("{summary}")
    };
    assert!(switch["lost_ms"].as_f64().unwrap() > 0.0);
    switch.clone()
}

fn library(folder: &Folder, source: &str) -> PathBuf {
    let library = folder.path("runtime.so");
    Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .arg(&library)
        .arg(folder.write("runtime.c", source))
        .unwrap();
    library
}

/// Stands a library that is compiled from `source` in for ONNX Runtime.
fn with_library(source: &str, arguments: &[&str]) -> String {
    let switch = switch(|folder, command| {
        command
            .env("ORT_DYLIB_PATH", library(folder, source))
            .args(arguments);
    });
    assert_eq!(
        (&switch["from"], &switch["to"]),
        (&"onnxruntime/cpu".into(), &"rten".into())
    );
    switch["reason"].as_str().unwrap().into()
}

#[test]
fn an_old_library_is_named_with_its_version() {
    let source = r#"
        static const void *api(unsigned version) { return 0; }
        static const char *version(void) { return "1.16.3"; }
        static const void *base[] = { api, version };
        const void *OrtGetApiBase(void) { return base; }"#;
    let reason = with_library(source, &[]);
    assert!(reason.contains("1.16.3"), "{reason}");
}

#[test]
fn a_library_that_crashes_or_hangs_while_loading_is_left_behind() {
    let reason = with_library(
        "#include <stdlib.h>\nvoid *OrtGetApiBase(void) { abort(); }",
        &[],
    );
    assert!(
        reason.contains("died") && reason.contains("SIGABRT"),
        "{reason}"
    );
    let reason = with_library(
        "#include <unistd.h>\nvoid *OrtGetApiBase(void) { for (;;) pause(); }",
        &["--load-timeout=5"],
    );
    assert!(
        reason.contains("stalled") && reason.contains("--load-timeout"),
        "{reason}"
    );
}

#[test]
fn a_hung_worker_ends_with_its_killed_parent() {
    // It holds the pipe open for as long as it lives, and hangs with the loader's lock.
    let source = r#"
        #include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        __attribute__((constructor)) static void hang(void) {
            dprintf(open("alive", O_WRONLY), "%d\n", getpid());
            for (;;) pause();
        }"#;
    for is_stopped in [false, cfg!(target_os = "linux")] {
        let folder = Folder::new();
        Command::new("mkfifo").arg(folder.path("alive")).unwrap();
        let mut parent = process::Command::new(PROGRAM)
            .current_dir(folder.path(""))
            .arg("encode")
            .arg(data("small.png"))
            .arg("--model")
            .arg(Graph::mean(&[]).save(&folder, LEVELS))
            .env("ORT_DYLIB_PATH", library(&folder, source))
            .spawn()
            .unwrap();
        let mut alive = BufReader::new(fs::File::open(folder.path("alive")).unwrap());
        let id = alive.by_ref().lines().next().unwrap().unwrap();
        let worker = Pid::from_raw(id.parse().unwrap());
        if is_stopped {
            kill(worker, Signal::SIGSTOP).unwrap();
        }
        parent.kill().and_then(|()| parent.wait()).unwrap();

        let (sender, closed) = mpsc::channel();
        thread::spawn(move || sender.send(alive.read_to_end(&mut Vec::new()).is_ok()));
        // The limit only keeps a failure from hanging the tests.
        if closed.recv_timeout(Duration::from_secs(60)).is_err() {
            kill(worker, Signal::SIGKILL).unwrap();
            panic!("the worker outlived its parent; stopped: {is_stopped}");
        }
    }
}

#[test]
fn a_worker_outlives_the_thread_that_loaded_it() {
    let folder = Folder::new();
    let model = Model::open(&Graph::mean(&[]).save(&folder, LEVELS)).unwrap();
    let input = Input::open(&folder.write("in.y4m", counting("24:1", 12))).unwrap();
    let rate = model.native_rate;
    let loading = thread::spawn(move || Encoder::load(&model, options(&[Rung::Rten])));
    let (mut encoder, mut rows) = (loading.join().unwrap().unwrap(), 0);
    let count = |event: Event| {
        rows += usize::from(matches!(event, Event::Row(_)));
        Ok(ControlFlow::Continue(()))
    };
    stream(&mut encoder, &[input], rate, count).unwrap();
    assert_eq!(rows, 12);
}

#[test]
fn a_missing_provider_never_runs_on_the_cpu_under_its_name() {
    let switch = switch(|_, command| _ = command.args(["--ladder", "cuda,cpu"]));
    assert_eq!(
        (&switch["from"], &switch["to"]),
        (&"onnxruntime/cuda".into(), &"onnxruntime/cpu".into())
    );
    assert!(
        switch["reason"]
            .as_str()
            .unwrap()
            .contains("not built into")
    );
}

/// Signals the worker after the fifth frame of twelve.
fn interrupted(signal: Signal, lanes: usize) -> Fallback {
    let folder = Folder::new();
    let model = Model::open(&Graph::mean(&[]).save(&folder, LEVELS)).unwrap();
    let input = Input::open(&folder.write("in.y4m", counting("24:1", 12))).unwrap();
    let mut options = options(&[Rung::Cpu, Rung::Rten]);
    options.frame_timeout = Some(Duration::from_secs(5));
    options.lanes = NonZeroUsize::new(lanes);
    let mut encoder = Encoder::load(&model, options).unwrap();
    let (worker, mut rows) = (
        Pid::from_raw(encoder.worker_id().unwrap() as i32),
        Vec::new(),
    );
    let listen = |event: Event| {
        match event {
            Event::Row(row) => rows.push(row.to_vec()),
            Event::Progress(5) => kill(worker, signal)?,
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    };
    stream(&mut encoder, &[input], model.native_rate, listen).unwrap();
    assert_eq!(levels(&rows), (0..12).collect::<Vec<_>>());
    assert!(kill(worker, None).is_err(), "the old worker is still there");
    let [switch] = encoder.fallbacks() else {
        panic!("{:?}", encoder.fallbacks())
    };
    // Frames in other lanes may have been done before the signal.
    let in_flight = if lanes > 1 { lanes } else { 0 };
    assert!(
        switch.to == "rten" && (5..=5 + in_flight).contains(&switch.frame.unwrap()),
        "{switch:?}"
    );
    switch.clone()
}

#[test]
fn after_a_killed_child_the_next_rung_resumes_at_the_same_frame() {
    for lanes in [1, 2, 3] {
        assert!(
            interrupted(Signal::SIGKILL, lanes)
                .reason
                .contains("SIGKILL")
        );
    }
}

#[test]
fn a_stopped_child_is_a_stall() {
    let switch = interrupted(Signal::SIGSTOP, 2);
    assert!(
        switch.reason.contains("stalled") && switch.lost_ms >= 5000.0,
        "{switch:?}"
    );
}

#[test]
fn a_stream_that_ends_early_leaves_no_frame_for_the_next() {
    let folder = Folder::new();
    let model = Model::open(&Graph::mean(&[]).save(&folder, LEVELS)).unwrap();
    let inputs = [Input::open(&folder.write("in.y4m", counting("24:1", 12))).unwrap()];
    let mut options = options(&[Rung::Cpu]);
    options.lanes = NonZeroUsize::new(3);
    let mut encoder = Encoder::load(&model, options).unwrap();
    for wanted in [4, 12] {
        let mut rows = Vec::new();
        let listen = |event: Event| {
            match event {
                Event::Row(row) => rows.push(row.to_vec()),
                Event::Progress(done) if done == wanted => return Ok(ControlFlow::Break(())),
                _ => {}
            }
            Ok(ControlFlow::Continue(()))
        };
        stream(&mut encoder, &inputs, model.native_rate, listen).unwrap();
        assert_eq!(levels(&rows), (0..wanted).collect::<Vec<_>>());
    }
}

#[test]
fn output_that_is_not_finite_is_never_saved() {
    let folder = Folder::new();
    folder.write(
        "in.y4m",
        video([16, 16], "24:1", 4, |frame, _, _| {
            2usize.saturating_sub(frame)
        }),
    );
    let mut command = encode();
    command
        .args(["in.y4m", "--lanes=2", "--model"])
        .arg(Graph::mean(&["Reciprocal"]).save(&folder, LEVELS));
    folder.assert_refuses(
        &mut command,
        "failed at frame 2 (rten): its output is not finite\n  before it, onnxruntime/cpu",
    );
}

#[test]
#[ignore = "needs a software Vulkan driver, named in VK_DRIVER_FILES"]
fn webgpu_on_a_software_driver_is_right_and_stalls_for_real() {
    let run = |arguments: &[&str]| {
        let mut command = encode();
        command
            .arg(data("pattern.png"))
            .args(arguments)
            .env("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1");
        let (summary, rows) = Folder::new().embed(&mut command);
        assert_matches_pytorch("pattern.png", &rows[0]);
        summary
    };
    let summary = run(&["--ladder=webgpu"]);
    assert_eq!(
        (&summary["provider"], &summary["nodes_on_cpu"]),
        (&"webgpu".into(), &0.into())
    );

    // A frame takes this driver seconds.
    let folder = Folder::new();
    let mut command = encode();
    command
        .args(["pattern.png", "small.png"].map(data))
        .args(["--ladder=onnxruntime/webgpu", "--frame-timeout=0.05"]);
    folder.assert_refuses(
        command.env("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1"),
        "(onnxruntime/webgpu): it stalled",
    );
}
