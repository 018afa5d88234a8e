//! Answers for cargo and rustc, about the package `app` and its bench target `suite`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::machine::{Reply, Request};
use super::sources::{Executable, LIBRARY, SUITE};

pub(super) const MANIFEST: &str = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n\
    [workspace]\n[[bench]]\nname = 'suite'\nharness = false\n";

pub(super) const LOCKFILE: &str = "version = 4\n[[package]]\nname = 'app'\nversion = '0.1.0'\n";

/// The file name of the bench target's executable.
pub(super) const EXECUTABLE: &str = "suite-0123456789abcdef";

const BUILD_TIME: Duration = Duration::from_secs(10);

pub(super) fn rustc(request: &Request) -> Reply {
    Reply::printing(match &*request.arguments[0] {
        "--version" => "rustc 1.95.0 (simulated)\nhost: x86_64-unknown-linux-gnu\n",
        "--print" => "/simulated/lib\n",
        _ => panic!("the simulated rustc doesn't know {:?}", request.arguments),
    })
}

pub(super) fn cargo(request: &Request) -> Reply {
    let root = request.command.get_current_dir().unwrap();
    match &*request.arguments[0] {
        "metadata" => Reply::printing(metadata(root)),
        "tree" => Reply::printing(format!("0app v0.1.0 ({})\n", root.display())),
        "bench" => Reply {
            takes: BUILD_TIME,
            ..build(root, request.variable("CARGO_TARGET_DIR").unwrap().as_ref())
        },
        _ => panic!("the simulated cargo doesn't know {:?}", request.arguments),
    }
}

fn package_id(root: &Path) -> String {
    format!("path+file://{}#app@0.1.0", root.display())
}

/// Returns the library's target and the benchmarks'.
fn targets(root: &Path) -> [Value; 2] {
    let target = |kind, crate_type, name, source| {
        json!({
            "kind": [kind], "crate_types": [crate_type], "name": name,
            "src_path": root.join(source), "edition": "2021",
        })
    };
    [
        target("lib", "lib", "app", LIBRARY),
        target("bench", "bin", "suite", SUITE),
    ]
}

fn metadata(root: &Path) -> Value {
    let id = package_id(root);
    json!({
        "packages": [{
            "name": "app", "version": "0.1.0", "id": id, "edition": "2021", "dependencies": [],
            "features": {}, "targets": targets(root), "manifest_path": root.join("Cargo.toml"),
        }],
        "workspace_members": [id], "workspace_default_members": [id], "workspace_root": root,
        "target_directory": root.join("target"), "version": 1,
    })
}

fn build(root: &Path, target_folder: &Path) -> Reply {
    let [library, suite] = targets(root);
    let executable = match Executable::compile(root) {
        Ok(executable) => executable,
        Err(error) => return compile_error(root, &library, &error),
    };
    let deps = target_folder.join("release/deps");
    let path = deps.join(EXECUTABLE);
    fs::create_dir_all(&deps).unwrap();
    executable.write(&path);
    for (name, source) in [("app", LIBRARY), (EXECUTABLE, SUITE)] {
        let rules = format!("{name}: {source}\n\n{source}:\n");
        fs::write(deps.join(format!("{name}.d")), rules).unwrap();
    }
    let artifact = |target, file: &Path, executable: Option<&Path>| {
        json!({
            "reason": "compiler-artifact", "package_id": package_id(root), "target": target,
            "manifest_path": root.join("Cargo.toml"), "features": [], "fresh": false,
            "filenames": [file], "executable": executable,
            "profile": {
                "opt_level": "3", "debuginfo": 0, "debug_assertions": false,
                "overflow_checks": false, "test": executable.is_some(),
            },
        })
    };
    Reply::printing(format!(
        "{}\n{}\n",
        artifact(library, &deps.join("libapp.rlib"), None),
        artifact(suite, &path, Some(&path))
    ))
}

fn compile_error(root: &Path, target: &Value, error: &str) -> Reply {
    let message = json!({
        "reason": "compiler-message", "package_id": package_id(root), "target": target,
        "message": {
            "message": error, "level": "error", "spans": [], "children": [],
            "rendered": format!("{error} --> {LIBRARY}:1:1\n"),
        },
    });
    Reply {
        failure: Some("error: could not compile `app` (lib)\n".to_owned()),
        ..Reply::printing(format!("{message}\n"))
    }
}
