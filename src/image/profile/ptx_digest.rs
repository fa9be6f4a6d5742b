//! The digest of a statement of PTX. It leaves out what changes without changing the code.

use super::Digest;
use crate::image::searcher;
use crate::image::unit_id::without_unit_ids;
use aho_corasick::packed::Searcher;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use memchr::memmem::Finder;
use std::sync::{LazyLock, Mutex, PoisonError};
use xxhash_rust::xxh3::xxh3_128;

/// The rest of the line is not code.
const LOCATIONS: [&str; 2] = [".loc\t", ".loc "];
/// The number that follows is counted through the whole module, so it changes with the other functions.
const NUMBERED: [&str; 7] =
    ["$L__BB", "$L__tmp", "$L__func_begin", "$L__func_end", "$L_brx_", "__local_depot", "prototype_"];

/// The digests of shorter statements would take more memory than they save time.
const REMEMBER_FROM_BYTES: usize = 4 << 10;
/// `drop_blanks` pads by less than this.
const LONGEST_VECTOR: usize = 64;

static NOISE: LazyLock<Searcher> = LazyLock::new(|| searcher(&[&LOCATIONS[..], &NUMBERED].concat()));
/// Apart from the rest, since a pattern so short makes the search for them three times slower.
static COMMENT: LazyLock<Finder> = LazyLock::new(|| Finder::new("//"));

/// A table is the same text for each architecture, and a plain hash of it takes a tenth of a digest's time.
pub fn digest(text: &[u8]) -> Digest {
    static KNOWN: LazyLock<Mutex<foldhash::HashMap<u128, Digest>>> = LazyLock::new(Mutex::default);
    if text.len() < REMEMBER_FROM_BYTES {
        return work_out(text);
    }
    let (hash, known) = (xxh3_128(text), || KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
    let earlier = known().get(&hash).copied();
    let digest = earlier.unwrap_or_else(|| work_out(text));
    known().insert(hash, digest);
    digest
}

/// Of text without unit ids, comments, line numbers and blanks, which `fatbinary` drops too.
fn work_out(text: &[u8]) -> Digest {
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
        for count in (0..70).chain([999, 999, 1000]) {
            let text = lines.repeat(count) + "// the end";
            assert_eq!(digest(text.as_bytes()), Digest::of("$L__BB_3:bragröße;".repeat(count).as_bytes()));
        }
    }
}
