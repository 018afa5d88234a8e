//! A generated repository whose work can be set exactly.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

const BENCH: &str = r#"
use divan::{Bencher, black_box};
fn main() { black_box(app::unrelated(black_box(3))); divan::main() }
/// A slower machine: every build does this many percent of its work.
fn load() -> u64 { std::fs::read_to_string(std::env::var("LOAD_FILE").unwrap()).unwrap().parse().unwrap_or(100) }
/// It is long enough that the processor's overlapping of two calls doesn't bend its ratios.
#[divan::bench] fn mix(b: Bencher) { let load = load(); b.bench(|| app::mix(black_box(50 * load))) }
#[divan::bench] fn hash(b: Bencher) { let (load, data) = (load(), vec![7; 1 << 16]); b.bench(|| dep::hash(black_box(&data), 40 * load)) }
#[divan::bench] fn sort(b: Bencher) { let load = load(); b.bench(|| app::sort(black_box(load))) }
#[divan::bench] fn slow(b: Bencher) { let load = load(); b.bench(|| app::mix(black_box(800_000 * load))) }
#[divan::bench] fn threaded(b: Bencher) {
    let load = load();
    b.bench(|| std::thread::scope(|s| for _ in 0..2 { s.spawn(|| app::sort(black_box(20 * load))); }))
}
"#;

pub(crate) fn run(folder: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(program);
    let output = command
        .args(arguments)
        .current_dir(folder)
        .env_remove("CARGO_TARGET_DIR")
        .env("LOAD_FILE", folder.with_file_name("load"))
        .output()?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// benchtrail's command line, which this executable also offers.
pub(crate) fn benchtrail(repository: &Path, cache: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command
        .arg("benchtrail")
        .current_dir(repository)
        .env("XDG_CACHE_HOME", cache)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("LOAD_FILE", repository.with_file_name("load"));
    Ok(command)
}

pub(crate) fn write(repository: &Path, path: &str, text: &str) -> Result<()> {
    fs::create_dir_all(repository.join(path).with_file_name(""))?;
    Ok(fs::write(repository.join(path), text)?)
}

pub(crate) fn create(repository: &Path) -> Result<()> {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    // With several codegen units, filler can change what is inlined, and so the work
    // itself.
    let rest = "[workspace]\n[profile.bench]\ncodegen-units = 1\n[dependencies]\ndep.path = 'dep'\n[dev-dependencies]\ndivan = '0.1.21'\n[[bench]]\nname = 'suite'\nharness = false\n";
    write(repository, "dep/Cargo.toml", &package("dep"))?;
    write(repository, "Cargo.toml", &(package("app") + rest))?;
    write(repository, "benches/suite.rs", BENCH)?;
    write(repository, "../load", "100")?;
    set(repository, [1.0; 3], 0)?;
    run(repository, "cargo", &["generate-lockfile"])?;
    run(repository, "git", &["init", "--quiet"])
}

/// The factors of `mix`, `hash` and `sort` at a commit, from the steps up to it.
pub(crate) fn work(steps: &[(usize, [f64; 3])], commit: usize) -> [f64; 3] {
    [0, 1, 2].map(|kind| {
        steps
            .iter()
            .filter(|step| step.0 <= commit)
            .map(|step| step.1[kind])
            .product()
    })
}

/// Sets the work of `mix`, `hash` and `sort`. `filler` moves the code about, and adds
/// no work.
pub(crate) fn set(repository: &Path, work: [f64; 3], filler: usize) -> Result<()> {
    let [mix, hash, sort] = work.map(|work| (1000.0 * work).round());
    let filler: String = (0..filler)
        .map(|term| format!("x = black_box(x * {term} + 1);\n"))
        .collect();
    let dependency = format!(
        "pub fn hash(data: &[u8], n: u64) -> u64 {{
            data[..(n * {hash} / 1000) as usize].iter().fold(0, |h: u64, &b| (h ^ b as u64).wrapping_mul(0x100000001b3))
        }}"
    );
    let library = format!(
        "use std::hint::black_box;
        pub fn unrelated(mut x: u64) -> u64 {{ {filler} black_box(&mut x); x }}
        pub fn mix(n: u64) -> u64 {{
            (0..n * {mix} / 1000).fold(1, |x: u64, i| (x ^ i).rotate_left(5).wrapping_mul(0x9e3779b97f4a7c15))
        }}
        pub fn sort(n: u64) {{
            for _ in 0..n * {sort} / 1000 {{
                let mut values: Vec<_> = (0..black_box(200u32)).map(|i| i.wrapping_mul(2654435761) >> 7).collect();
                values.sort();
                black_box(values);
            }}
        }}"
    );
    write(repository, "dep/src/lib.rs", &dependency)?;
    write(repository, "src/lib.rs", &library)
}

pub(crate) fn commit(repository: &Path, message: &str) -> Result<()> {
    write(repository, "README.md", message)?;
    run(repository, "git", &["add", "."])?;
    run(
        repository,
        "git",
        &[
            "-c",
            "user.name=benchtrail",
            "-c",
            "user.email=",
            "commit",
            "-qm",
            message,
        ],
    )
}
