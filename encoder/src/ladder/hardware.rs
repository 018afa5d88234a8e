//! The GPUs that Linux lists in sysfs, and the route that suits them.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::Rung;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gpu {
    Nvidia,
    /// With its architecture, such as `gfx1100`, where that is known.
    Amd(Option<String>),
}

const STRIX_HALO: &str = "gfx1151";

impl Gpu {
    pub(super) fn is_strix_halo(&self) -> bool {
        matches!(self, Self::Amd(Some(target)) if target == STRIX_HALO)
    }

    /// Why this GPU gets its route, or how to give it one.
    pub(crate) fn advice(&self, offered: &[Rung]) -> &'static str {
        match self {
            _ if self.is_strix_halo() => {
                "WebGPU over Vulkan comes first, because it needs no ROCm, and MIGraphX is reported to hang or to compile for half an hour"
            }
            Self::Nvidia if offered.contains(&Rung::Cuda) => "CUDA comes first",
            Self::Nvidia => {
                "for CUDA, set ORT_DYLIB_PATH to the library of the onnxruntime-gpu package"
            }
            Self::Amd(_) if offered.contains(&Rung::Migraphx) => "MIGraphX comes first",
            Self::Amd(_) => {
                "try --ladder webgpu,cpu, or set ORT_DYLIB_PATH to a runtime with MIGraphX"
            }
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nvidia => write!(formatter, "NVIDIA GPU"),
            Self::Amd(target) => write!(formatter, "AMD {}", target.as_deref().unwrap_or("GPU")),
        }
    }
}

pub(crate) fn gpus() -> Vec<Gpu> {
    gpus_in(&crate::assets::setting("ENCODER_SYSFS").map_or("/sys".into(), PathBuf::from))
}

fn gpus_in(sysfs: &Path) -> Vec<Gpu> {
    let entries = |folder| {
        fs::read_dir(sysfs.join(folder))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let read = |path: PathBuf| {
        fs::read_to_string(path)
            .unwrap_or_default()
            .trim()
            .to_owned()
    };

    // The compute driver names the architecture: 110501 is 11.5.1. A CPU's node has 0.
    let computing = entries("class/kfd/kfd/topology/nodes").filter_map(|node| {
        let properties = read(node.join("properties"));
        let version = properties
            .lines()
            .find_map(|line| line.strip_prefix("gfx_target_version "))?;
        let version = version
            .parse::<u32>()
            .ok()
            .filter(|&version| version != 0)?;
        Some(Gpu::Amd(Some(format!(
            "gfx{}{:x}{:x}",
            version / 10_000,
            version / 100 % 100,
            version % 100
        ))))
    });
    let mut gpus: Vec<_> = computing.collect();
    let has_compute_driver = !gpus.is_empty();
    // PCI class 3 is the display controllers.
    for device in
        entries("bus/pci/devices").filter(|device| read(device.join("class")).starts_with("0x03"))
    {
        gpus.extend(
            match (&*read(device.join("vendor")), &*read(device.join("device"))) {
                ("0x10de", _) => Some(Gpu::Nvidia),
                ("0x1002", id) if !has_compute_driver => {
                    Some(Gpu::Amd((id == "0x1586").then(|| STRIX_HALO.into())))
                }
                _ => None,
            },
        );
    }
    gpus.dedup();
    gpus
}

/// The GPU rungs to try, best first. WebGPU is also to be had as a plug-in.
pub(super) fn route(gpus: &[Gpu], offered: &[Rung], has_plugin: bool) -> Vec<Rung> {
    let is_strix_halo = gpus.iter().any(Gpu::is_strix_halo);
    let amd = if is_strix_halo {
        [Rung::Webgpu, Rung::Migraphx]
    } else {
        [Rung::Migraphx, Rung::Webgpu]
    };
    let is_open = |rung: &Rung| {
        offered.contains(rung) || (*rung == Rung::Webgpu && (has_plugin || is_strix_halo))
    };
    [Rung::Cuda]
        .into_iter()
        .chain(amd)
        .filter(is_open)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)]) -> Vec<String> {
        let sysfs = tempfile::tempdir().unwrap();
        for (path, text) in files {
            fs::create_dir_all(sysfs.path().join(path).parent().unwrap()).unwrap();
            fs::write(sysfs.path().join(path), format!("{text}\n")).unwrap();
        }
        gpus_in(sysfs.path()).iter().map(Gpu::to_string).collect()
    }

    #[test]
    fn gpus_are_named_from_either_driver() {
        let pci = |class, vendor| {
            [
                ("bus/pci/devices/a/class", class),
                ("bus/pci/devices/a/vendor", vendor),
                ("bus/pci/devices/a/device", "0x1586"),
            ]
        };
        let node = |text| {
            [
                (
                    "class/kfd/kfd/topology/nodes/0/properties",
                    "gfx_target_version 0",
                ),
                ("class/kfd/kfd/topology/nodes/1/properties", text),
            ]
        };
        assert_eq!(found(&pci("0x038000", "0x1002")), ["AMD gfx1151"]);
        assert_eq!(
            found(
                &[
                    &node("simd_count 80\ngfx_target_version 110501")[..],
                    &pci("0x030000", "0x1002")
                ]
                .concat()
            ),
            ["AMD gfx1151"]
        );
        assert_eq!(found(&node("gfx_target_version 90010")), ["AMD gfx90a"]);
        assert_eq!(found(&pci("0x030200", "0x10de")), ["NVIDIA GPU"]);
        assert!(found(&pci("0x040300", "0x10de")).is_empty());
    }

    #[test]
    fn gfx1151_takes_webgpu_before_migraphx() {
        let amd = |target: &str| [Gpu::Amd(Some(target.into()))];
        assert_eq!(
            route(&amd("gfx1151"), &[Rung::Migraphx], false),
            [Rung::Webgpu, Rung::Migraphx]
        );
        assert_eq!(
            route(&amd("gfx1100"), &[Rung::Migraphx], true),
            [Rung::Migraphx, Rung::Webgpu]
        );
        assert_eq!(route(&amd("gfx1100"), &[], false), []);
    }
}
