//! Command lines as text, with GNU quoting: response files, and what `clang -###` prints.
//!
//! White space separates words, either kind of quote protects it, and a backslash protects the next
//! byte, also inside quotes.

use crate::support::blob::{BYTE_ORDER_MARK, Blob};
use crate::support::error::{Diagnostic, Result};
use crate::support::limits::{ARGUMENTS, RESPONSE_FILE_DEPTH};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// The words up to the first line end outside quotes, and the text after it. The error is the
/// cause, at the start of that line.
pub fn split_line(text: &[u8]) -> Result<(Vec<OsString>, &[u8]), &'static str> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        match (byte, quote) {
            (0, _) => return Err("a NUL byte; this is not UTF-8 text"),
            (b'\\', None) if matches!(bytes.as_slice(), [b'\n', ..] | [b'\r', b'\n', ..]) => {}
            (b'\\', _) => word.get_or_insert_default().push(*bytes.next().unwrap_or(&byte)),
            (b'"' | b'\'', None) => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            (_, Some(open)) if byte == open => quote = None,
            (b'\n', None) => break,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quote.is_some() {
        return Err("a quote on this line is never closed");
    }
    words.extend(word.map(OsString::from_vec));
    Ok((words, bytes.as_slice()))
}

/// One line that both [`split_line`] and a shell read as these words.
pub fn join<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"+,-./:=@_".contains(byte);
    let quote = |word: &OsStr| {
        let word = word.as_bytes();
        if !word.is_empty() && word.iter().all(is_plain) {
            return word.to_vec();
        }
        let escaped =
            word.iter().flat_map(|byte| b"\"\\$`".contains(byte).then_some(b'\\').into_iter().chain([*byte]));
        [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
    };
    let mut line = words.into_iter().map(quote).collect::<Vec<_>>().join(&b' ');
    line.push(b'\n');
    line
}

/// Replaces each `@file` by the words in that file.
pub fn expand_response_files(arguments: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut expansion = Expansion::default();
    arguments.into_iter().try_for_each(|argument| expansion.add(argument, 0))?;
    Ok(expansion.arguments)
}

#[derive(Default)]
struct Expansion {
    arguments: Vec<OsString>,
    /// Counts `@file` words too, which may multiply without ever giving an argument.
    words_read: usize,
}

impl Expansion {
    fn add(&mut self, word: OsString, depth: usize) -> Result<()> {
        let Some(path) = word.as_bytes().strip_prefix(b"@").filter(|path| !path.is_empty()) else {
            self.arguments.push(word);
            return Ok(());
        };
        let file = Blob::open(Path::new(OsStr::from_bytes(path)))?;
        let refuse = |cause: String| Diagnostic::new(format!("{}: {cause}", file.name()));
        if depth == RESPONSE_FILE_DEPTH {
            let cause = format!("response files nest deeper than the limit of {RESPONSE_FILE_DEPTH}");
            return Err(refuse(cause).help("does one include itself?").into());
        }
        let text = file.contents()?;
        let mut rest = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text);
        while !rest.is_empty() {
            let offset = (text.len() - rest.len()) as u64;
            let words;
            (words, rest) = split_line(rest).map_err(|cause| file.damaged(offset, cause))?;
            self.words_read += words.len();
            if self.words_read > ARGUMENTS {
                return Err(
                    refuse(format!("response files hold more than the limit of {ARGUMENTS} words")).into()
                );
            }
            words.into_iter().try_for_each(|word| self.add(word, depth + 1))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;

    #[test]
    fn reads_gnu_quoting() {
        let (words, rest) = split_line(b" a\\ b 'c \"d'e \"\" \"f\\\"\ng\"\r\nnext").unwrap();
        assert_eq!(words, ["a b", "c \"de", "", "f\"\ng"]);
        assert_eq!(rest, b"next");
    }

    #[test]
    fn a_backslash_at_the_end_of_a_line_adds_no_word() {
        assert_eq!(split_line(b"a \\\r\nb").unwrap(), (vec!["a".into()], &b"b"[..]));
    }

    #[test]
    fn refuses_an_open_quote() {
        assert_eq!(split_line(b"it's").unwrap_err(), "a quote on this line is never closed");
    }

    proptest::proptest! {
        #[test]
        fn joined_words_split_again(words in vec(vec(1..=u8::MAX, 0..12), 0..6)) {
            let words: Vec<_> = words.into_iter().map(OsString::from_vec).collect();
            let line = join(words.iter().map(OsString::as_os_str));
            assert_eq!(split_line(&line).unwrap(), (words, &b""[..]));
        }
    }
}
