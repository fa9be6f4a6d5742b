//! PTX's tokens, as far as its declarations need them.

use crate::support::blob::BYTE_ORDER_MARK;

/// Mangled names are most of a kernel's parameter list, so this is worth a table.
static IS_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%');
        byte += 1;
    }
    table
};

/// Yields words (names, numbers, directives), whole strings, and single bytes of punctuation.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    pub position: usize,
    /// Remembered by `skip_block`, as one fast search takes only three bytes.
    next_quote: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let position = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { text, position, next_quote: 0 }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    /// Takes the next token if it is `token`.
    pub fn accept(&mut self, token: &[u8]) -> bool {
        let mut ahead = self.clone();
        let is_next = ahead.next() == Some(token);
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// Passes the `}` that closes a block whose `{` was just read. Bodies are nearly all of the text.
    pub fn skip_block(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            if self.next_quote < self.position {
                self.next_quote =
                    memchr::memchr(b'"', self.rest()).map_or(self.text.len(), |index| self.position + index);
            }
            let unquoted = &self.text[self.position..self.next_quote];
            self.position += memchr::memchr3(b'{', b'}', b'/', unquoted).unwrap_or(unquoted.len());
            let rest = self.rest();
            match rest.first()? {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
            self.position += if rest[0] == b'"' { string_len(rest) } else { comment_len(rest).unwrap_or(1) };
        }
        Some(())
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            self.position = self.text.len() - self.rest().trim_ascii_start().len();
            match comment_len(self.rest()) {
                Some(len) => self.position += len,
                None => break,
            }
        }
        let rest = self.rest();
        let is_word = |byte: &u8| IS_IN_WORD[usize::from(*byte)];
        let len = match rest.first()? {
            b'"' => string_len(rest),
            first if *first == b'.' || is_word(first) => {
                1 + rest[1..].iter().take_while(|byte| is_word(byte)).count()
            }
            _ => 1,
        };
        self.position += len;
        Some(&rest[..len])
    }
}

/// The length of the comment that `text` starts with, without a line comment's newline.
fn comment_len(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'/', ..] => Some(memchr::memchr(b'\n', text).unwrap_or(text.len())),
        [b'/', b'*', rest @ ..] => Some(memchr::memmem::find(rest, b"*/").map_or(text.len(), |end| end + 4)),
        _ => None,
    }
}

fn string_len(text: &[u8]) -> usize {
    let mut len = 1;
    while let Some(byte) = text.get(len) {
        len += if *byte == b'\\' { 2 } else { 1 };
        if matches!(byte, b'"' | b'\n') {
            break;
        }
    }
    len.min(text.len())
}

/// The text as `fatbinary` stores it: without comments and indentation, and with the first blank of each run.
pub fn compact(mut text: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(text.len() + 1);
    while let Some(&first) = text.first() {
        let blanks = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let len = if let Some(len) = comment_len(text) {
            len
        } else if blanks > 0 {
            if output.last().is_some_and(|&last| last != b'\n') {
                output.push(first);
            }
            blanks
        } else if text.starts_with(b"\r\n") {
            1
        } else {
            let len = if first == b'"' { string_len(text) } else { 1 };
            output.extend_from_slice(&text[..len]);
            len
        };
        text = &text[len..];
    }
    output
}
