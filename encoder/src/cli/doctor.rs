//! `encoder doctor`.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use image::{Rgb, RgbImage};
use serde::Serialize;
use serde_json::json;

use super::choices::Choices;
use crate::ladder::{Launcher, hardware};
use crate::latency::milliseconds;
use crate::{Encoder, Latency, Model, Options, Rung, Tensor};

/// Under this cosine to the CPU's output, a rung's numbers are wrong. Rounding in int8
/// stays above it.
const AGREEMENT: f64 = 0.98;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: Choices,
}

#[derive(Default, Serialize)]
struct Finding {
    rung: String,
    works: bool,
    reason: Option<String>,
    load_ms: Option<f64>,
    /// The median of the warm runs.
    run_ms: Option<f64>,
    nodes_on_cpu: Option<usize>,
    /// To the output of the first rung that works on the CPU.
    cosine: Option<f64>,
    #[serde(skip)]
    output: Option<Tensor>,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let (model, options) = (
        arguments.choices.model()?,
        arguments.choices.options(|_| ())?,
    );
    let mut launcher = Launcher::new(&model, options.clone());
    let ladder = launcher.ladder();
    let runtime = (options.ladder != [Rung::Rten])
        .then(|| launcher.runtime().ok())
        .flatten();
    let (library, offered) = runtime
        .map(|runtime| {
            (
                runtime.library.display().to_string(),
                runtime.offered.clone(),
            )
        })
        .unzip();
    drop(launcher);

    let is_chosen = !options.ladder.is_empty() || options.is_primary_only;
    let left_out = Rung::value_variants()
        .iter()
        .copied()
        .filter(|rung| !is_chosen && !ladder.contains(rung))
        .map(|rung| {
            let reason = match rung {
                _ if library.is_none() => "ONNX Runtime cannot load",
                _ if !model.suits_gpus => "int8 runs on the CPU",
                Rung::Webgpu => {
                    "not built into this ONNX Runtime; --ladder webgpu fetches its plug-in"
                }
                _ => "not built into this ONNX Runtime",
            };
            Finding {
                rung: rung.to_string(),
                reason: Some(reason.into()),
                ..Finding::default()
            }
        });
    let mut tried: Vec<_> = ladder
        .iter()
        .map(|&rung| try_rung(&model, &options, rung))
        .collect();
    compare(&ladder, &mut tried);
    let chosen = tried
        .iter()
        .find(|finding| finding.output.is_some())
        .map(|finding| finding.rung.clone());
    let findings: Vec<_> = left_out.chain(tried).collect();

    let gpus: Vec<_> = hardware::gpus()
        .iter()
        .map(|gpu| {
            (
                gpu.to_string(),
                gpu.advice(offered.as_deref().unwrap_or_default()),
            )
        })
        .collect();
    if arguments.json {
        let gpus: Vec<_> = gpus
            .iter()
            .map(|(name, advice)| json!({"name": name, "advice": advice}))
            .collect();
        super::print(
            json!({"model": model.name, "runtime": library, "gpus": gpus, "rungs": findings, "chosen": chosen}),
        )?;
    } else {
        super::print(format!(
            "Model    {}\nRuntime  {}",
            model.name,
            library.as_deref().unwrap_or("none")
        ))?;
        gpus.iter()
            .try_for_each(|(name, advice)| super::print(format!("GPU      {name}: {advice}")))?;
        super::print(if gpus.is_empty() {
            "GPU      none from AMD or NVIDIA was found\n"
        } else {
            ""
        })?;
        findings.iter().try_for_each(|finding| {
            super::print(format!("{:21} {}", finding.rung, describe(finding)))
        })?;
        chosen
            .iter()
            .try_for_each(|rung| super::print(format!("\n`encode` will use {rung}.")))?;
    }
    let is_sound = findings
        .iter()
        .any(|finding| finding.works && chosen.as_ref() == Some(&finding.rung));
    ensure!(chosen.is_some(), "no rung works");
    ensure!(
        is_sound,
        "the first rung gives wrong numbers; leave it out with --ladder"
    );
    Ok(())
}

fn try_rung(model: &Model, options: &Options, rung: Rung) -> Finding {
    let mut finding = Finding {
        rung: rung.to_string(),
        ..Finding::default()
    };
    let mut attempt = || -> Result<()> {
        let input = model.prepare(&RgbImage::from_fn(320, 256, |x, y| {
            Rgb([x as u8, y as u8, (x ^ y) as u8])
        }))?;
        let start = Instant::now();
        let mut encoder = Encoder::load(
            model,
            Options {
                ladder: vec![rung],
                ..options.clone()
            },
        )?;
        finding.load_ms = Some(milliseconds(start.elapsed()));
        let output = encoder.encode(&input)?;
        let (mut times, start) = (Vec::new(), Instant::now());
        while times.len() < 9 && start.elapsed().as_secs() < 2 {
            let start = Instant::now();
            encoder.encode(&input)?;
            times.push(milliseconds(start.elapsed()) as f32);
        }
        (finding.run_ms, finding.output) =
            (Latency::of(&times).map(|latency| latency.p50), Some(output));
        finding.nodes_on_cpu = encoder.nodes_on_cpu();
        Ok(())
    };
    let reason = attempt().err().map(|error| format!("{error:#}"));
    Finding {
        works: reason.is_none(),
        reason,
        ..finding
    }
}

/// A driver can return finite numbers that are wrong, and only another rung shows that.
fn compare(rungs: &[Rung], findings: &mut [Finding]) {
    let on_cpu = rungs
        .iter()
        .zip(&*findings)
        .filter(|(rung, _)| !rung.is_gpu());
    let Some((trusted, expected)) = on_cpu
        .filter_map(|(rung, finding)| Some((rung, finding.output.clone()?)))
        .next()
    else {
        return;
    };
    for (_, finding) in rungs
        .iter()
        .zip(findings)
        .filter(|(rung, _)| *rung != trusted)
    {
        finding.cosine = finding
            .output
            .as_ref()
            .map(|output| output.cosine(&expected));
        if let Some(cosine) = finding
            .cosine
            .filter(|cosine| cosine.is_nan() || *cosine < AGREEMENT)
        {
            (finding.works, finding.reason) = (
                false,
                Some(format!(
                    "its output has a cosine of {cosine:.3} to that of {trusted}"
                )),
            );
        }
    }
}

fn describe(finding: &Finding) -> String {
    let (None, Some(load), Some(run)) = (&finding.reason, finding.load_ms, finding.run_ms) else {
        return format!("no: {}", finding.reason.as_deref().unwrap_or_default());
    };
    let cosine = finding
        .cosine
        .map(|cosine| format!(", cosine {cosine:.6} to the CPU"))
        .unwrap_or_default();
    let left = finding
        .nodes_on_cpu
        .filter(|&nodes| nodes > 0)
        .map(|nodes| format!(", {nodes} nodes left to the CPU"));
    format!(
        "works: loads in {load:.0} ms, {run:.1} ms a run{cosine}{}",
        left.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rung_with_wrong_numbers_does_not_work() {
        let mut findings = [[1.0, 0.0], [1.0, 1.0], [1.0, 1.001]].map(|values| Finding {
            works: true,
            output: Some(Tensor::new(vec![2], values.into())),
            ..Finding::default()
        });
        compare(&[Rung::Webgpu, Rung::Cpu, Rung::Rten], &mut findings);
        assert_eq!(
            findings.each_ref().map(|finding| finding.works),
            [false, true, true]
        );
        assert_eq!(
            describe(&findings[0]),
            "no: its output has a cosine of 0.707 to that of onnxruntime/cpu"
        );
    }
}
