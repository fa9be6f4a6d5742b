//! Runs external tools so that none outlives an interrupted fatlink.

use crate::support::cleanup::Guard;
use crate::support::error::{Error, Result};
use crate::support::words;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use std::io::{self, Write};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

/// How long a tool gets to remove its own temporary files.
const GRACE: Duration = Duration::from_secs(2);

/// Runs a tool to its end and captures what it prints. A tool that fails is not an error here.
pub fn run(command: &mut Command, verbose: bool) -> Result<Output> {
    finish(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()), verbose)
}

/// Runs a tool to its end and captures only its standard output.
pub fn run_for_output(command: &mut Command, verbose: bool) -> Result<Output> {
    finish(command.stdout(Stdio::piped()), verbose)
}

/// Runs a tool to its end on fatlink's own standard streams.
pub fn run_attached(command: &mut Command, verbose: bool) -> Result<ExitStatus> {
    Ok(finish(command, verbose)?.status)
}

fn finish(command: &mut Command, verbose: bool) -> Result<Output> {
    if verbose {
        let line = words::join([command.get_program()].into_iter().chain(command.get_args()));
        let _ = io::stderr().write_all(&line);
    }
    let started = Guard::new(|| {
        let child = command.spawn()?;
        let running = Running(Pid::from_child(&child));
        Ok((child, running))
    });
    started
        .and_then(|(child, _guard)| child.wait_with_output())
        .map_err(Error::io("run", command.get_program().display()))
}

/// Ends a child that has not ended by itself.
struct Running(Pid);

impl Running {
    fn is_alive(&self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(self.0), peek), Ok(None))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if !self.is_alive() || kill_process(self.0, signal).is_err() {
                return;
            }
            let start = Instant::now();
            while self.is_alive() && start.elapsed() < GRACE {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captures_both_streams_and_the_status() {
        let output = run(Command::new("sh").args(["-c", "echo out; echo err >&2; exit 3"]), false).unwrap();
        assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"out\n"[..], &b"err\n"[..]));
        assert_eq!(output.status.code(), Some(3));
    }

    #[test]
    fn names_a_missing_tool() {
        let error = run(&mut Command::new("no-such-tool"), false).unwrap_err();
        assert!(error.to_string().starts_with("cannot run no-such-tool: No such file"), "{error}");
    }
}
