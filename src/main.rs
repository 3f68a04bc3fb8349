//! The `semiamp` program.

fn main() -> std::process::ExitCode {
    semiamp::main()
}
