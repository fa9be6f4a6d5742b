//! The one input of a back end that IR does not show: pragmas that turn its warnings on and off.

use crate::cache::Digest;
use crate::launcher::messages::BACK_END_GROUPS;
use bstr::ByteSlice;

/// The same for two texts of a file if they say the same about those warnings, before the same code.
/// Most files give nothing.
pub fn back_end_pragmas(text: &[u8]) -> Option<Digest> {
    let is_group = |at: usize| {
        BACK_END_GROUPS.iter().chain(&["-Weverything"]).any(|group| text[at..].starts_with(group.as_bytes()))
    };
    if !text.find_iter("-W").any(is_group) {
        return None;
    }
    let lines: Vec<_> = text.lines().map(|line| line.trim_ascii()).filter(|line| !line.is_empty()).collect();
    let mut hasher = blake3::Hasher::new();
    for (index, line) in lines
        .iter()
        .enumerate()
        .filter(|(_, line)| line.contains_str("diagnostic") || line.contains_str("-W"))
    {
        hasher.update(line).update(lines.get(index + 1).copied().unwrap_or_default());
    }
    Some(hasher.finalize())
}
