//! PTX's launch bounds and digests. Registers and stack are not known until it is compiled.

use super::{Definition, Digest, Profile, Resources};
use crate::image::ptx::{self, Header, Lexer, for_each_definition, integer};
use crate::image::unit_id::without_unit_ids;
use crate::image::{Image, Listing, SymbolKind, searcher};
use crate::support::blob::Blob;
use crate::support::error::Result;
use aho_corasick::packed::Searcher;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use memchr::memmem::Finder;
use std::ops::Range;
use std::sync::LazyLock;

/// The rest of the line is not code.
const LOCATIONS: [&str; 2] = [".loc\t", ".loc "];
/// The number that follows is counted through the whole module, so it changes with the other functions.
const NUMBERED: [&str; 7] =
    ["$L__BB", "$L__tmp", "$L__func_begin", "$L__func_end", "$L_brx_", "__local_depot", "prototype_"];

/// `drop_blanks` pads by less than this.
const LONGEST_VECTOR: usize = 64;

static NOISE: LazyLock<Searcher> = LazyLock::new(|| searcher(&[&LOCATIONS[..], &NUMBERED].concat()));
/// Apart from the rest, since a pattern so short makes the search for them three times slower.
static COMMENT: LazyLock<Finder> = LazyLock::new(|| Finder::new("//"));

pub fn read(image: &Image, takes_digests: bool) -> Result<Profile> {
    let (blob, mut listing) = (image.contents()?.in_memory()?, Listing::empty(image));
    let mut definitions = Profile::default().definitions;
    // The statements, of which one may define several variables.
    let mut statements: Vec<(Range<usize>, Option<Digest>)> = Vec::new();
    for_each_definition(&blob, &mut listing, |ptx::Definition { name, symbol, text, offset }| {
        let mut definition = Definition::new(symbol.clone());
        if statements.last().is_none_or(|(last, _)| last.start != offset) {
            definition.footprint = text.len() as u64;
            statements.push((offset..offset + text.len(), takes_digests.then(|| digest(text))));
        }
        definition.digest = statements.last().and_then(|&(_, digest)| digest);
        if symbol.kind == SymbolKind::Kernel {
            definition.resources = launch_bounds(&text[..text.len() - symbol.size as usize]);
        }
        definitions.insert(name.into(), definition);
    })?;
    listing.resolve();
    let statements = statements.into_iter().map(|(range, _)| range);
    let unnamed_digest = takes_digests.then(|| unnamed_digest(&blob, statements)).transpose()?.flatten();
    Ok(Profile {
        arch: listing.arch,
        definitions,
        undefined: listing.undefined,
        unnamed_digest,
        ..Profile::default()
    })
}

/// Of the version, which decides what driver it needs, and of what lies between the `definitions`.
fn unnamed_digest(blob: &Blob, definitions: impl Iterator<Item = Range<usize>>) -> Result<Option<Digest>> {
    let (major, minor) = Header::read(blob)?.version;
    let mut total = Some(Digest::default().then_number(major.into()).then_number(minor.into()));
    let (text, mut start) = (blob.contents()?, 0);
    for next in definitions.chain(std::iter::once(text.len()..text.len())) {
        total = Digest::join(total, shared_variables(&text[start..next.start]));
        start = next.end;
    }
    Ok(total)
}

/// `head` is a kernel up to its body.
fn launch_bounds(head: &[u8]) -> Resources {
    let mut lexer = Lexer::new(&head[memchr::memrchr(b')', head).unwrap_or(0)..]);
    let mut resources = Resources::default();
    while let Some(directive) = lexer.next() {
        let figure = match directive {
            b".maxntid" | b".reqntid" => &mut resources.max_threads,
            b".minnctapersm" => &mut resources.min_blocks,
            b".maxnreg" => &mut resources.max_registers,
            _ => continue,
        };
        *figure = product(&mut lexer);
    }
    resources
}

/// Of numbers with commas between them.
fn product(lexer: &mut Lexer) -> Option<u32> {
    let mut product = 1_u32;
    loop {
        product = product.checked_mul(integer(lexer.next()?)?.try_into().ok()?)?;
        if !lexer.accept(b",") {
            return Some(product);
        }
    }
}

/// Of the `__shared__` variables among declarations. The listing has none of them.
fn shared_variables(declarations: &[u8]) -> Option<Digest> {
    let mut total = None;
    let mut end = 0;
    for start in memchr::memmem::find_iter(declarations, b".shared") {
        if start >= end {
            end = memchr::memchr(b';', &declarations[start..]).map_or(declarations.len(), |len| start + len);
            total = Digest::join(total, Some(digest(&declarations[start..end])));
        }
    }
    total
}

/// Of text without unit ids, comments, line numbers and blanks, which `fatbinary` drops too.
fn digest(text: &[u8]) -> Digest {
    let text = without_unit_ids(text);
    let (mut code, mut rest) = (Vec::with_capacity(text.len() + LONGEST_VECTOR), &*text);
    while let Some(comment) = COMMENT.find(rest) {
        append_without_noise(&mut code, &rest[..comment]);
        rest = from_line_end(&rest[comment..]);
    }
    append_without_noise(&mut code, rest);
    dispatch!(Level::new(), simd => drop_blanks(simd, &mut code));
    Digest::of(&code)
}

fn append_without_noise(code: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(found) = NOISE.find(text) {
        let rest = &text[found.end()..];
        if found.pattern().as_usize() < LOCATIONS.len() {
            code.extend_from_slice(&text[..found.start()]);
            text = from_line_end(rest);
        } else {
            code.extend_from_slice(&text[..found.end()]);
            text = &rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        }
    }
    code.extend_from_slice(text);
}

fn from_line_end(text: &[u8]) -> &[u8] {
    &text[memchr::memchr(b'\n', text).unwrap_or(text.len())..]
}

/// A byte at a time, this took half of the time for PTX. It is inlined to be compiled for each kind of vector.
#[inline(always)]
fn drop_blanks<S: Simd>(simd: S, text: &mut Vec<u8>) {
    let (step, mut len) = (S::u8s::LEN, 0);
    text.resize(text.len().next_multiple_of(step), b' ');
    for start in (0..text.len()).step_by(step) {
        let bytes = S::u8s::from_slice(simd, &text[start..start + step]);
        let is_kept = bytes.simd_gt(b' ');
        bytes.compress(is_kept).store_slice(&mut text[len..len + step]);
        len += is_kept.to_bitmask().count_ones() as usize;
    }
    text.truncate(len);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Baselines hold digests of exactly this text.
    #[test]
    fn only_code_is_digested() {
        let lines = "\t.loc 1 2 3 // .loc\n$L__BB12_3: // größe\n\tbra größe__intern__5e976637b18e06f0;\r\n";
        for count in 0..70 {
            let text = lines.repeat(count) + "// the end";
            assert_eq!(digest(text.as_bytes()), Digest::of("$L__BB_3:bragröße;".repeat(count).as_bytes()));
        }
    }
}
