//! The `chartproof` program.

fn main() -> std::process::ExitCode {
    chartproof::main(std::env::args_os())
}
