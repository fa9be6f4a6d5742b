//! Precompiles a prefix, and tries the result.
//!
//! A precompiled header does not hold all that clang knows, for instance which device variables host code
//! uses. So a small source is compiled with it and without, and only equal IR lets it pass.

use super::inputs::Inputs;
use super::lookups;
use super::outline::Outline;
use super::prefix::Prefix;
use super::{Chooser, Record, Usable, VirtualFiles, with_headers};
use crate::cache::Reason;
use crate::launcher::job::Job;
use crate::launcher::{cc1, dependencies, header, messages, reuse};
use crate::support::process;
use bstr::ByteSlice;
use signal_hook::consts::{SIGINT, SIGKILL, SIGTERM, SIGXFSZ};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, Instant};

/// Their values depend on the unit, or on the time.
const UNSTEADY_MACROS: [&str; 5] =
    ["__BASE_FILE__", "__INCLUDE_LEVEL__", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// Shows the pragmas that are still in force after the prefix.
const TRIAL_CODE: &str = "#line 1000
struct fatlink_trial { char a; long b; } fatlink_trial_data = {1, 2};
__attribute__((host, device)) float fatlink_trial_code(float a, float b) { return a * b + a; }
";

const TROUBLE: Reason = "precompiling has failed";

/// One run of cc1.
struct Run {
    ran: Output,
    output: PathBuf,
    read: Vec<PathBuf>,
    time: Duration,
}

impl Chooser<'_> {
    /// The error is one that need not last. A lasting reason against the prefix is in the record.
    pub(super) fn precompile(&self, prefix: &Prefix) -> Result<Record, Reason> {
        let files = VirtualFiles::write(prefix, self.job).map_err(|_| TROUBLE)?;
        let start = fs::metadata(&files.overlay).map_err(|_| TROUBLE)?;
        let action = ["-emit-pch", "-fno-pch-timestamp", "-sys-header-deps", "-v"];
        let made =
            self.run(files.give_to(self.job), &action, &files.prefix_name, files.folder.path().join("pch"))?;
        let (search_path, said) =
            read_search_path(&made.ran.stderr).filter(|_| !made.read.is_empty()).ok_or(TROUBLE)?;

        let real: Vec<_> = made.read.iter().filter(|file| !VirtualFiles::has(file)).cloned().collect();
        let define =
            |option: &OsStr| [b"#define ", &option.as_bytes().replacen("=", " ", 1)[..], b"\n"].concat();
        let own_text: Vec<_> =
            self.job.values("-D").flat_map(define).chain(files.text.iter().copied()).collect();
        let mut texts = real.iter().map(fs::read).collect::<Result<Vec<_>, _>>().map_err(|_| TROUBLE)?;
        texts.push(own_text);
        let names = real.iter().chain([&files.prefix_name]).map(PathBuf::as_path);
        let lookups = lookups::find(names.zip(texts.iter().map(Vec::as_slice)));
        let inputs = Inputs::record(&real, &texts, &search_path, &lookups, &start)?;

        let refusal = if !made.ran.status.success() {
            Some("the headers do not compile by themselves")
        } else if texts.iter().any(|text| UNSTEADY_MACROS.iter().any(|name| text.contains_str(name))) {
            Some("a header uses __BASE_FILE__, __INCLUDE_LEVEL__ or the time")
        } else if texts.iter().any(|text| text.contains_str("pragma redefine_extname")) {
            Some("clang would forget a #pragma redefine_extname")
        } else if [" (headermap)\n", " (framework directory)\n"]
            .iter()
            .any(|kind| made.ran.stderr.contains_str(kind))
        {
            Some("the search path holds a header map or frameworks")
        } else {
            lookups.asks_for_unknown_name.then_some("__has_include is given a name that a macro makes")
        };
        let outcome = match refusal {
            Some(reason) => Err(reason),
            None => {
                let trials = [self.trial(&files, None)?, self.trial(&files, Some(&made.output))?];
                let users =
                    real.iter().zip(&texts).filter(|(file, _)| !cc1::is_system_header(self.job, file));
                let outline = Outline::of(users.map(|(_, text)| text.as_slice()), &texts);
                self.judge(&made, messages::without_count(said), trials, &texts[..real.len()], outline)
            }
        };
        Ok(Record { inputs, outcome: outcome.map_err(str::to_owned) })
    }

    fn judge(
        &self,
        made: &Run,
        messages: Vec<u8>,
        trials: [Run; 2],
        texts: &[Vec<u8>],
        outline: Outline,
    ) -> Result<Usable, Reason> {
        let [plain, with] = trials;
        let ir = |run: &Run| fs::read(&run.output).ok().map(|text| cc1::without_source_offsets(&text));
        if !plain.ran.status.success() || !with.ran.status.success() || ir(&plain) != ir(&with) {
            return Err("clang makes other code with them");
        }
        let [without, after, before] =
            [&plain.ran.stderr, &with.ran.stderr, &messages].map(|text| messages::warning_count(text));
        let is_about_prefix =
            |line: &[u8]| VirtualFiles::is_named_in(line) && !line.contains_str(messages::INCLUDED_FROM);
        if without != before + after || messages.lines().any(is_about_prefix) {
            return Err("clang gives other warnings with them");
        }
        let loaded: Vec<_> = with.read.into_iter().filter(|file| !VirtualFiles::is_trial(file)).collect();
        let known: HashSet<_> = made.read.iter().map(|file| file.as_os_str()).collect();
        let is_renamed = |file: &&PathBuf| !known.contains(file.as_os_str()) && !VirtualFiles::has(file);
        let renamed: Vec<_> = loaded.iter().filter(is_renamed).cloned().collect();
        if !renamed.is_empty() && cc1::records_file_names(self.job) {
            return Err("clang would record a header under its absolute path");
        }
        // The source and the marks cut the list into its parts.
        let mut listed = plain.read.split(|file| VirtualFiles::has(file) && file != Path::new(header::NAME));
        Ok(Usable {
            file: self.cache.save_file(fs::read(&made.output).map_err(|_| TROUBLE)?),
            messages,
            listed_first: listed.next().unwrap_or_default().to_vec(),
            listed: listed.map(<[PathBuf]>::to_vec).collect(),
            loaded,
            renamed,
            pragmas: texts.iter().filter_map(|text| reuse::back_end_pragmas(text)).collect(),
            outline,
            time_saved: plain.time.saturating_sub(with.time),
        })
    }

    fn trial(&self, files: &VirtualFiles, precompiled: Option<&Path>) -> Result<Run, Reason> {
        let mut job = files.give_to(self.job);
        cc1::keep_warnings_from_failing(&mut job);
        if let Some(file) = precompiled {
            with_headers(&mut job, file);
            job.add(["-sys-header-deps"]);
        }
        let (includes, name) =
            if precompiled.is_some() { (&[][..], "with") } else { (&files.text[..], "plain") };
        fs::write(&files.trial, [includes, TRIAL_CODE.as_bytes()].concat()).map_err(|_| TROUBLE)?;
        let action = ["-emit-llvm", "-disable-llvm-passes", "-mllvm", "-preserve-ll-uselistorder"];
        self.run(job, &action, &files.trial_name, files.folder.path().join(name))
    }

    fn run(&self, mut job: Job, action: &[&str], input: &Path, output: PathBuf) -> Result<Run, Reason> {
        let draft = output.with_extension("d");
        cc1::remove_action_and_output(&mut job);
        job.take("-opt-record-file");
        job.add(action);
        job.add(["-o".as_ref(), output.as_path()]);
        dependencies::ask_for_draft(&mut job, &draft);
        job.arguments.pop();
        job.arguments.push(input.into());

        let start = Instant::now();
        let ran =
            job.command(self.scratch).and_then(|mut command| process::run(&mut command, self.cache.verbose));
        let (ran, time) = (ran.map_err(|_| TROUBLE)?, start.elapsed());
        // Unlike a crash, these say nothing about the headers.
        if matches!(ran.status.signal(), Some(SIGKILL | SIGTERM | SIGINT | SIGXFSZ)) {
            return Err(TROUBLE);
        }
        Ok(Run { ran, output, time, read: dependencies::read_draft(&draft).unwrap_or_default() })
    }
}

/// Takes apart what cc1 prints under `-v`: the folders that it searches or would search, and its diagnostics.
fn read_search_path(text: &[u8]) -> Option<(Vec<PathBuf>, &[u8])> {
    let (report, said) = text.split_once_str("End of search list.\n")?;
    let folder = |line: &'_ [u8]| {
        let ignored = || line.strip_prefix(b"ignoring ")?.split_once_str("\"")?.1.strip_suffix(b"\"");
        let searched = line.strip_prefix(b" ").filter(|rest| !rest.starts_with(b" "));
        Some(PathBuf::from(OsStr::from_bytes(searched.or_else(ignored)?)))
    };
    // What cc1 says about its options comes before the report, and again in every compile.
    Some((report.lines().filter_map(folder).collect(), said))
}
