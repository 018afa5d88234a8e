//! Answers for a bench executable, in divan's words, with the times that a test has scripted.

use std::fs;
use std::io::Write;
use std::time::Duration;

use serde_json::Value;

use super::machine::{Machine, Reply, Request};
use super::sources::{Body, Executable};

/// One run of one benchmark.
pub(crate) struct Run {
    pub benchmark: String,
    /// Its process had other benchmarks too.
    pub has_company: bool,
    pub is_full: bool,
}

/// A closure that returns the nanoseconds of one iteration.
pub(super) struct Script {
    pub body: Box<dyn FnMut(&mut Call) -> f64>,
    pub calls: usize,
}

/// What a script knows of the run that calls it, and what else it can make that run do.
#[derive(Default)]
pub(crate) struct Call {
    pub benchmark: String,
    /// How many times this script has been called, with this call.
    pub number: usize,
    /// How many runs the machine has had before this one.
    pub earlier_runs: usize,
    /// It has the framework's own settings.
    pub is_full: bool,
    /// The benchmarks that its process has run before it.
    pub before: Vec<String>,
    pub has_company: bool,
    /// It would go on for longer than a quick round allows.
    pub is_long: bool,
    /// The mean time over the median, if they differ.
    pub skew: Option<f64>,
    /// The most bytes that an iteration holds, if allocations are counted.
    pub peak_bytes: Option<usize>,
    /// How long the run takes by the machine's clock.
    pub takes: Duration,
    pub panic: Option<&'static str>,
    reports: Vec<Value>,
}

impl Call {
    /// Writes a line with these fields to `BENCHTRAIL_METRICS`.
    pub(crate) fn report(&mut self, mut fields: Value) {
        fields["benchmark"] = self.benchmark.clone().into();
        self.reports.push(fields);
    }

    /// The run outlasts any time limit.
    pub(crate) fn hang(&mut self) {
        self.takes = Duration::from_secs(24 * 3600);
    }
}

pub(super) fn run(machine: &Machine, request: &Request) -> Reply {
    let Executable(mut benchmarks) = Executable::read(request.command.get_program().as_ref());
    if request.has("--list") {
        let line = |(name, _): &(String, _)| format!("suite::{name}: benchmark\n");
        return Reply::printing(benchmarks.iter().map(line).collect::<String>());
    }
    let option = |name| {
        let mut words = request.arguments.iter();
        words.find_map(|word| word.strip_prefix(name)?.parse::<u32>().ok())
    };
    let (count, size) = (option("--sample-count="), option("--sample-size="));
    benchmarks.retain(|(name, _)| request.has(&format!("suite::{name}")));
    let is_full = !request
        .arguments
        .iter()
        .any(|word| word.starts_with("--max-time"));
    let (has_company, mut before) = (benchmarks.len() > 1, Vec::new());

    let mut reply = Reply::printing(row(
        "suite",
        "fastest │ slowest │ median │ mean │ samples │ iters",
    ));
    for (benchmark, body) in benchmarks {
        let mut call = Call {
            benchmark: benchmark.clone(),
            earlier_runs: machine.runs.borrow().len(),
            is_full,
            before: before.clone(),
            has_company,
            ..Call::default()
        };
        let time = match body {
            Body::Nanoseconds(time) => time,
            Body::Script(index) => {
                let script = &mut machine.scripts.borrow_mut()[index];
                script.calls += 1;
                call.number = script.calls;
                (script.body)(&mut call)
            }
        };
        before.push(benchmark.clone());
        let factor = machine.disturb(Run {
            benchmark,
            has_company,
            is_full,
        });
        write_reports(request, &call.reports);
        reply.takes += call.takes;
        if reply.takes > request.limit {
            break;
        } else if let Some(message) = call.panic {
            reply.failure = Some(format!(
                "thread 'main' panicked at src/lib.rs:1:1:\n{message}\n"
            ));
            break;
        }
        // As in divan, a sample of a short iteration holds many.
        let size = size.unwrap_or(if time < 1e3 { 32 } else { 1 });
        let count = count.unwrap_or(if call.is_long { 100_000 } else { 100 });
        reply.stdout += &rows(&call, time * factor, count, size);
    }
    reply
}

fn write_reports(request: &Request, reports: &[Value]) {
    let path = request.variable("BENCHTRAIL_METRICS").unwrap();
    let mut file = fs::File::options().append(true).open(path).unwrap();
    for report in reports {
        writeln!(file, "{report}").unwrap();
    }
}

fn row(name: &str, cells: &str) -> String {
    format!("{name:40}{cells}\n")
}

fn rows(call: &Call, time: f64, count: u32, size: u32) -> String {
    let [median, mean] = [time, time * call.skew.unwrap_or(1.0)].map(|ns| format!("{ns:.1} ns"));
    let iterations = count * size;
    let mut rows = row(
        &format!("╰─ {}", call.benchmark),
        &format!("{median} │ {median} │ {median} │ {mean} │ {count} │ {iterations}"),
    );
    if let Some(peak) = call.peak_bytes {
        for (heading, bytes) in [("max alloc:", peak), ("alloc:", 900)] {
            rows += &row("", &format!("{heading} │ │ │ │ │"));
            for cell in ["1".to_owned(), format!("{bytes} B")] {
                rows += &row("", &format!("  {cell} │ {cell} │ {cell} │ {cell} │ │"));
            }
        }
    }
    rows
}
