//! Watches the resident memory of this process and its children, where Linux tells it.

use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::latency::milliseconds;
use crate::usage::status_bytes;

/// With more than this, every other sample goes, and later ones come half as often.
const MOST_SAMPLES: usize = 1000;

#[derive(Serialize)]
pub(crate) struct MemorySample {
    /// Since loading began.
    pub ms: f64,
    /// This process and its worker.
    pub encoder_bytes: u64,
    pub ffmpeg_bytes: u64,
}

pub(super) struct MemoryWatch {
    stop: Sender<()>,
    samples: JoinHandle<Vec<MemorySample>>,
}

impl MemoryWatch {
    pub(super) fn start() -> Self {
        let (stop, stopped) = mpsc::channel();
        let samples = thread::spawn(move || {
            let (start, mut pause, mut samples) =
                (Instant::now(), Duration::from_millis(25), Vec::new());
            loop {
                samples.extend(sample(start));
                if samples.len() > MOST_SAMPLES {
                    (samples, pause) = (samples.into_iter().step_by(2).collect(), pause * 2);
                }
                if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return samples;
                }
            }
        });
        Self { stop, samples }
    }

    pub(super) fn finish(self) -> Vec<MemorySample> {
        drop(self.stop);
        self.samples.join().unwrap_or_default()
    }
}

fn sample(start: Instant) -> Option<MemorySample> {
    let mut sample = MemorySample {
        ms: milliseconds(start.elapsed()),
        encoder_bytes: status_bytes("self", "VmRSS")?,
        ffmpeg_bytes: 0,
    };
    for thread in fs::read_dir("/proc/self/task").ok()?.flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        for child in children.split_whitespace() {
            let name = fs::read_to_string(format!("/proc/{child}/comm")).unwrap_or_default();
            let sum = match name.starts_with("ffmpeg") {
                true => &mut sample.ffmpeg_bytes,
                false => &mut sample.encoder_bytes,
            };
            *sum += status_bytes(child, "VmRSS").unwrap_or(0);
        }
    }
    Some(sample)
}
