//! Shortens the names in a table so that they still differ.
//!
//! Instances of a template agree for hundreds of characters, so cutting off their ends makes them all
//! alike. Each name keeps the words at which it parts from the others, and its function's own name.
//! What room is left goes to the words around those, and then to its start.

use super::name::{Identity, Name};
use foldhash::{HashMap, HashSet};
use std::ops::Range;

const WIDTH: usize = 80;
const GAP: char = '…';
/// How many words are tried on each side of one that differs.
const CONTEXT: usize = 2;

/// The names of one table's symbols.
pub struct ShortNames(HashMap<Identity, String>);

impl ShortNames {
    /// With `in_full` they stay as they are.
    pub fn new<'a>(names: impl Iterator<Item = &'a Name>, in_full: bool) -> Self {
        let mut seen = HashSet::default();
        let distinct = names.filter(|name| !in_full && seen.insert(name.identity()));
        let (identities, readable): (Vec<_>, Vec<_>) =
            distinct.map(|name| (name.identity(), name.readable())).unzip();
        Self(identities.into_iter().zip(shortened(&readable)).collect())
    }

    pub fn get<'a>(&'a self, name: &'a Name) -> &'a str {
        self.0.get(&name.identity()).map_or_else(|| name.readable(), String::as_str)
    }
}

/// The result is in the order of `names`. One that differs in very many places can exceed the width.
pub fn shortened(names: &[&str]) -> Vec<String> {
    let mut sorted = Vec::from_iter(names.iter().copied().collect::<HashSet<_>>());
    sorted.sort_unstable();
    let common: Vec<_> = sorted.windows(2).map(|pair| common_len(pair[0], pair[1])).collect();
    let mut partings = vec![Vec::new(); sorted.len()];
    add_partings(common.iter().copied().zip(partings.iter_mut().skip(1)));
    add_partings(common.iter().copied().zip(&mut partings).rev());
    let short: HashMap<_, _> =
        sorted.into_iter().zip(&partings).map(|(name, partings)| (name, shorten(name, partings))).collect();
    names.iter().map(|name| short[name].clone()).collect()
}

fn common_len(one: &str, other: &str) -> usize {
    one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count()
}

/// Takes sorted names with what each has in common with the one before, and adds the offsets at which
/// each parts from any earlier one: the smallest of those lengths since that one.
fn add_partings<'a>(names: impl Iterator<Item = (usize, &'a mut Vec<usize>)>) {
    let mut offsets: Vec<usize> = Vec::new();
    for (common, partings) in names {
        offsets.retain(|&offset| offset < common);
        offsets.push(common);
        partings.extend(&offsets);
    }
}

fn shorten(name: &str, partings: &[usize]) -> String {
    if name.chars().count() <= WIDTH {
        return name.to_owned();
    }
    let words = words(name);
    let word_at = |offset: usize| words.partition_point(|word| word.end <= offset).min(words.len() - 1);
    let mut choice = Choice { name, words: &words, is_kept: vec![false; words.len()], width: 1 };
    let differing: Vec<_> = partings.iter().map(|&offset| word_at(offset)).collect();
    differing.iter().for_each(|&word| choice.keep(word));

    let own = own_name(name);
    (word_at(own.start)..=word_at(own.end)).take_while(|&word| choice.keep_if_room(word)).count();
    for distance in 1..=CONTEXT {
        for &word in differing.iter().rev() {
            choice.keep_if_room(word + distance);
            choice.keep_if_room(word.saturating_sub(distance));
        }
    }
    (0..words.len()).take_while(|&word| choice.keep_if_room(word)).count();
    choice.text()
}

/// Each is letters and digits, with the punctuation that follows them. A very long run is several words.
fn words(name: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut is_in_punctuation) = (Vec::new(), 0, false);
    for (offset, character) in name.char_indices() {
        if is_in_punctuation && character.is_alphanumeric() || offset - start >= WIDTH / 2 {
            words.push(start..offset);
            start = offset;
        }
        is_in_punctuation = !character.is_alphanumeric();
    }
    words.push(start..name.len());
    words
}

/// The identifier before the first template arguments or parameters.
fn own_name(name: &str) -> Range<usize> {
    let mut lists = name.match_indices(['<', '(']).map(|(offset, _)| offset);
    let end = lists.find(|&offset| !name[offset..].starts_with("(anonymous")).unwrap_or(name.len());
    name[..end].rfind([':', ' ']).map_or(0, |offset| offset + 1)..end
}

struct Choice<'a> {
    name: &'a str,
    words: &'a [Range<usize>],
    is_kept: Vec<bool>,
    /// With a character for each gap.
    width: usize,
}

impl Choice<'_> {
    fn width_with(&self, word: usize) -> usize {
        if self.is_kept[word] {
            return self.width;
        }
        let neighbours = [word.checked_sub(1), Some(word + 1)];
        let gaps =
            neighbours.into_iter().flatten().filter(|&next| self.is_kept.get(next) == Some(&false)).count();
        // The word replaces its gap with those that remain on its sides.
        self.width + self.name[self.words[word].clone()].chars().count() + gaps - 1
    }

    fn keep(&mut self, word: usize) {
        self.width = self.width_with(word);
        self.is_kept[word] = true;
    }

    fn keep_if_room(&mut self, word: usize) -> bool {
        let fits = word < self.words.len() && (self.is_kept[word] || self.width_with(word) <= WIDTH);
        if fits {
            self.keep(word);
        }
        fits
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (word, &is_kept) in self.words.iter().zip(&self.is_kept) {
            if is_kept {
                text += &self.name[word.clone()];
            } else if !text.ends_with(GAP) {
                text.push(GAP);
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn instances_stay_apart_and_fit(choices in prop::collection::hash_set(["(int|größe|long)"; 3], 1..8)) {
            let filler = "detail::policy<unsigned, 128>, ".repeat(6);
            let instance = |[a, b, c]: &[String; 3]| format!("lib::detail::reduce<{filler}A<{a}>, {filler}B<{b}>, {filler}C<{c}>>()");
            let names: Vec<_> = choices.iter().map(instance).collect();
            let short = shortened(&names.iter().map(String::as_str).collect::<Vec<_>>());
            prop_assert_eq!(short.iter().collect::<HashSet<_>>().len(), names.len());
            prop_assert!(short.iter().all(|name| name.chars().count() <= WIDTH && name.contains("reduce<")));
        }

        #[test]
        fn any_text_will_do(names in prop::collection::vec("[a<(: é]{0,120}", 0..5)) {
            prop_assert_eq!(shortened(&names.iter().map(String::as_str).collect::<Vec<_>>()).len(), names.len());
        }
    }
}
