//! `fatlink cache`, and the switches that turn the cache off.

use crate::cache::{Cache, Statistics};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::{output, text};
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// Remove every entry, and the statistics
    #[arg(long)]
    clear: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "clear")]
    json: bool,
}

fn is_turned_off() -> bool {
    std::env::var_os("FATLINK_NO_CACHE").is_some_and(|value| !value.is_empty() && value != "0")
}

pub fn for_launcher(no_cache: bool, verbose: bool) -> Result<Option<Arc<Cache>>> {
    let mut cache = if no_cache || is_turned_off() { None } else { Cache::from_environment()? };
    cache.iter_mut().for_each(|cache| cache.verbose = verbose);
    Ok(cache.map(Arc::new))
}

pub fn run(arguments: &Args) -> Result<()> {
    let homeless =
        || Diagnostic::new("there is no cache, since HOME is not set").help("set FATLINK_CACHE_DIR");
    let cache = Cache::from_environment()?.ok_or_else(homeless)?;
    if arguments.clear {
        return cache.clear();
    }
    let statistics = cache.statistics();
    let report = if arguments.json {
        let folder = cache.folder().to_string_lossy();
        let Statistics { bytes, kinds } = statistics;
        format!(
            "{:#}\n",
            serde_json::json!({"folder": folder, "bytes": bytes, "limit": cache.limit(), "work": kinds})
        )
    } else {
        describe(&cache, &statistics)
    };
    output::write(Path::new("-"), &Blob::new("report", report.into_bytes()).into())
}

fn describe(cache: &Cache, statistics: &Statistics) -> String {
    let (size, limit) = (text::bytes(statistics.bytes), text::bytes(cache.limit()));
    let mut lines = format!("{}: {size} of {limit}\n", cache.folder().display());
    if is_turned_off() {
        lines.push_str("not in use: FATLINK_NO_CACHE is set\n");
    } else if !cache.is_usable() {
        lines.push_str("not in use: the folder must be yours, writable, and closed to others\n");
    }
    for (kind, counts) in &statistics.kinds {
        let misses: u64 = counts.misses.values().sum();
        let _ = writeln!(
            lines,
            "\n{kind}: hits {}, misses {misses}, {:.1} s saved",
            counts.hits, counts.seconds_saved
        );
        let mut reasons: Vec<_> = counts.misses.iter().collect();
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        for (reason, count) in reasons {
            let _ = writeln!(lines, "{count:>8}  {reason}");
        }
    }
    lines
}
