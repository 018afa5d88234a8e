//! `encoder profile` and `encoder doctor`, on the real model.

use std::fs;

use serde_json::Value;

use crate::data;
use crate::run::{Folder, command, json};

fn names(parts: &Value) -> Vec<&str> {
    parts
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["name"].as_str().unwrap())
        .collect()
}

fn check(path: &str) -> Value {
    let trace = Folder::new();
    let mut profile = command("profile");
    profile
        .arg(data("small.png"))
        .args(["--frames=2", "--path", path, "--trace"])
        .arg(trace.path("trace.json"))
        .arg("--html")
        .arg(trace.path("page.html"));
    let profile = json(&mut profile);
    assert_eq!(
        (&profile["path"], &profile["warm_runs"]),
        (&path.into(), &2.into())
    );
    assert_eq!(
        names(&profile["stages"]),
        [
            "decode",
            "resize",
            "normalise",
            "wait",
            "transfer",
            "inference",
            "write"
        ]
    );

    let inference = &profile["inference"];
    let mut kinds = names(&inference["kinds"]);
    kinds.sort_unstable();
    assert_eq!(
        kinds,
        [
            "MLP",
            "attention core",
            "attention projections",
            "convolution",
            "other"
        ]
    );
    let layers = ["embed".into()]
        .into_iter()
        .chain((0..12).map(|layer| format!("layer{layer}")))
        .chain(["head".into()]);
    assert_eq!(names(&inference["layers"]), layers.collect::<Vec<_>>());
    // The MLP's 1,536 floats for each of 257 tokens, and a little over twelve matrices
    // of 384 by 384.
    let layer = &inference["layers"][3];
    assert!(layer["largest_output_bytes"].as_u64().unwrap() >= 257 * 1536 * 4);
    assert_eq!(
        layer["weight_bytes"].as_u64().unwrap() / (384 * 384 * 4),
        12
    );

    let page = fs::read_to_string(trace.path("page.html")).unwrap();
    let median = format!(
        "p50 is {:.1} ms",
        profile["latency_ms"]["p50"].as_f64().unwrap()
    );
    for words in [
        &median,
        "<th>layer11</th>",
        "<th>Conv</th>",
        "GFLOPS",
        "Memory over time",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("src=") && !page.contains("http") && !page.contains("NaN"));
    // The worker's weights come to 88 MB.
    #[cfg(target_os = "linux")]
    assert!(
        profile["memory"].as_array().unwrap().last().unwrap()["encoder_bytes"].as_u64()
            > Some(88_000_000)
    );

    let trace: Value =
        serde_json::from_slice(&fs::read(trace.path("trace.json")).unwrap()).unwrap();
    assert!(
        ["decode", "inference", "layer11", "MLP"]
            .iter()
            .all(|name| names(&trace["traceEvents"]).contains(name))
    );
    layer.clone()
}

#[test]
fn the_primary_path_tells_its_layers_kinds_and_allocator() {
    assert!(check("primary")["peak_bytes"].as_u64().unwrap() >= 257 * 1536 * 4);
}

#[test]
fn the_fallback_path_tells_its_layers_and_kinds() {
    assert!(check("fallback")["peak_bytes"].is_null());
}

#[test]
fn a_models_name_stays_text_in_the_page() {
    let folder = Folder::new();
    let model = folder.path("a&amp;b.onnx");
    fs::rename(crate::generated::Graph::mean(&[]).save(&folder, ""), &model).unwrap();
    let mut profile = command("profile");
    profile
        .arg(data("small.png"))
        .args(["--frames=1", "--model"])
        .arg(model);
    let mut twice = command("profile");
    twice
        .current_dir(folder.path(""))
        .args(["in.png", "--html=same", "--trace=./same"]);
    crate::run::assert_fails_with(&mut twice, "name one file");
    assert!(json(profile.arg("--html").arg(folder.path("page.html")))["arithmetic"].is_null());
    assert!(
        fs::read_to_string(folder.path("page.html"))
            .unwrap()
            .contains("<h1>a&amp;amp;b on the")
    );
}

#[test]
fn doctor_explains_each_rung_and_the_route_of_a_gfx1151() {
    let folder = Folder::new();
    let model = crate::generated::Graph::mean(&[]).save(&folder, "");
    folder.write(
        "sys/class/kfd/kfd/topology/nodes/1/properties",
        "gfx_target_version 110501\n",
    );
    let mut doctor = command("doctor");
    doctor
        .arg("--model")
        .arg(model)
        .env("ENCODER_SYSFS", folder.path("sys"))
        .env("ENCODER_WEBGPU_PLUGIN", folder.path("gone.so"));
    let found = json(&mut doctor);
    assert_eq!(
        (&found["gpus"][0]["name"], &found["chosen"]),
        (&"AMD gfx1151".into(), &"onnxruntime/cpu".into())
    );
    assert!(
        found["gpus"][0]["advice"]
            .as_str()
            .unwrap()
            .starts_with("WebGPU")
    );
    let rungs = found["rungs"].as_array().unwrap();
    assert_eq!(
        rungs
            .iter()
            .map(|rung| rung["works"] == true)
            .collect::<Vec<_>>(),
        [false, false, false, true, true]
    );
    assert!(rungs[2]["reason"].as_str().unwrap().contains("gone.so"));
    assert!(rungs[4]["run_ms"].is_number());
}
