//! The first half of the pipeline, on a thread of its own: from files to the model's
//! inputs.

use std::mem::take;
use std::sync::mpsc::SyncSender;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Span, Stage};
use crate::preprocess::{Canvas, Framing, Grid};
use crate::{Input, Sampling, Tensor};

pub(super) enum Work {
    /// One run of the model, on the frames from `first` in the whole stream.
    Run {
        tensor: Tensor,
        first: usize,
        spans: Vec<Span>,
    },
    /// The runs since the last one of these make up a clip, which ends at frame `end`.
    EndOfClip {
        grid: Option<Grid>,
        end: usize,
    },
    EndOfInput,
}

pub(super) struct Feed<'a> {
    pub framing: &'a Framing,
    pub sampling: Sampling,
    pub queue: SyncSender<Work>,
    pub spans: Vec<Span>,
    /// Those of the inputs that are done.
    pub earlier_frames: usize,
}

impl Feed<'_> {
    pub(super) fn send(&mut self, input: &Input) -> Result<()> {
        let name = || format!("cannot encode {}", input.path.display());
        let mut start = Instant::now();
        let (mut clip, mut count) = (Vec::new(), 0);
        for picture in input.frames(self.sampling)? {
            let picture = picture?;
            start = self.note(Stage::Decode, start);
            clip.push(self.framing.canvas(&picture).with_context(name)?);
            count += 1;
            self.note(Stage::Resize, start);
            if clip.len() == self.framing.frames {
                self.send_clip(&take(&mut clip), count).with_context(name)?;
            }
            start = Instant::now();
        }
        ensure!(count > 0, "{}: it holds no frames", name());
        if !clip.is_empty() {
            self.send_clip(&clip, count).with_context(name)?;
        }
        self.earlier_frames += count;
        Ok(self.queue.send(Work::EndOfInput)?)
    }

    fn send_clip(&mut self, clip: &[Canvas], end: usize) -> Result<()> {
        ensure!(
            clip.iter().all(|canvas| canvas.size == clip[0].size),
            "its frames change size"
        );
        let grid = self
            .framing
            .tiling
            .map(|tiling| Grid::new(tiling, clip[0].size, self.framing.size));
        for corner in grid.as_ref().map_or(vec![[0, 0]], Grid::corners) {
            let start = Instant::now();
            let tensor = self.framing.tensor(clip, corner);
            self.note(Stage::Normalise, start);
            self.queue.send(Work::Run {
                tensor,
                first: self.earlier_frames + end - clip.len(),
                spans: take(&mut self.spans),
            })?;
        }
        Ok(self.queue.send(Work::EndOfClip { grid, end })?)
    }

    fn note(&mut self, stage: Stage, start: Instant) -> Instant {
        self.spans.push(Span::until_now(stage, start));
        Instant::now()
    }
}
