//! Makes random edits to a generated crate, and holds each benchmark that the gate skips
//! against its result and its instruction count.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::subject::{self, run};

const EDITS: usize = 200;
const FUNCTIONS: usize = 24;

/// It stands in for divan, and prints one time, since only what is skipped matters. With
/// `check`, it runs every function between two marks, and prints the results.
const SUITE: &str = r#"
use std::hint::black_box;
#[no_mangle] #[inline(never)] fn mark() { black_box(()); }
fn main() {
    let last = std::env::args().next_back().unwrap();
    black_box("DIVAN_SAMPLE_COUNT");
    for (index, function) in black_box(&app::ALL).iter().enumerate() {
        if std::env::args().any(|word| word == "--list") {
            println!("suite::b{index:02}: benchmark");
        } else if last == "check" {
            mark();
            let result = function(black_box(11));
            mark();
            println!("{result}");
        } else if last.ends_with(&format!("b{index:02}$")) {
            black_box(function(black_box(11)));
            println!("suite   fastest │ slowest │ median │ mean │ samples │ iters");
            println!("╰─ b{index:02}  9 ms │ 9 ms │ 9 ms │ 9 ms │ 3 │ 3");
        }
    }
}"#;

/// Each is a function's items and its body. `A` and `B` are numbers, `@` is its own index,
/// and `NEXT` is a later function.
const SHAPES: [(&str, &str); 12] = [
    ("", "(0..bb(A)).fold(x, |x, i| (x ^ i).wrapping_mul(B))"),
    ("", "NEXT(x + A) ^ B"),
    ("", "if bb(x) % 4 == A % 4 { NEXT(x) } else { x * B }"),
    (
        "static T@: [u64; 80] = table(A, B);",
        "bb(&T@).iter().sum::<u64>() + x",
    ),
    (
        "const T@: &[u64; 80] = &table(A, B);",
        "T@.iter().rposition(|&one| one % 8 == x % 8).unwrap_or(99) as u64",
    ),
    (
        "static T@: [u64; 80] = table(A, B); static P@: &[u64] = T@.split_at(30).1;",
        "bb(&P@).iter().fold(x, |x, one| x.rotate_left(1) ^ one)",
    ),
    (
        "",
        r#"bb("text A and B").bytes().fold(x, |x, byte| x.rotate_left(3) ^ u64::from(byte))"#,
    ),
    ("", "bb::<&dyn Step>(&Add::<A>).step(x) + B"),
    ("", "scale::<A>(x) + (x as f64 * B.5) as u64"),
    (
        "thread_local!(static L@: std::cell::Cell<u64> = const { std::cell::Cell::new(A) });",
        "L@.with(|one| bb(one).get()) + x + B",
    ),
    (
        "",
        r#"bb(match x % 6 { 0 => "a", 1 => "bA", 2 => "c", 3 => "dB", 4 => "e", _ => "A B" }).bytes().map(u64::from).sum()"#,
    ),
    (
        "static F@: [fn(u64) -> u64; 2] = [NEXT, scale::<B>];",
        "bb(&F@)[(x + A) as usize % 2](x)",
    ),
];

const START: &str = "#![allow(dead_code)]
use std::hint::black_box as bb;
const fn table(a: u64, b: u64) -> [u64; 80] {
    let mut all = [1; 80];
    all[a as usize % 80] = b;
    all
}
trait Step { fn step(&self, x: u64) -> u64; }
struct Add<const N: u64>;
impl<const N: u64> Step for Add<N> { fn step(&self, x: u64) -> u64 { x + N } }
#[inline(never)] fn scale<const N: u64>(x: u64) -> u64 { x.wrapping_mul(N) }
";

#[derive(Clone, Copy, Default)]
struct Function {
    shape: usize,
    numbers: [u64; 2],
    next: usize,
    is_inlined: bool,
    blank_lines: usize,
}

impl Function {
    fn edit(&mut self, index: usize, part: u8, random: &mut Rng) {
        match part {
            0 => self.shape = random.usize(..SHAPES.len()),
            1 => self.next = random.usize(index + 1..=FUNCTIONS),
            2 => self.is_inlined = random.bool(),
            3 => self.blank_lines = random.usize(..9),
            _ => self.numbers[usize::from(part % 2)] = random.u64(10..99),
        }
    }

    fn code(&self, index: usize) -> String {
        let (items, body) = SHAPES[self.shape];
        let inline = if self.is_inlined {
            ""
        } else {
            "#[inline(never)]"
        };
        let space = "\n".repeat(self.blank_lines);
        format!("{space}{items}\n{inline} fn f@(x: u64) -> u64 {{ {body} }}\n")
            .replace("NEXT", &format!("f{}", self.next))
            .replace("Add", "add")
            .replace('A', &self.numbers[0].to_string())
            .replace('B', &self.numbers[1].to_string())
            .replace("add::<", "Add::<")
            .replace('@', &index.to_string())
    }
}

fn commit(repository: &Path, functions: &[Function]) -> Result<()> {
    let code: String = (functions.iter().enumerate())
        .map(|(index, one)| one.code(index))
        .collect();
    let all: String = (0..FUNCTIONS).map(|index| format!("f{index},")).collect();
    let end = format!(
        "fn f{FUNCTIONS}(x: u64) -> u64 {{ x }}\npub static ALL: [fn(u64) -> u64; {FUNCTIONS}] = [{all}];"
    );
    subject::write(repository, "src/lib.rs", &format!("{START}{code}{end}"))?;
    subject::commit(repository, &format!("Edit {}", fastrand::u64(..)))
}

/// Each benchmark's result and instructions, from a build by cargo alone.
fn observe(repository: &Path) -> Result<Vec<(String, String)>> {
    let built = Command::new("cargo")
        .args([
            "bench",
            "--no-run",
            "--bench=suite",
            "--message-format=json",
        ])
        .env("RUSTFLAGS", "-Cllvm-args=-align-all-functions=6")
        .current_dir(repository)
        .output()?;
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let mut paths = messages.filter_map(|one| Some(one.ok()?["executable"].as_str()?.to_owned()));
    let folder = tempfile::tempdir()?;
    let checked = Command::new("valgrind")
        .args([
            "--tool=callgrind",
            "--dump-before=mark",
            "--callgrind-out-file=out",
        ])
        .args([&paths.next().context("it doesn't build")?, "check"])
        .current_dir(&folder)
        .output()?;
    let observed = |(index, result): (usize, &str)| {
        let counts = fs::read_to_string(folder.path().join(format!("out.{}", 2 * index + 2)))?;
        let total = counts.lines().find(|line| line.starts_with("totals:"));
        Ok((result.to_owned(), total.context("no count")?.to_owned()))
    };
    (String::from_utf8(checked.stdout)?.lines().enumerate())
        .map(observed)
        .collect()
}

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    let manifest = "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n[[bench]]\nname = 'suite'\nharness = false";
    subject::write(repository, "Cargo.toml", manifest)?;
    subject::write(repository, "benches/suite.rs", SUITE)?;
    subject::write(repository, ".gitignore", "/target")?;
    run(repository, "cargo", &["generate-lockfile"])?;
    let (mut random, mut functions) = (Rng::with_seed(1), [Function::default(); FUNCTIONS]);
    for (index, function) in functions.iter_mut().enumerate() {
        (0..6).for_each(|part| function.edit(index, part, &mut random));
    }
    commit(repository, &functions)?;
    let (mut before, mut counts) = (observe(repository)?, BTreeMap::<_, usize>::new());
    for edit in 0..EDITS {
        let index = random.usize(..FUNCTIONS);
        let old = functions[index].code(index);
        while functions[index].code(index) == old {
            functions[index].edit(index, random.u8(..10), &mut random);
        }
        commit(repository, &functions)?;
        let gate = subject::benchtrail(repository, &repository.with_file_name("cache"))?
            .args(["compare", "HEAD~1", "--format=json"])
            .output()?;
        let (gate, after) = (
            serde_json::from_slice::<Value>(&gate.stdout)?,
            observe(repository)?,
        );
        let rows = gate["benchmarks"].as_array().context("no rows")?;
        ensure!(
            rows.len() == FUNCTIONS && after.len() == FUNCTIONS,
            "{gate}"
        );
        for (place, row) in rows.iter().enumerate() {
            ensure!(
                row["benchmark"] == format!("app/suite/b{place:02}"),
                "{row}"
            );
            let kind = match (row["pairs"] == 0, before[place] == after[place]) {
                (true, true) => "skipped and the same",
                (false, false) => "timed and changed",
                (false, true) => "timed and the same",
                (true, false) => {
                    let (was, is, new) =
                        (&before[place], &after[place], functions[index].code(index));
                    println!("edit {edit} was missed in b{place}: {was:?} to {is:?}\n{old}{new}");
                    "skipped and changed"
                }
            };
            *counts.entry(kind).or_default() += 1;
        }
        before = after;
    }
    println!("{EDITS} edits: {counts:?}");
    Ok(())
}
