//! Sizes, counts and names for people to read.

use super::error::Diagnostic;

/// A number that may be unknown.
pub fn optional(number: Option<impl ToString>) -> String {
    number.map_or_else(|| "-".to_owned(), |number| number.to_string())
}

pub fn bytes(size: u64) -> String {
    let unit = [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, shift)| size >> shift > 0);
    unit.map_or(format!("{size} B"), |(unit, shift)| {
        format!("{:.1} {unit}", size as f64 / (1_u64 << shift) as f64)
    })
}

/// Reads such as `512`, `48K` and `1.5MiB`. Every unit is a power of two.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let size = parse_size::Config::new().with_binary().parse_size(text);
    size.map_err(|_| format!("`{text}` is not a number such as 512, 48KiB or 1.5MiB"))
}

pub fn percentage(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A name from a file, made unable to send commands to a terminal.
pub fn printable(name: &str) -> String {
    // 0xc2 leads the controls beyond ASCII. Without an early exit, the test takes many bytes at a time.
    let is_suspect =
        name.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == 0x7f) | (byte == 0xc2));
    if is_suspect { name.replace(char::is_control, "\u{fffd}") } else { name.to_owned() }
}

/// A note keeps its lines, since LLVM quotes the source in one.
pub fn printable_diagnostics<'a>(list: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<Diagnostic> {
    let note = |note: &String| note.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    let diagnostic = |Diagnostic { message, notes, help }: &Diagnostic| Diagnostic {
        message: printable(message),
        notes: notes.iter().map(note).collect(),
        help: help.as_deref().map(printable),
    };
    list.into_iter().map(diagnostic).collect()
}
