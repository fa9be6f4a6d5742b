//! Runs external tools so that none outlives an interrupted fatlink.

use crate::support::cleanup::Guard;
use crate::support::error::{Error, Result};
use crate::support::words;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

/// How long a tool gets to remove its own temporary files.
const GRACE: Duration = Duration::from_secs(2);

const LOOK_AGAIN: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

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
    let (child, _guard) = start(command, verbose)?;
    child.wait_with_output().map_err(Error::io("run", command.get_program().display()))
}

fn start(command: &mut Command, verbose: bool) -> Result<(Child, Guard)> {
    if verbose {
        let line = words::join([command.get_program()].into_iter().chain(command.get_args()));
        let _ = io::stderr().write_all(&line);
    }
    let started = Guard::new(|| {
        let child = command.spawn()?;
        let running = Running(Pid::from_child(&child));
        Ok((child, running))
    });
    started.map_err(Error::io("run", command.get_program().display()))
}

/// A running tool that will write a file, on whose contents it depends whether the tool should go on.
pub struct Watched {
    child: Child,
    _guard: Guard,
    /// Unlike pipes, these never make the tool wait.
    streams: [File; 2],
    folder: Option<OwnedFd>,
}

impl Watched {
    pub fn start(command: &mut Command, folder: &Path, verbose: bool) -> Result<Self> {
        let watch = inotify::init(CreateFlags::CLOEXEC).ok();
        let folder = watch.filter(|watch| inotify::add_watch(watch, folder, WatchFlags::CLOSE_WRITE).is_ok());
        let mut redirect = || {
            let [stdout, stderr] =
                ["stdout", "stderr"].map(|name| memfd_create(name, MemfdFlags::CLOEXEC).map(File::from));
            let streams = [stdout?, stderr?];
            command.stdin(Stdio::null()).stdout(streams[0].try_clone()?).stderr(streams[1].try_clone()?);
            Ok(streams)
        };
        let streams = redirect().map_err(Error::io("capture", "a tool's output"))?;
        let (child, _guard) = start(command, verbose)?;
        Ok(Self { child, _guard, streams, folder })
    }

    /// Returns once the tool has written and closed a file in the folder, or has ended. A user has only so
    /// many watches, and without one this waits for the end.
    pub fn wait_for_file(&self) {
        let watch = self.folder.iter().map(|watch| PollFd::new(watch, PollFlags::IN));
        let mut watch: Vec<_> = watch.collect();
        while is_alive(Pid::from_child(&self.child)) && poll(&mut watch, Some(&LOOK_AGAIN)) != Ok(1) {}
    }

    pub fn stderr_so_far(&self) -> Vec<u8> {
        written_to(&self.streams[1])
    }

    pub fn finish(mut self) -> Result<Output> {
        let status = self.child.wait().map_err(Error::io("wait for", "a tool"))?;
        let [stdout, stderr] = self.streams.each_ref().map(written_to);
        Ok(Output { status, stdout, stderr })
    }
}

impl Drop for Watched {
    /// Gives it no time to clean up, since it writes only to temporary folders or to files that are replaced next.
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The tool shares the file's position, so that must stay.
fn written_to(stream: &File) -> Vec<u8> {
    let mut text = vec![0; stream.metadata().map_or(0, |metadata| metadata.len() as usize)];
    let _ = stream.read_exact_at(&mut text, 0);
    text
}

fn is_alive(process: Pid) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(waitid(WaitId::Pid(process), peek), Ok(None))
}

/// Ends a child that has not ended by itself.
struct Running(Pid);

impl Drop for Running {
    fn drop(&mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if !is_alive(self.0) || kill_process(self.0, signal).is_err() {
                return;
            }
            let start = Instant::now();
            while is_alive(self.0) && start.elapsed() < GRACE {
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
