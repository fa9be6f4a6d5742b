//! `--dry-run`: the size that each choice would give. Each is worked out in full, and only not written.

use super::file::File;
use super::keep::{Keep, Wish};
use super::plan::Choices;
use super::{Work, report};
use crate::options::DEFAULT_COMPRESSION_LEVEL;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::table::{self, Column};
use crate::support::text::{bytes, printable};

/// Returns the text and the warnings.
pub fn table(work: &Work<'_>, asked: &Choices) -> Result<(String, Vec<Diagnostic>)> {
    let before = work.input.len();
    let (mut rows, mut needs, mut warnings) = (Vec::new(), String::new(), Vec::new());
    for choices in alternatives(work, asked) {
        let options = options(&choices);
        let plan = work.plan(&choices, &options)?;
        let after = work.file.assemble(&plan)?.len();
        if choices.compression.is_some() && needs.is_empty() {
            needs = report::needs(&plan);
        }
        // The last row is the one that asks for the most.
        warnings = report::left_undone(work.input.name(), work.file, &plan, &choices);
        let saved = before.saturating_sub(after);
        rows.push([bytes(after), bytes(saved), report::saving(before, after), options]);
    }
    let mut table = format!("{}: {}\n", printable(work.input.name()), bytes(before)).into_bytes();
    let columns = [Column::Right("size"), Column::Right("saves"), Column::Right(""), Column::Left("with")];
    table::table(&mut table, columns, &rows).map_err(Error::io("write", "the table"))?;
    let mut text = String::from_utf8_lossy(&table).into_owned();
    if !needs.is_empty() {
        text += &format!("\n--compress needs {needs}.\n");
    }
    let embedded = embedded_bytes(work.file)?;
    if embedded > 0 {
        let size = bytes(embedded);
        text += &format!("\nAnother {size} of device code lies in ordinary data, and has to stay.\n");
    }
    Ok((text, warnings))
}

/// Finding it takes a pass over all data, which only a dry run has the time for.
fn embedded_bytes(file: &File) -> Result<u64> {
    file.leaves()
        .into_iter()
        .map(|leaf| if let File::Elf(elf) = leaf { elf.embedded_bytes() } else { Ok(0) })
        .sum()
}

/// What was asked for, and its two halves. Where nothing was, each GPU that the file has code for.
fn alternatives(work: &Work<'_>, asked: &Choices) -> Vec<Choices> {
    let mut keeps = vec![asked.keep.clone()];
    let mut compression = asked.compression;
    if asked.keep.wishes.is_empty() {
        let machine_code = work.survey.targets().into_iter().filter(|target| !target.is_portable());
        let mut gpus: Vec<_> = machine_code.filter_map(|target| Some(target.arch.as_ref()?.gpu())).collect();
        gpus.dedup();
        let keep = |gpu| Keep { wishes: vec![Wish { gpu, is_for_ptx: false }], ..asked.keep.clone() };
        keeps = gpus.into_iter().map(keep).collect();
        compression = compression.or(Some(DEFAULT_COMPRESSION_LEVEL));
    }
    let mut all: Vec<_> =
        keeps.iter().map(|keep| Choices { keep: keep.clone(), compression: None }).collect();
    if compression.is_some() {
        all.push(Choices { keep: Keep::default(), compression });
    }
    if asked.compression.is_some() {
        all.extend(keeps.into_iter().map(|keep| Choices { keep, compression }));
    }
    all
}

fn options(choices: &Choices) -> String {
    let mut words: Vec<_> = choices.keep.wishes.iter().map(|wish| format!("--keep-arch {wish}")).collect();
    words.extend(choices.keep.all_ptx.then(|| "--keep-ptx".to_owned()));
    words.extend(choices.compression.map(|level| match level {
        DEFAULT_COMPRESSION_LEVEL => "--compress".to_owned(),
        level => format!("--compress={level}"),
    }));
    words.join(" ")
}
