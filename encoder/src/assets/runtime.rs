//! Finds ONNX Runtime and its WebGPU plug-in: the user's own, or those in Microsoft's
//! pinned wheels.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::wheel::Wheel;

const VERSION: &str = "1.31.1";
const RUNTIME_VARIABLE: &str = "ORT_DYLIB_PATH";
const PLUGIN_VARIABLE: &str = "ENCODER_WEBGPU_PLUGIN";

/// The library to load. `ORT_DYLIB_PATH`, when set, is the only one tried.
pub(crate) fn runtime() -> Result<PathBuf> {
    if let Some(path) = own(RUNTIME_VARIABLE) {
        return Ok(path);
    }
    let (platform, sha256) = match (OS, ARCH) {
        ("linux", "x86_64") => (
            "manylinux_2_28_x86_64",
            "5752bd508126ae7c49894d3b9d2e83f0c3d487319246d04c444b393308d7ad7f",
        ),
        ("linux", "aarch64") => (
            "manylinux_2_28_aarch64",
            "da05378364c44d4407e463982d2bf8d5e4cfea873283757e48beeb41df97b7f3",
        ),
        ("macos", "aarch64") => (
            "macosx_14_0_arm64",
            "60b6b69bfe580eab576cacc5d132a0e9cf2a37fcfd18d46dd191042b1d1ed0d7",
        ),
        ("windows", "x86_64") => (
            "win_amd64",
            "c3d91b5de31e2fc82d71bd65b2b22bddee8b49057a3a36338e9a868e0ea90c05",
        ),
        _ => bail!("no ONNX Runtime is pinned for {OS} on {ARCH}; set ORT_DYLIB_PATH to your own"),
    };
    let library = match OS {
        "linux" => format!("libonnxruntime.so.{VERSION}"),
        "macos" => format!("libonnxruntime.{VERSION}.dylib"),
        _ => "onnxruntime.dll".to_owned(),
    };
    let library = format!("onnxruntime/capi/{library}");
    Wheel {
        package: "onnxruntime",
        version: VERSION,
        platform,
        sha256,
        library,
    }
    .library("ONNX Runtime", RUNTIME_VARIABLE)
}

pub(crate) fn own_webgpu_plugin() -> Option<PathBuf> {
    own(PLUGIN_VARIABLE)
}

pub(crate) fn webgpu_plugin() -> Result<PathBuf> {
    if let Some(path) = own_webgpu_plugin() {
        return Ok(path);
    }
    ensure!(
        (OS, ARCH) == ("linux", "x86_64"),
        "no WebGPU plug-in is pinned for {OS} on {ARCH}; set {PLUGIN_VARIABLE} to your own"
    );
    let wheel = Wheel {
        package: "onnxruntime-ep-webgpu",
        version: "0.4.0",
        platform: "manylinux_2_28_x86_64",
        sha256: "5d8c961eda91a88961cad1fb7621f389f006b18497d6ea9ecf96f729f066cbfb",
        library: "onnxruntime_ep_webgpu/libonnxruntime_providers_webgpu.so".into(),
    };
    wheel.library("the WebGPU plug-in", PLUGIN_VARIABLE)
}

/// The loader would look for a relative path beside the executable first.
fn own(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(super::setting(variable)?);
    Some(
        std::path::absolute(&path)
            .ok()
            .filter(|path| path.exists())
            .unwrap_or(path),
    )
}
