//! Tells whether a plain Fortran source uses modules of CUDA Fortran.
//!
//! flang alone cannot find cudafor, fails on constant variables, and reads a managed variable from its
//! stale copy on the host. Such a source goes through cuf-to-ir too.

use crate::launcher::job::{Job, strip_prefix};
use foldhash::HashSet;
use std::path::{Path, PathBuf};

/// How a module file spells the attributes that put data where a GPU can reach it.
const ATTRIBUTES: &[&str] = &["device", "managed", "constant", "pinned", "unified"];
const BUILT_IN: &[&str] = &["cudafor", "nvtx"];

/// `source` has been through flang's prescanner, and `job` has the options for compiling it.
pub fn uses_cuda(source: &str, job: &Job) -> bool {
    let folders = search_path(job);
    let mut pending: Vec<_> = source.to_lowercase().split(['\n', ';']).filter_map(module_used_by).collect();
    let mut seen = HashSet::default();
    while let Some(name) = pending.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        let read = |folder: &PathBuf| std::fs::read(folder.join(format!("{name}.mod"))).ok();
        let Some(text) = folders.iter().find_map(read) else {
            if BUILT_IN.contains(&name.as_str()) {
                return true;
            }
            continue;
        };
        let text = String::from_utf8_lossy(&text);
        if text.lines().any(declares_cuda_data) {
            return true;
        }
        pending.extend(text.lines().filter_map(module_used_by));
    }
    false
}

fn search_path(job: &Job) -> Vec<PathBuf> {
    let mut folders = vec![PathBuf::from(".")];
    for option in ["-I", "-J", "-module-dir"] {
        let joined = job.arguments.iter().filter_map(|word| strip_prefix(word, option));
        folders.extend(joined.chain(job.values(option)).map(|folder| Path::new(folder).to_owned()));
    }
    folders
}

/// Fixed form has no blanks, so this may also take an assignment for a USE; that names no module.
fn module_used_by(statement: &str) -> Option<String> {
    let statement = statement.replace([' ', '\t'], "");
    let rest = statement.strip_prefix("use").or(statement.strip_prefix("submodule("))?;
    let rest = rest.split_once("::").map_or(rest, |(_, name)| name);
    let name = rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
    Some(name.to_owned())
}

/// A module file has `real(4),device::x`, and `attributes(device) x` for a pointer or an allocatable.
fn declares_cuda_data(line: &str) -> bool {
    let attributes = match line.strip_prefix("attributes(") {
        Some(rest) => rest.split(')').next(),
        None => line.split_once("::").map(|(attributes, _)| attributes),
    };
    attributes.is_some_and(|list| list.split(',').any(|word| ATTRIBUTES.contains(&word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_use_statements() {
        for statement in ["use a_1", " use :: a_1, only: x", "use,non_intrinsic::a_1", "submodule (a_1:b) c"]
        {
            assert_eq!(module_used_by(statement).as_deref(), Some("a_1"), "{statement}");
        }
        assert_eq!(module_used_by("call use_it()"), None);
    }
}
