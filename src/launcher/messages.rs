//! Takes cc1's diagnostics apart, and puts them together as one run of cc1 would have printed them.

use anstream::adapter::strip_bytes;
use bstr::ByteSlice;

/// clang ends a coloured diagnostic with this, after its last line end.
const RESET: &[u8] = b"\x1b[0m";
pub const INCLUDED_FROM: &str = "In file included from ";

/// The groups of the diagnostics that come from the optimiser and the code generator.
pub const BACK_END_GROUPS: &[&str] = &[
    "-Rpass",
    "-Rbackend-plugin",
    "-Wattribute-warning",
    "-Wbackend-plugin",
    "-Wframe-larger-than",
    "-Winline-asm",
    "-Wmisexpect",
    "-Wpass-failed",
    "-Wsource-mgr",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Line {
    /// `In file included from`, which leads up to a headline or a note.
    Include,
    Headline,
    /// `1 warning generated when compiling for sm_80.`
    Count,
    Other,
}

impl Line {
    pub fn of(line: &[u8]) -> Self {
        let text = strip_bytes(line).into_vec();
        let has = |part: &str| text.contains_str(part);
        let is_excerpt = text.starts_with(b" ");
        if text.starts_with(INCLUDED_FROM.as_bytes()) {
            Self::Include
        } else if !is_excerpt && !has("note: ") && ["warning: ", "error: ", "remark: "].into_iter().any(has) {
            Self::Headline
        } else if !is_excerpt && has(" generated when compiling for ") {
            Self::Count
        } else {
            Self::Other
        }
    }
}

/// Cuts the text into diagnostics, each with its include stack, source excerpt and notes.
pub fn blocks(text: &[u8]) -> Vec<(Line, Vec<u8>)> {
    let mut blocks = vec![(Line::Other, Vec::new())];
    let mut includes = Vec::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let kind = Line::of(line);
        if kind == Line::Include {
            includes.extend_from_slice(line);
            continue;
        }
        let mut lines = [&std::mem::take(&mut includes), line].concat();
        let (_, current) = blocks.last_mut().expect("there is a first block");
        if kind == Line::Other {
            current.extend(lines);
            continue;
        }
        if lines.starts_with(RESET) {
            current.extend(lines.drain(..RESET.len()));
        }
        blocks.push((kind, lines));
    }
    blocks.push((Line::Other, includes));
    blocks
}

pub fn without_count(text: &[u8]) -> Vec<u8> {
    blocks(text).into_iter().filter(|(kind, _)| *kind != Line::Count).flat_map(|(_, block)| block).collect()
}

pub fn warning_count(text: &[u8]) -> usize {
    let is_warning = |line: &&[u8]| {
        let start = |word| line.find(word).unwrap_or(usize::MAX);
        !strip_bytes(line).into_vec().starts_with(b" ")
            && start("warning: ") < start("note: ").min(start("remark: "))
    };
    text.lines().filter(is_warning).count()
}

/// Ends the diagnostics of a successful compile. `target` is the GPU, or `host`.
pub fn with_count(mut text: Vec<u8>, target: &str) -> Vec<u8> {
    let count = warning_count(&text);
    if count > 0 {
        let plural = if count == 1 { "" } else { "s" };
        text.extend(format!("{count} warning{plural} generated when compiling for {target}.\n").bytes());
    }
    text
}

/// What the front end has said, and all from the back end's first diagnostic on.
pub fn split_at_back_end(text: &[u8]) -> (&[u8], &[u8]) {
    let is_back_ends = |block: &[u8]| {
        let said = || block.lines().filter(|line| !line.contains_str(" | "));
        BACK_END_GROUPS.iter().any(|group| said().any(|line| line.contains_str(format!("[{group}"))))
    };
    let blocks = blocks(text);
    text.split_at(
        blocks.iter().take_while(|(_, block)| !is_back_ends(block)).map(|(_, block)| block.len()).sum(),
    )
}

/// The file and the line number with which a line of a diagnostic starts.
pub fn place(line: &[u8]) -> Option<(Vec<u8>, usize)> {
    let line = strip_bytes(line).into_vec();
    let line = line.strip_prefix(INCLUDED_FROM.as_bytes()).unwrap_or(&line);
    let number_at = |colon: usize| {
        let number = line[colon + 1..].split_once_str(":")?.0.to_str().ok()?.parse().ok()?;
        Some((line[..colon].to_vec(), number))
    };
    line.find_iter(":").find_map(number_at).filter(|_| !line.starts_with(b" "))
}

/// Where clang last was. It leaves out the include stack of a diagnostic that follows in the same file.
pub fn last_file(text: &[u8]) -> Option<Vec<u8>> {
    text.lines().rev().find_map(place).map(|(file, _)| file)
}

/// Joins the diagnostics of two runs.
pub fn join(first: &[u8], second: &[u8]) -> Vec<u8> {
    let stack = second.lines_with_terminator().take_while(|line| Line::of(line) == Line::Include);
    let without_stack = &second[stack.map(<[u8]>::len).sum()..];
    let next_file = without_stack.lines().next().and_then(place).map(|(file, _)| file);
    [first, if next_file.is_some() && next_file == last_file(first) { without_stack } else { second }]
        .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const IN_HEADER: &str =
        "In file included from a.cu:1:\nc:d/b.h:2:1: warning: one\n    2 | x: warning: y\n";

    #[test]
    fn a_repeated_include_stack_is_left_out() {
        let (once, other) = (IN_HEADER.as_bytes(), IN_HEADER.replace("b.h", "c.h"));
        assert_eq!(join(once, once), [once, &once[30..]].concat());
        assert_eq!(join(once, other.as_bytes()), [once, other.as_bytes()].concat());
    }

    #[test]
    fn counts_warnings_but_not_notes_remarks_or_excerpts() {
        let text = format!("{IN_HEADER}a.cu:1:1: note: warning: no\na.cu:2:1: remark: no [-Rpass]\n");
        let counted = with_count(text.clone().into(), "host");
        assert_eq!(counted, format!("{text}1 warning generated when compiling for host.\n").as_bytes());
        assert_eq!(without_count(&counted), text.as_bytes());
        assert_eq!(split_at_back_end(text.as_bytes()).1, b"a.cu:2:1: remark: no [-Rpass]\n");
    }
}
