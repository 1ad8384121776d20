//! The `separatrix` command.

/// Samples that wait for their step come and go among the windows that stay, and glibc's allocator keeps the holes.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    separatrix::main()
}
