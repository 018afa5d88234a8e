//! The `cargo-benchtrail` executable.

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    // cargo passes the subcommand's name first; a direct call doesn't.
    arguments.next_if(|first| first == "benchtrail");
    cargo_benchtrail::main(arguments)
}
