//! The child's side: answers requests until the parent is gone.

use std::io::{self, BufRead, Write};
use std::sync::mpsc::{self, Sender};
use std::time::Instant;
use std::{process, thread};

use anyhow::{Context, Result};
use serde_json::{Value, to_value};

use super::protocol::{MARK, Output, Reply, Request};
use crate::engine::{self, Engine};
use crate::{Tensor, Usage};

pub(crate) fn serve() -> Result<()> {
    let (sender, requests) = mpsc::channel();
    // On a thread of its own, so that a worker which hangs in a driver still ends with
    // its parent.
    thread::spawn(move || {
        _ = receive(io::stdin().lock(), &sender);
        process::exit(0);
    });
    let mut engine = None;
    for (request, values) in requests {
        let outcome = answer(request, values, &mut engine).map_err(|error| format!("{error:#}"));
        let reply = serde_json::to_string(&Reply {
            outcome,
            usage: Usage::of_this_process(),
        })?;
        io::stdout().write_all(format!("\n{MARK}{reply}\n").as_bytes())?;
    }
    Ok(())
}

fn receive(mut parent: impl BufRead, sender: &Sender<(Request, Vec<f32>)>) -> Result<()> {
    loop {
        let mut line = String::new();
        parent.read_line(&mut line)?;
        let request = serde_json::from_str(&line)?;
        let mut values = vec![
            0.0;
            if let Request::Run(shape) = &request {
                shape.iter().product()
            } else {
                0
            }
        ];
        parent.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        sender.send((request, values))?;
    }
}

fn answer(
    request: Request,
    values: Vec<f32>,
    engine: &mut Option<Box<dyn Engine>>,
) -> Result<Value> {
    Ok(match request {
        Request::Offer(library) => to_value(engine::onnxruntime::offered(&library)?)?,
        Request::Load(setup) => {
            *engine = Some(engine::load(&setup)?);
            Value::Null
        }
        Request::Run(shape) => {
            let start = Instant::now();
            let output = engine
                .as_mut()
                .context("nothing is loaded")?
                .run(&Tensor::new(shape, values))?;
            let engine_time = start.elapsed();
            let hex = hex::encode(bytemuck::cast_slice(&output.values));
            to_value(Output {
                shape: output.shape,
                hex,
                engine_time,
            })?
        }
        Request::EndTrace => to_value(engine.as_mut().context("nothing is loaded")?.end_trace()?)?,
    })
}
