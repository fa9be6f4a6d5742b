//! Forms groups from the order of hosts and `--device` options.

use super::arguments::LinkArguments;
use crate::driver::Group;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::output::is_standard_stream;
use clap::ArgMatches;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Device,
}

pub fn from_command_line(arguments: &LinkArguments, matches: &ArgMatches) -> Result<Vec<Group>> {
    let mut files = Vec::new();
    for (id, side, paths) in
        [("hosts", Side::Host, &arguments.hosts), ("devices", Side::Device, &arguments.devices)]
    {
        let positions = matches.indices_of(id).into_iter().flatten();
        files.extend(positions.zip(paths).map(|(position, path)| (position, side, path)));
    }
    files.sort_by_key(|&(position, ..)| position);
    if files.iter().filter(|(.., path)| is_standard_stream(path)).count() > 1 {
        return Err(Error::Usage(Diagnostic::new("standard input (-) is given more than once")));
    }

    let runs: Vec<_> = files.chunk_by(|(_, left, _), (_, right, _)| left == right).collect();
    let runs_per_group = match files.first() {
        Some((_, Side::Device, _)) if runs.len() <= 3 => runs.len(),
        Some((_, Side::Device, path)) => {
            let message =
                format!("--device {} comes before any host, and there are several groups", path.display());
            return Err(Error::Usage(Diagnostic::new(message).help("put each --device after its hosts")));
        }
        _ => 2,
    };
    let group = |runs: &[&[_]]| {
        runs.concat().into_iter().try_fold(
            Group::new(),
            |group, (_, side, path): (_, _, &std::path::PathBuf)| {
                Ok(match side {
                    Side::Host => group.host(input(path)?),
                    Side::Device => group.device(input(path)?),
                })
            },
        )
    };
    runs.chunks(runs_per_group).map(group).collect()
}

fn input(path: &Path) -> Result<Input> {
    if is_standard_stream(path) {
        return Ok(Input::blob(Blob::from_stream("<stdin>", std::io::stdin().lock())?));
    }
    Ok(path.into())
}
