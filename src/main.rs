//! The `fatlink` command.

fn main() -> std::process::ExitCode {
    fatlink::cli::main()
}
