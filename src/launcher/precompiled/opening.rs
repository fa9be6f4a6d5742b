//! Reads the start of a source or header: its guard, and the includes that come before all else.
//!
//! Whatever is unusual ends the list, which is always safe.

use crate::support::blob::BYTE_ORDER_MARK;
use bstr::ByteSlice;
use std::ops::Range;

#[derive(Debug, Default, PartialEq)]
pub struct Opening {
    pub guard: Option<Guard>,
    pub includes: Vec<Include>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Guard {
    PragmaOnce,
    Macro(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Include {
    pub name: String,
    pub is_quoted: bool,
    pub line: usize,
    /// The directive, without any comment after it.
    pub bytes: Range<usize>,
}

impl Opening {
    pub fn of(text: &[u8]) -> Self {
        let at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut reader = Reader { text, at };
        let guard = reader.attempt(Reader::guard);
        Self { guard, includes: std::iter::from_fn(|| reader.attempt(Reader::include)).collect() }
    }
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    /// Moves on only if `read` succeeds, over text whose lines are what they seem.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let is_plain = |text: &[u8]| {
            let is_odd = |line: &[u8]| {
                line.contains(&b'\r') || line.trim_ascii_end().ends_with(b"\\") || line.contains_str("??/")
            };
            !text.lines().any(is_odd)
        };
        let found = read(self).filter(|_| is_plain(&self.text[start..self.at]));
        if found.is_none() {
            self.at = start;
        }
        found
    }

    fn guard(&mut self) -> Option<Guard> {
        let once = self.attempt(|this| {
            this.directive("pragma")?;
            this.word().filter(|word| word == "once")?;
            this.end_of_line().map(|()| Guard::PragmaOnce)
        });
        self.attempt(Self::macro_guard).or(once)
    }

    fn macro_guard(&mut self) -> Option<Guard> {
        self.directive("ifndef")?;
        let name = self.word()?;
        self.end_of_line()?;
        self.directive("define")?;
        self.word().filter(|defined| *defined == name)?;
        self.word();
        self.end_of_line().map(|()| Guard::Macro(name))
    }

    fn include(&mut self) -> Option<Include> {
        let start = self.directive("include")?;
        self.skip_while(is_blank);
        let is_quoted = self.take("\"");
        let closing = if is_quoted { "\"" } else { self.take("<").then_some(">")? };
        let name = self.skip_while(|byte| !b"\"<>\\\n".contains(&byte)).to_str().ok()?.to_owned();
        let end = self.take(closing).then_some(self.at)?;
        self.end_of_line()?;
        let line = 1 + self.text[..start].find_iter("\n").count();
        Some(Include { name, is_quoted, line, bytes: start..end })
    }

    /// Gives the place of its `#`.
    fn directive(&mut self, name: &str) -> Option<usize> {
        while self.end_of_line().is_some() && self.at < self.text.len() {}
        let start = self.at;
        (self.take("#") && self.word()? == name).then_some(start)
    }

    /// Passes blanks and comments, and the line's end if that comes next.
    fn end_of_line(&mut self) -> Option<()> {
        self.skip_while(is_blank);
        while self.text[self.at..].starts_with(b"/*") {
            self.at += 2 + self.text[self.at + 2..].find("*/")? + 2;
            self.skip_while(is_blank);
        }
        if self.take("//") {
            self.skip_while(|byte| byte != b'\n');
        }
        (self.take("\n") || self.take("\r\n") || self.at == self.text.len()).then_some(())
    }

    fn word(&mut self) -> Option<String> {
        self.skip_while(is_blank);
        let word = self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (!word.is_empty()).then(|| word.to_str_lossy().into_owned())
    }

    fn take(&mut self, text: &str) -> bool {
        let is_next = self.text[self.at..].starts_with(text.as_bytes());
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.at;
        self.at += self.text[start..].iter().take_while(|&&byte| test(byte)).count();
        &self.text[start..self.at]
    }
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn names(text: &str) -> Vec<(String, usize)> {
        Opening::of(text.as_bytes())
            .includes
            .into_iter()
            .map(|include| (include.name, include.line))
            .collect()
    }

    #[test]
    fn passes_comments_and_a_guard() {
        let text = "\u{feff}/* a\r\n#include <no> */\r\n#ifndef G // b\r\n# define G 1\r\n\r\n  #include \"a b\" /**/ // c\r\n#include<d>";
        assert_eq!(Opening::of(text.as_bytes()).guard, Some(Guard::Macro("G".into())));
        assert_eq!(names(text), [("a b".to_owned(), 6), ("d".to_owned(), 7)]);
    }

    #[test]
    fn stops_at_whatever_could_change_an_include() {
        for between in [
            "#define X",
            "#if 0",
            "int x;",
            "// a \\",
            "/* *\\\n/ int x; /* */",
            "// a\rint x;",
            "#include X",
            "#include <x> y",
        ] {
            assert_eq!(
                names(&format!("#include <a>\n{between}\n#include <b>\n")),
                [("a".to_owned(), 1)],
                "{between}"
            );
        }
        assert_eq!(Opening::of(b"#ifndef A\n#define B\n#include <a>\n"), Opening::default());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_include_is_where_it_says(text in r#"(#include <a>|#include "b"|#pragma once|/\*|\*/|//|\n|\n|\r| |\\|x){0,24}"#) {
            for include in Opening::of(text.as_bytes()).includes {
                prop_assert!(text[include.bytes.clone()].starts_with("#include"));
                prop_assert!(text.split('\n').nth(include.line - 1).unwrap().contains(&text[include.bytes]));
            }
        }
    }
}
