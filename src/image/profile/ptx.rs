//! PTX's launch bounds and digests. Registers and stack are not known until it is compiled.

use super::{Details, Digest, Resources, SymbolDetails};
use crate::image::ptx::{Definition, Header, Lexer, for_each_definition, integer};
use crate::image::unit_id::without_unit_ids;
use crate::image::{Listing, SymbolKind, searcher};
use crate::support::blob::Blob;
use crate::support::error::Result;
use aho_corasick::AhoCorasick;
use std::sync::LazyLock;

/// The rest of the line is not code.
const REMARKS: [&str; 3] = ["//", ".loc\t", ".loc "];
/// The number that follows is counted through the whole module, so it changes with the other functions.
const NUMBERED: [&str; 7] =
    ["$L__BB", "$L__tmp", "$L__func_begin", "$L__func_end", "$L_brx_", "__local_depot", "prototype_"];

static NOISE: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(REMARKS.into_iter().chain(NUMBERED)));

pub fn read(blob: &Blob, listing: &mut Listing, takes_digests: bool) -> Result<Details> {
    let mut details = Details::default();
    // The statements, of which one may define several variables.
    let mut statements: Vec<(std::ops::Range<usize>, Option<Digest>)> = Vec::new();
    for_each_definition(blob, listing, |definition| {
        let Definition { name, symbol, text, offset } = definition;
        let mut new = SymbolDetails::default();
        if statements.last().is_none_or(|(last, _)| last.start != offset) {
            new.footprint = text.len() as u64;
            statements.push((offset..offset + text.len(), takes_digests.then(|| digest(text))));
        }
        new.digest = statements.last().and_then(|&(_, digest)| digest);
        if symbol.kind == SymbolKind::Kernel {
            new.resources = launch_bounds(&text[..text.len() - symbol.size as usize]);
        }
        details.add(name, new);
    })?;
    if takes_digests {
        let (major, minor) = Header::read(blob)?.version;
        details.unnamed_digest = Some(Digest::default().then_number(major.into()).then_number(minor.into()));
        let (text, mut start) = (blob.contents()?, 0);
        for next in
            statements.into_iter().map(|(range, _)| range).chain(std::iter::once(text.len()..text.len()))
        {
            details.unnamed_digest =
                Digest::join(details.unnamed_digest, shared_variables(&text[start..next.start]));
            start = next.end;
        }
    }
    Ok(details)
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
    let (mut code, mut len, mut position) = (vec![0; text.len() + 1], 0, 0);
    let mut keep = |bytes: &[u8]| {
        // Blanks are too frequent and irregular for a branch.
        for &byte in bytes {
            code[len] = byte;
            len += usize::from(byte > b' ');
        }
    };
    for found in NOISE.find_iter(&*text) {
        if found.start() < position {
            continue;
        }
        let rest = &text[found.end()..];
        let (kept_end, dropped) = if found.pattern().as_usize() < REMARKS.len() {
            (found.start(), memchr::memchr(b'\n', rest).unwrap_or(rest.len()))
        } else {
            (found.end(), rest.iter().take_while(|byte| byte.is_ascii_digit()).count())
        };
        keep(&text[position..kept_end]);
        position = found.end() + dropped;
    }
    keep(&text[position..]);
    Digest::of(&code[..len])
}
