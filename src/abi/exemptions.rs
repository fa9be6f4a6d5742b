//! `--allow-missing`: the kernels and variables that the check leaves out.

use super::inventory::Entry;
use super::names::{readable, without_unit_id};
use wildmatch::WildMatch;

pub struct Exemptions(Vec<WildMatch>);

impl Exemptions {
    pub fn new(patterns: &[String]) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern)).collect())
    }

    pub fn mark(&self, entry: &mut Entry) {
        entry.is_exempt |= self.matches(&entry.name);
    }

    /// A pattern may match the symbol, or the name with or without its parameters and template arguments.
    pub fn matches(&self, symbol: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let name = readable(symbol);
        let function = without_last_list(&name, '(', ')');
        let spellings =
            [symbol, without_unit_id(symbol), &name, function, without_last_list(function, '<', '>')];
        self.0.iter().any(|pattern| spellings.iter().any(|spelling| pattern.matches(spelling)))
    }
}

/// `text` without the bracketed list that it ends in, if it does.
fn without_last_list(text: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    for (at, character) in text.char_indices().rev().take_while(|_| text.ends_with(close)) {
        depth += i32::from(character == close) - i32::from(character == open);
        if depth == 0 {
            return &text[..at];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_a_whole_spelling() {
        let symbol = "_ZN2ns4fillIPFviEEEvT_";
        let matches = |pattern: &str| Exemptions::new(&[pattern.to_owned()]).matches(symbol);
        for pattern in [
            symbol,
            "ns::fill<void (*)(int)>(void (*)(int))",
            "ns::fill<void (*)(int)>",
            "ns::fill",
            "*fill",
            "ns::*",
        ] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["fill", "ns", "ns::fill<int>", "ns::fil", ""] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}
