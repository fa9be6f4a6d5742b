//! Finds, in the text of headers, the lookups that leave no trace in a dependency file.

use crate::support::blob::BYTE_ORDER_MARK;
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const QUESTIONS: [&str; 3] = ["__has_include", "__has_include_next", "__has_embed"];

#[derive(Debug, Default, PartialEq)]
pub struct Lookups {
    /// Where each quoted include is looked for first.
    pub beside: BTreeSet<PathBuf>,
    /// The names that `__has_include` is asked about.
    pub asked: BTreeSet<PathBuf>,
    /// The folders of files that may look for any name: by a question, or by an include that a macro names.
    pub folders: BTreeSet<PathBuf>,
    pub asks_for_unknown_name: bool,
}

pub fn find<'a>(files: impl Iterator<Item = (&'a Path, &'a [u8])>) -> Lookups {
    let mut lookups = Lookups::default();
    let mut conditions = Vec::new();
    for (path, text) in files {
        let folder = path.parent().unwrap_or(path);
        for directive in directives(text) {
            let first = words(&directive).next();
            match first {
                Some((end, b"include" | b"include_next" | b"import" | b"embed")) => {
                    match literal(&directive[end..]) {
                        Some((name, true)) => drop(lookups.beside.insert(folder.join(name))),
                        Some((_, false)) => {}
                        None => drop(lookups.folders.insert(folder.to_owned())),
                    }
                }
                Some((_, b"if" | b"elif" | b"define")) => conditions.push((folder, directive)),
                _ => {}
            }
        }
    }
    // A macro that passes its argument on to a question is a question itself.
    let mut questions: BTreeSet<&[u8]> = QUESTIONS.map(str::as_bytes).into();
    loop {
        let known = questions.len();
        for (folder, directive) in &conditions {
            let wrapper = lookups.read_questions(directive, folder, &questions);
            questions.extend(wrapper);
        }
        if questions.len() == known {
            return lookups;
        }
    }
}

pub fn has_include(text: &[u8]) -> bool {
    directives(text).iter().any(|directive| directive.trim_ascii_start().starts_with(b"include"))
}

impl Lookups {
    /// Gives the macro that this directive defines, if that is a question.
    fn read_questions<'a>(
        &mut self,
        directive: &'a [u8],
        folder: &Path,
        questions: &BTreeSet<&[u8]>,
    ) -> Option<&'a [u8]> {
        let mut all = words(directive);
        let defined = if all.next()?.1 == b"define" { all.next() } else { None };
        let parameters =
            defined.and_then(|(end, _)| directive[end..].strip_prefix(b"(")?.split_once_str(")"));
        let mut wrapper = None;
        for (end, question) in all.filter(|(_, word)| questions.contains(word)) {
            let Some(operand) = directive[end..].trim_ascii_start().strip_prefix(b"(") else {
                // Another name for the question, unless it only follows `defined`.
                wrapper = wrapper.or(defined.filter(|_| !directive.contains_str("defined")));
                continue;
            };
            let whole = operand.split_once_str(")").map_or(operand, |(inside, _)| inside).trim_ascii();
            if let Some((name, is_quoted)) = literal(operand) {
                // Within a macro, the words between angle brackets are expanded like any others.
                let is_expanded = !is_quoted && (defined.is_some() || !question.starts_with(b"__has_"));
                let is_parameter =
                    |word| parameters.is_some_and(|(list, _)| words(list).any(|(_, it)| it == word));
                let looks_like_macro = |word: &[u8]| {
                    word.len() > 1 && word[0].is_ascii_uppercase() && !word.iter().any(u8::is_ascii_lowercase)
                };
                self.asks_for_unknown_name |=
                    is_expanded && words(whole).any(|(_, word)| is_parameter(word) || looks_like_macro(word));
                self.asked.insert(name.to_owned());
                self.folders.extend(is_quoted.then(|| folder.to_owned()));
            } else if parameters
                .is_some_and(|(list, _)| list.trim_ascii() == whole || whole == b"__VA_ARGS__")
            {
                wrapper = defined;
            } else {
                self.asks_for_unknown_name = true;
            }
        }
        wrapper.map(|(_, name)| name)
    }
}

/// What follows each `#` at the start of a line, with continued lines joined and without a `//` comment.
pub fn directives(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut found, mut lines) = (Vec::new(), text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).lines());
    while let Some(line) = lines.next() {
        let line = line
            .rsplit_once_str("*/")
            .filter(|_| !line.trim_ascii_start().starts_with(b"#"))
            .map_or(line, |(_, rest)| rest);
        let Some(mut directive) = line.trim_ascii().strip_prefix(b"#").map(<[u8]>::to_vec) else { continue };
        while directive.pop_if(|last| *last == b'\\').is_some() {
            directive.extend(lines.next().unwrap_or_default().trim_ascii_end());
        }
        directive.truncate(directive.find(" //").unwrap_or(usize::MAX));
        found.push(directive);
    }
    found
}

/// Each identifier or number, with the place of its end.
pub fn words(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut end = 0;
    let pieces = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    pieces.filter_map(move |word| {
        end += word.len() + 1;
        (!word.is_empty()).then_some((end - 1, word))
    })
}

/// The header name at the start of the text, and whether it is in quotes.
fn literal(text: &[u8]) -> Option<(&Path, bool)> {
    let (&opening, rest) = text.trim_ascii_start().split_first()?;
    let closing = match opening {
        b'"' => "\"",
        b'<' => ">",
        _ => return None,
    };
    Some((Path::new(OsStr::from_bytes(rest.split_once_str(closing)?.0)), opening == b'"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookups(text: &str) -> Lookups {
        find([(Path::new("d/h"), text.as_bytes())].into_iter())
    }

    fn paths<const N: usize>(names: [&str; N]) -> BTreeSet<PathBuf> {
        names.map(PathBuf::from).into()
    }

    #[test]
    fn follows_questions_through_macros() {
        let found = lookups(
            "#if OTHER(<c>) && defined(__has_include) // __has_include(X)\n#define OTHER HAS\n# define HAS(x) \\\n  __has_include( x )\n\
             #elif __has_include_next (<a/b.h>) || NO(<e>)\n#include \"f\"\n#include <g>\n",
        );
        assert_eq!(
            found,
            Lookups { asked: paths(["a/b.h", "c"]), beside: paths(["d/f"]), ..Lookups::default() }
        );
    }

    #[test]
    fn knows_when_a_macro_makes_the_name() {
        assert_eq!(lookups("#include NAME\n").folders, paths(["d"]));
        for text in [
            "#if __has_include(NAME)",
            "#define HAS(x) __has_include(#x)",
            "#define HAS(x) __has_include(<x>)",
            "#define H(x) __has_include(x)\n#if H(<ROOT/a.h>)",
            "#define H(x) __has_include(x)\n#if H(S(a))",
        ] {
            assert!(lookups(text).asks_for_unknown_name, "{text}");
        }
    }
}
