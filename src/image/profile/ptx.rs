//! PTX's launch bounds and digests. Registers and stack are not known until it is compiled.

use super::ptx_digest::digest;
use super::{Definition, Digest, Profile, Resources};
use crate::image::ptx::{self, Header, Lexer, for_each_definition, integer};
use crate::image::{Image, Listing, SymbolKind};
use crate::support::blob::Blob;
use crate::support::error::Result;
use std::ops::Range;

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
