//! The `separatrix` command.

fn main() -> std::process::ExitCode {
    separatrix::main()
}
