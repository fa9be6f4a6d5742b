//! The `fatlink` command.

/// This also replaces `malloc`, and so serves LLVM. Users of the crate keep their own allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fatlink::cli::main()
}
