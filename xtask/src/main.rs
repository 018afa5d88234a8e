//! `cargo xtask bench-history ARGS` is `cargo benchtrail ARGS`.

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|task| task == "bench-history") {
        return cargo_benchtrail::main(arguments);
    }
    eprintln!("usage: cargo xtask bench-history [ARGS]\nFor the arguments, add --help.");
    ExitCode::from(2)
}
