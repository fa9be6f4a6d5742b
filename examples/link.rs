//! Links one unit through the crate: `cargo run --example link a.bc a.fatbin a.o`.

use fatlink::{Group, Link, Options};
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [host, device, output] = paths.as_slice() else {
        return Err("usage: link HOST DEVICE OUTPUT".into());
    };
    let group = Group::new().host(host.as_path()).device(device.as_path());
    for warning in Link::new(Options::default()).group(group).write(output)?.warnings {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
