//! `fatlink shrink`: drops and compresses the device code of a finished file.
//!
//! `file` takes the file apart into modules, and `survey` lists their targets. `plan` rewrites each
//! module with the images that `keep` chooses, `file` puts the whole together again, and `verify` reads
//! that back before it is put in place. `elf` does the taking apart and putting together for host files.

mod arguments;
mod dry_run;
mod elf;
mod file;
mod keep;
mod module;
mod plan;
mod report;
mod survey;
mod verify;

pub use arguments::{Args, Compress};

use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::{console, output};
use file::File;
use indicatif::ProgressBar;
use plan::{Choices, Plan};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use survey::Survey;

struct Work<'a> {
    input: &'a Blob,
    file: &'a File,
    survey: Survey<'a>,
    jobs: &'a Jobs,
}

pub fn run(args: &Args) -> Result<()> {
    let jobs = &Jobs::new(args.jobs);
    let destination = destination(args)?;
    let choices = Choices { keep: args.keep(), compression: args.compress.level() };

    let input = &Blob::open_argument(&args.file)?;
    let mut file = File::read(input)?;
    file.hold_modules(jobs)?;
    let work = Work { input, file: &file, survey: Survey::of(input.name(), file.modules(), jobs)?, jobs };
    work.survey.check_served(&choices.keep.wishes)?;

    let (text, warnings) = match destination {
        Some(path) => work.write(&choices, &args.file, path)?,
        None => dry_run::table(&work, &choices)?,
    };
    let partly_served = choices.keep.wishes.iter().filter_map(|wish| work.survey.partly_served(wish));
    console::warnings(&partly_served.chain(warnings).collect::<Vec<_>>());
    // The work is done, whether or not anyone reads of it.
    let _ = match destination {
        Some(path) if output::leads_to_standard_output(path) => io::stderr().write_all(text.as_bytes()),
        _ => io::stdout().write_all(text.as_bytes()),
    };
    Ok(())
}

/// `None` for a dry run.
fn destination(args: &Args) -> Result<Option<&Path>> {
    let refuse = |message: String, help| Err(Error::Usage(Diagnostic::new(message).help(help)));
    match &args.output {
        _ if args.dry_run => Ok(None),
        Some(path) if output::is_standard_stream(path) && io::stdout().is_terminal() => {
            refuse("refusing to write binary output to a terminal".to_owned(), "redirect it")
        }
        Some(path) => match output::refuse_if_input(path, [args.file.as_path()].into_iter()) {
            Err(Error::Input(refusal)) => Err(refusal.help("choose another name, or pass --in-place").into()),
            outcome => outcome.map(|()| Some(path.as_path())),
        },
        None if output::is_standard_stream(&args.file) || args.file.exists() && !args.file.is_file() => {
            let message = format!("{}: --in-place needs a regular file", args.file.display());
            refuse(message, "name an output with -o")
        }
        None => Ok(Some(&args.file)),
    }
}

impl Work<'_> {
    fn plan(&self, choices: &Choices, activity: &str) -> Result<Plan<'_>> {
        Plan::new(&self.survey, choices, self.jobs, &self.progress_bar(activity))
    }

    /// Returns the summary and the warnings.
    fn write(&self, choices: &Choices, source: &Path, path: &Path) -> Result<(String, Vec<Diagnostic>)> {
        let name = self.input.name();
        let plan = self.plan(choices, "shrinking")?;
        let contents = self.file.assemble(&plan)?;
        let model = source.metadata().ok().filter(|it| it.is_file() && !output::is_standard_stream(source));
        output::write_checked(path, &contents, model.as_ref(), |written| {
            verify::verify(name, self.file, &plan, written, self.jobs, &self.progress_bar("verifying"))
        })?;
        let summary = report::summary(name, self.input.len(), contents.len(), &plan, choices);
        Ok((summary, report::left_undone(name, self.file, &plan, choices)))
    }

    fn progress_bar(&self, activity: &str) -> ProgressBar {
        let bytes = self.survey.modules.iter().map(|module| module.size).fold(0, u64::saturating_add);
        console::progress_bar(activity, bytes)
    }
}
