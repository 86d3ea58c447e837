//! The `chartproof` program.

/// Exploration makes and drops millions of small values, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    chartproof::main(std::env::args_os())
}
