//! Takes the ids of translation units out of names.
//!
//! Compilers make a static's name unique with a hash of its unit's path and options, so the same
//! source built in another folder has other names.
//!
//! | Compiler | With the id | Without |
//! |---|---|---|
//! | clang | `_ZL1kv__intern__5e976637b18e06f0` | `_ZL1kv` |
//! | clang | `__hip_cuid_e0f93f273b9587bb` | `__hip_cuid_` |
//! | nvcc | `_ZN35_GLOBAL__N__cda74a44_4_u_cu_counter1kEv` | `_ZN12_GLOBAL__N_11kEv` |
//! | nvcc | `_ZN33_INTERNAL_cda74a44_4_u_cu_counter1fEv` | `_ZN9_INTERNAL1fEv` |
//! | nvcc | `__nv_static_24__cda74a44_4_u_cu_counter__Z1kv` | `_Z1kv` |

use aho_corasick::packed::Searcher;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

/// What clang puts between a static's name and the id of its unit.
pub const CLANG_MARKERS: [&str; 4] = ["__static__", "__intern__", ".static.", ".intern."];

/// Every HIP unit defines this, followed by its id.
pub const HIP_UNIT_ID_PREFIX: &str = "__hip_cuid_";

const NVCC_ANONYMOUS: &str = "_GLOBAL__N__";
const NVCC_INTERNAL: &str = "_INTERNAL_";
const NVCC_STATIC: &str = "__nv_static_";

/// Less than this after a marker is part of a user's own name.
const SHORTEST_HASH: usize = 8;

const MARKERS: [&str; 8] = {
    let [a, b, c, d] = CLANG_MARKERS;
    [a, b, c, d, HIP_UNIT_ID_PREFIX, NVCC_ANONYMOUS, NVCC_INTERNAL, NVCC_STATIC]
};

static SEARCHER: LazyLock<Searcher> = LazyLock::new(|| super::searcher(&MARKERS));

/// `text` is a name, or code that holds names.
pub fn without_unit_ids(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut output, mut copied) = (Vec::new(), 0);
    for found in SEARCHER.find_iter(text) {
        let (marker, rest) = (MARKERS[found.pattern().as_usize()], &text[copied..]);
        let start = found.start().checked_sub(copied);
        if let Some((id, replacement)) = start.and_then(|start| locate(rest, marker, start)) {
            output.extend_from_slice(&rest[..id.start]);
            output.extend_from_slice(replacement.as_bytes());
            copied += id.end;
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    output.extend_from_slice(&text[copied..]);
    Cow::Owned(output)
}

/// Where the id around the marker at `start` lies, and what takes its place.
fn locate(text: &[u8], kind: &str, start: usize) -> Option<(Range<usize>, &'static str)> {
    let marker = start..start + kind.len();
    let after = &text[marker.end..];
    match kind {
        NVCC_ANONYMOUS => Some((nvcc_namespace(text, marker)?, "12_GLOBAL__N_1")),
        NVCC_INTERNAL => Some((nvcc_namespace(text, marker)?, "9_INTERNAL")),
        NVCC_STATIC => {
            let underscore = counted_len(after)?;
            (after.get(underscore) == Some(&b'_')).then_some((marker.start..marker.end + underscore + 1, ""))
        }
        HIP_UNIT_ID_PREFIX => Some((marker.end..marker.end + hash_len(after)?, "")),
        _ => Some((marker.start..marker.end + hash_len(after)?, "")),
    }
}

/// A mangled identifier with its length: the marker, a hash, the file's name and an ending.
fn nvcc_namespace(text: &[u8], marker: Range<usize>) -> Option<Range<usize>> {
    let (hash, file) = text[marker.end..].split_at_checked(SHORTEST_HASH)?;
    let file = file.strip_prefix(b"_").filter(|_| hash.iter().all(u8::is_ascii_hexdigit))?;
    let least = marker.len() + hash.len() + 1 + counted_len(file)?;
    // The identifier before may end in digits, so the length is the shortest number that is enough.
    (2..=3).find_map(|digits| {
        let start = marker.start.checked_sub(digits)?;
        let len = number(&text[start..marker.start])?;
        (len >= least && marker.start + len <= text.len()).then_some(start..marker.start + len)
    })
}

/// The length of a number, an underscore and that many bytes, such as `4_u_cu`.
fn counted_len(text: &[u8]) -> Option<usize> {
    let digits = text.iter().take(4).position(|&byte| byte == b'_')?;
    Some(digits + 1 + number(&text[..digits])?)
}

/// The length of hexadecimal numbers that are joined by underscores.
fn hash_len(text: &[u8]) -> Option<usize> {
    let mut len = 0;
    while len == 0 || text.get(len) == Some(&b'_') {
        let start = len + usize::from(len > 0);
        let end = start + text[start..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        if end == start || text.get(end).is_some_and(u8::is_ascii_alphabetic) {
            break;
        }
        len = end;
    }
    (len >= SHORTEST_HASH).then_some(len)
}

fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_digit))?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripped(text: &str) -> String {
        String::from_utf8(without_unit_ids(text.as_bytes()).into_owned()).unwrap()
    }

    #[test]
    fn ids_go() {
        for (with, without) in [
            ("[_ZL1kv__intern__5e976637b18e06f0_param_0]", "[_ZL1kv_param_0]"),
            ("v.static.803_2a1f_9c0ffee1", "v"),
            ("__hip_cuid_e0f93f273b9587bb", "__hip_cuid_"),
            ("_ZN3ns135_GLOBAL__N__cda74a44_4_u_cu_counter1kEv", "_ZN3ns112_GLOBAL__N_11kEv"),
            (
                "__nv_static_25__982aff67_4_r_cu_09d379b9__ZN34_INTERNAL_982aff67_4_r_cu_09d379b9\
                 36_GLOBAL__N__982aff67_4_r_cu_09d379b92avE",
                "_ZN9_INTERNAL12_GLOBAL__N_12avE",
            ),
        ] {
            assert_eq!(stripped(with), without);
        }
    }

    #[test]
    fn other_names_stay() {
        for name in
            ["a__static__b", "a__static__deadbeefs", "MY_INTERNAL_KERNEL", "__nv_static_99_x", "_INTERNAL_"]
        {
            assert_eq!(stripped(name), name);
        }
    }
}
