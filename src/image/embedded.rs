//! Finds device code among other data. Libraries keep fatbins and cubins in sections of their own, or
//! as plain arrays, and load them by hand.

use super::{
    CONTAINER_SECTIONS, Container, Elf, FileKind, Image, Section, bundle, elf, fatbin, identify, searcher,
};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::tail;
use aho_corasick::packed::Searcher;
use object::elf::{SHF_EXECINSTR, SHT_PROGBITS};
use std::sync::LazyLock;

const WINDOW_BYTES: u64 = 256 << 10;
/// A false start may cost a pass over the rest, so the search ends after this many.
const FALSE_STARTS: usize = 256;

static MAGICS: LazyLock<Searcher> =
    LazyLock::new(|| searcher(&[&fatbin::MAGIC, bundle::MAGIC, bundle::COMPRESSED_MAGIC, elf::MAGIC]));

/// Plain data, apart from what is read in another way or repeats what is.
pub fn may_embed_code(section: &Section) -> bool {
    const PASSED_OVER: [&str; 5] = [".debug", ".llvm", ".fatlink", "__CLANG_OFFLOAD_BUNDLE__", ".eh_frame"];
    section.kind == SHT_PROGBITS
        && !section.flags.contains(SHF_EXECINSTR)
        && !CONTAINER_SECTIONS.contains(&section.name.as_str())
        && !PASSED_OVER.iter().any(|prefix| section.name.starts_with(prefix))
}

/// Shows `visit` the length and the images of each container, cubin and code object in `data`.
/// What only starts like one is passed over: programs that handle these formats hold their magic numbers.
/// Returns whether the search has reached the end.
pub fn visit_embedded(data: &Blob, mut visit: impl FnMut(u64, Vec<Image>) -> Result<()>) -> Result<bool> {
    let (mut rest, mut false_starts) = (data.clone(), 0);
    while false_starts < FALSE_STARTS
        && let Some(offset) = find_magic(&rest)?
    {
        rest = tail(&rest, offset)?;
        let mut len = 1;
        match read(&rest) {
            Ok(Some(container)) if !container.images.is_empty() => {
                len = container.len;
                visit(len, container.images)?;
            }
            Ok(_) => {}
            Err(_) => false_starts += 1,
        }
        rest = tail(&rest, len)?;
    }
    Ok(false_starts < FALSE_STARTS)
}

fn find_magic(data: &Blob) -> Result<Option<u64>> {
    // Containers mostly follow each other closely, so the first window is small.
    let (mut start, mut step) = (0, 256);
    while start < data.len() {
        let len = (data.len() - start).min(step + bundle::MAGIC.len() as u64);
        if let Some(found) = MAGICS.find(&*data.read(start, len, "data")?) {
            return Ok(Some(start + found.start() as u64));
        }
        start += step;
        step = WINDOW_BYTES.min(4 * step);
    }
    Ok(None)
}

fn read(blob: &Blob) -> Result<Option<Container>> {
    Ok(Some(match identify(blob)? {
        FileKind::Fatbin => fatbin::read(blob)?,
        FileKind::Bundle => bundle::read(blob)?,
        FileKind::Cubin | FileKind::CodeObject => {
            let len = Elf::parse(blob)?.extent()?;
            Container { images: vec![Image::by_content(blob.slice(0, len, "ELF file")?, None)?], len }
        }
        _ => return Ok(None),
    }))
}
