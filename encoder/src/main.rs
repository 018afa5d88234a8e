//! The `encoder` program.

fn main() -> std::process::ExitCode {
    encoder::main()
}
