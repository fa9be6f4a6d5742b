//! The ways to present a report, and the options that choose among them.

mod html;
mod resources;
mod sizes;
mod summary;
mod symbols;

use super::breakdown::{self, By};
use super::figure::Figure;
use super::report::{File, Report};
use super::selection::Selection;
use super::waste;
use crate::image::profile::Depth;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::text::{count, printable};
use crate::support::{console, output};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// More names than this would bury the files that matter.
const SKIPPED_NAMES: usize = 3;
const DEFAULT_TOP: usize = 20;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What to show [default: a summary]")]
pub struct Views {
    /// List every kernel and variable
    #[arg(long, short)]
    list: bool,

    /// List each kernel's registers, spills, memory and launch bounds for each architecture
    #[arg(long)]
    resources: bool,

    /// Order that list by a column, such as registers, spills or stack_size [default: size]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<Figure>,

    /// Show where the file's bytes go
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    by: Vec<By>,

    /// List the code that modules repeat, and the kernels that the host never registers
    #[arg(long)]
    waste: bool,

    /// Show the N largest rows of each table, or all for 0 [default: 20 for --by and --waste]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Do not shorten names
    #[arg(long)]
    full_names: bool,

    /// Print everything as JSON
    #[arg(long, conflicts_with_all = ["sort", "top"])]
    json: bool,

    /// Also write one self-contained page, with a treemap and a table of the kernels
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// How much of a table to show.
#[derive(Clone, Copy)]
struct Extent {
    rows: usize,
    has_full_names: bool,
}

impl Views {
    pub fn depth(&self, selection: &Selection) -> Depth {
        if self.json {
            Depth::AllDigests
        } else if self.waste || self.shows_summary(selection) {
            Depth::MachineCodeDigests
        } else if self.html.is_some() || self.shows_symbols(selection) || !self.by.is_empty() {
            Depth::Symbols
        } else {
            Depth::Resources
        }
    }

    fn shows_resources(&self, selection: &Selection) -> bool {
        self.resources || !selection.variables && (self.sort.is_some() || !selection.conditions.is_empty())
    }

    fn shows_tables(&self, selection: &Selection) -> bool {
        self.shows_resources(selection) || !self.by.is_empty() || self.waste
    }

    fn shows_symbols(&self, selection: &Selection) -> bool {
        self.list || selection.asks_for_symbols() && !self.shows_tables(selection)
    }

    fn shows_summary(&self, selection: &Selection) -> bool {
        !self.shows_tables(selection) && !self.shows_symbols(selection)
    }

    fn extent(&self, default_rows: usize) -> Extent {
        let rows = self.top.map_or(default_rows, |top| if top == 0 { usize::MAX } else { top });
        Extent { rows, has_full_names: self.full_names }
    }

    /// Refuses a page that would take the place of an input or of other output.
    pub fn check_page<'a>(
        &self,
        selection: &Selection,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<()> {
        let Some(page) = &self.html else { return Ok(()) };
        if output::is_standard_stream(page) && (self.json || self.list || self.shows_tables(selection)) {
            return Err(Error::Usage(Diagnostic::new(
                "with --html -, nothing else can go to standard output",
            )));
        }
        output::refuse_if_input(page, inputs)
    }

    pub fn show(&self, report: &mut Report, selection: &Selection) -> Result<()> {
        if let Some(page) = &self.html {
            html::write(page, report, self.full_names)?;
            if output::is_standard_stream(page) {
                return Ok(());
            }
        }
        if self.json {
            return console::print(|output| write_json(output, report, &self.by));
        }
        console::print(|output| {
            for (index, file) in report.files.iter().enumerate() {
                if index > 0 {
                    writeln!(output)?;
                }
                self.write_file(output, file, selection)?;
            }
            write_skipped(output, report)
        })
    }

    fn write_file(&self, output: &mut impl Write, file: &File, selection: &Selection) -> io::Result<()> {
        if self.shows_summary(selection) {
            return summary::write(output, file, self.extent(summary::ROWS));
        }
        if self.shows_symbols(selection) {
            let largest = (self.top.is_some() || self.sort.is_some()).then(|| self.extent(usize::MAX).rows);
            symbols::write(output, file, selection.functions, largest)?;
        } else {
            summary::write_heading(output, file)?;
        }
        for &by in &self.by {
            sizes::write_breakdown(output, file, by, self.extent(DEFAULT_TOP))?;
        }
        if self.waste {
            sizes::write_waste(output, file, self.extent(DEFAULT_TOP))?;
        }
        if self.shows_resources(selection) {
            let order = self.sort.unwrap_or(Figure::Size);
            resources::write(output, file, order, selection.functions, self.extent(usize::MAX))?;
        }
        Ok(())
    }
}

fn write_json(output: &mut impl Write, report: &mut Report, asked_for: &[By]) -> io::Result<()> {
    for file in &mut report.files {
        // The images already list each symbol, so that breakdown has to be asked for.
        let kinds = [By::Arch, By::Module, By::Section, By::Family];
        file.breakdown = kinds.iter().chain(asked_for).map(|&by| (by, breakdown::rows(file, by))).collect();
        file.waste = waste::find(file);
    }
    for image in report.images_mut() {
        for list in image.lists_mut() {
            list.sort_unstable_by(|one, other| one.name.symbol().cmp(other.name.symbol()));
        }
    }
    serde_json::to_writer(&mut *output, report)?;
    writeln!(output)
}

fn write_skipped(output: &mut impl Write, report: &Report) -> io::Result<()> {
    let (skipped, gap) = (&report.skipped, if report.files.is_empty() { "" } else { "\n" });
    match skipped.len() {
        0 if !report.files.is_empty() => Ok(()),
        1..=SKIPPED_NAMES => {
            writeln!(output, "{gap}Skipped, without device code: {}", printable(&skipped.join(", ")))
        }
        number => writeln!(output, "{gap}Skipped {} without device code.", count(number, "file")),
    }
}
