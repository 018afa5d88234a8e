//! Streams files through a model. Decoding runs a few frames ahead of inference, so
//! memory stays flat.

mod feed;
mod summary;

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};

use self::feed::{Feed, Work};
pub use self::summary::{InputSummary, Span, Stage, Summary};
use crate::input::rate;
use crate::latency::milliseconds;
use crate::worker::Run;
use crate::{Encoder, Input, Sampling, Tensor};

/// Enough to cover a slow frame of the decoder's.
const QUEUE: usize = 4;

/// What happens while streaming.
#[non_exhaustive]
pub enum Event<'a> {
    /// The next embedding.
    Row(&'a [f32]),
    Span(Span),
    /// This many frames are done. To break here ends the stream early.
    Progress(usize),
}

/// Encodes the inputs in order, and tells `listen` of each embedding.
pub fn stream(
    encoder: &mut Encoder,
    inputs: &[Input],
    sampling: Sampling,
    listen: impl FnMut(Event) -> Result<ControlFlow<()>>,
) -> Result<Summary> {
    let (framing, start) = (encoder.model().framing.clone(), Instant::now());
    let (queue, work) = mpsc::sync_channel(QUEUE);
    let mut feed = Feed {
        framing: &framing,
        sampling,
        queue,
        spans: Vec::new(),
        earlier_frames: 0,
    };
    encoder.forget_pending();
    let mut drain = Drain {
        encoder,
        ahead: VecDeque::new(),
        listen,
        summary: Summary::default(),
    };
    thread::scope(|scope| {
        let feeder = scope.spawn(move || inputs.iter().try_for_each(|input| feed.send(input)));
        // Whichever half stops first hangs up on the other, and its reason is the one
        // that counts.
        if drain.all(inputs, sampling, work)? == Ending::HungUp {
            feeder
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(Summary {
            elapsed: start.elapsed(),
            ..drain.summary
        })
    })
}

#[derive(PartialEq)]
enum Ending {
    Whole,
    Early,
    HungUp,
}

/// The second half of the pipeline: from the model's inputs to rows.
struct Drain<'a, F> {
    encoder: &'a mut Encoder,
    /// Work that has been taken from the queue, and when. Its runs have been submitted.
    ahead: VecDeque<(Work, Instant)>,
    listen: F,
    summary: Summary,
}

impl<F: FnMut(Event) -> Result<ControlFlow<()>>> Drain<'_, F> {
    fn all(
        &mut self,
        inputs: &[Input],
        sampling: Sampling,
        work: Receiver<Work>,
    ) -> Result<Ending> {
        let mut end_of_videos = Instant::now();
        for input in inputs {
            let first_row = self
                .summary
                .inputs
                .last()
                .map_or(0, |last| last.first_row + last.rows);
            let (file, fps) = (
                input.path.display().to_string(),
                input.rate(sampling).map(rate::per_second),
            );
            let mut done = InputSummary {
                file,
                frames: 0,
                fps,
                first_row,
                rows: 0,
            };
            // Its first frames may be running already.
            let start = self
                .ahead
                .front()
                .map_or(Instant::now(), |(_, taken)| *taken);
            let ending = self.input(input.video().is_some(), &mut done, &work)?;
            if fps.is_some() {
                self.summary.video_elapsed += start.max(end_of_videos).elapsed();
                end_of_videos = Instant::now();
            }
            self.summary.frames += done.frames;
            self.summary.inputs.push(done);
            if ending != Ending::Whole {
                return Ok(ending);
            }
        }
        Ok(Ending::Whole)
    }

    fn input(
        &mut self,
        is_video: bool,
        done: &mut InputSummary,
        work: &Receiver<Work>,
    ) -> Result<Ending> {
        let mut outputs = Vec::new();
        loop {
            let Some(next) = self.next(work)? else {
                return Ok(Ending::HungUp);
            };
            match next {
                Work::Run { spans, .. } => {
                    spans.into_iter().try_for_each(|span| self.note(span))?;
                    outputs.push(self.collect()?);
                }
                Work::EndOfClip { grid, end } => {
                    let (start, tiles) = (Instant::now(), std::mem::take(&mut outputs));
                    let rows = if let Some(grid) = grid {
                        grid.stitch(&tiles)?
                    } else {
                        tiles
                    };
                    // A causal model's later latent frames would only describe a
                    // picture's repeats.
                    let kept = if is_video {
                        self.encoder.model().kept(rows.len(), end - done.frames)
                    } else {
                        1
                    };
                    for row in rows.iter().take(kept) {
                        self.write(row, done)?;
                    }
                    self.note(Span::until_now(Stage::Write, start))?;
                    done.frames = end;
                    if (self.listen)(Event::Progress(self.summary.frames + end))?.is_break() {
                        return Ok(Ending::Early);
                    }
                }
                Work::EndOfInput => return Ok(Ending::Whole),
            }
        }
    }

    /// Before a run is waited for, the encoder gets as many more as it has room for.
    fn next(&mut self, work: &Receiver<Work>) -> Result<Option<Work>> {
        while match self.ahead.front() {
            None => true,
            Some((Work::Run { .. }, _)) => self.encoder.has_room(),
            Some(_) => false,
        } {
            let start = Instant::now();
            let Ok(next) = work.recv() else { break };
            self.note(Span::until_now(Stage::Wait, start))?;
            if let Work::Run { tensor, first, .. } = &next {
                self.encoder.submit(tensor, *first)?;
            }
            self.ahead.push_back((next, Instant::now()));
        }
        Ok(self.ahead.pop_front().map(|(work, _)| work))
    }

    fn collect(&mut self) -> Result<Tensor> {
        let Run {
            mut output,
            start,
            transfer,
            inference,
        } = self.encoder.collect()?;
        self.summary
            .latencies_ms
            .push(milliseconds(transfer + inference) as f32);
        self.note(Span {
            stage: Stage::Transfer,
            start,
            duration: transfer,
        })?;
        self.note(Span {
            stage: Stage::Inference,
            start: start + transfer,
            duration: inference,
        })?;
        if self.encoder.model().framing.tiling.is_none() && matches!(output.shape[..], [1, _, ..]) {
            output.shape.remove(0);
        }
        Ok(output)
    }

    fn write(&mut self, row: &Tensor, done: &mut InputSummary) -> Result<()> {
        if done.first_row + done.rows == 0 {
            self.summary.embedding_shape.clone_from(&row.shape);
        }
        let (shape, earlier) = (&row.shape, &self.summary.embedding_shape);
        ensure!(
            shape == earlier,
            "{} gives embeddings of {shape:?}, and earlier ones were {earlier:?}; \
             encode each size by itself",
            done.file
        );
        done.rows += 1;
        (self.listen)(Event::Row(&row.values)).map(drop)
    }

    fn note(&mut self, span: Span) -> Result<()> {
        *self.summary.stages.entry(span.stage).or_default() += span.duration;
        (self.listen)(Event::Span(span)).map(drop)
    }
}
