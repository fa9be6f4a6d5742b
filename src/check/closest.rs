//! Finds the device symbol that a missing name was probably meant to be.
//!
//! Comparing every pair would be quadratic just when it matters: with the wrong device file, every
//! kernel is missing. So names are sorted, and only a name's neighbours are compared with it.

use crate::abi::inventory::{Entry, Kind};
use crate::abi::names::{readable, without_unit_id};
use crate::image::{Listing, SymbolKind};
use foldhash::{HashMap, HashSet};

const NEIGHBOURS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    OtherUnitId,
    OtherLambdaNumber,
    OtherArchList,
    Spelling,
}

/// How the demangler starts a lambda or an unnamed type, before its number.
const LAMBDA_STARTS: [&str; 3] = ["'lambda", "'unnamed", "$_"];

/// Thrust's and CUB's namespace is like `CUB_300001_SM_800_900`.
const ARCH_LIST_START: &str = "_SM_";

/// Drops the numbers that follow any of `starts`.
fn without_numbers(text: &str, starts: &[&str]) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        let is_numeric = character.is_ascii_digit() || character == '_';
        if !is_numeric || !starts.iter().any(|start| result.ends_with(start)) {
            result.push(character);
        }
    }
    result
}

/// A name without the numbers that can differ between two compiles of one source.
fn shape(text: &str) -> String {
    without_numbers(&without_numbers(text, &LAMBDA_STARTS), &[ARCH_LIST_START])
}

#[derive(Default)]
struct Index<'a> {
    /// Readable name and symbol, sorted.
    sorted: Vec<(String, &'a str)>,
    by_shape: HashMap<String, usize>,
}

pub struct Closest<'a> {
    kernels: Index<'a>,
    variables: Index<'a>,
    /// The kernels that are instantiated for a lambda, by their name without its number.
    lambdas: HashMap<String, Vec<&'a str>>,
}

impl<'a> Closest<'a> {
    pub fn new<'e>(entries: impl Iterator<Item = &'e Entry>, catalogue: &[&'a Listing]) -> Self {
        let claimed: HashSet<_> = entries.map(|entry| entry.name.as_str()).collect();
        let index = |kinds: &[SymbolKind]| {
            let symbols = catalogue
                .iter()
                .flat_map(|listing| &listing.symbols)
                .filter(|(_, symbol)| kinds.contains(&symbol.kind));
            let names: HashSet<_> = symbols.map(|(name, _)| name.as_str()).collect();
            let mut sorted: Vec<_> = names.into_iter().map(|name| (readable(name), name)).collect();
            sorted.sort_unstable();
            // Of lambdas that differ only in number, one that the host does not use is the better guess.
            let mut by_shape = HashMap::default();
            for is_claimed in [false, true] {
                for (position, (text, _)) in
                    sorted.iter().enumerate().filter(|(_, (_, name))| claimed.contains(name) == is_claimed)
                {
                    by_shape.entry(shape(text)).or_insert(position);
                }
            }
            Index { sorted, by_shape }
        };
        let kernels = index(&[SymbolKind::Kernel]);
        let mut lambdas: HashMap<_, Vec<_>> = HashMap::default();
        for (text, name) in
            kernels.sorted.iter().filter(|(text, _)| LAMBDA_STARTS.iter().any(|start| text.contains(start)))
        {
            lambdas.entry(without_numbers(text, &LAMBDA_STARTS)).or_default().push(*name);
        }
        Self { kernels, variables: index(&[SymbolKind::Variable, SymbolKind::Managed]), lambdas }
    }

    /// Whether one of the listings that lack an entry has the same with another lambda's number.
    pub fn is_shifted_lambda(&self, entry: &Entry, lacking: &[&Listing]) -> bool {
        let variants = self.lambdas.get(&without_numbers(&readable(&entry.name), &LAMBDA_STARTS));
        let is_there = |name: &&str| lacking.iter().any(|listing| listing.symbols.contains_key(*name));
        variants.is_some_and(|names| names.iter().any(is_there))
    }

    pub fn to(&self, entry: &Entry) -> Option<(&'a str, Likeness)> {
        let Index { sorted, by_shape } =
            if entry.kind == Kind::Kernel { &self.kernels } else { &self.variables };
        let text = readable(&entry.name);
        let position = sorted.partition_point(|(other, _)| *other < text);
        let near = &sorted[position.saturating_sub(NEIGHBOURS)..sorted.len().min(position + NEIGHBOURS)];
        if let Some((_, name)) =
            near.iter().find(|(_, name)| without_unit_id(name) == without_unit_id(&entry.name))
        {
            return Some((name, Likeness::OtherUnitId));
        }
        if let Some(&position) = by_shape.get(&shape(&text)).filter(|&&position| sorted[position].0 != text) {
            let (other, name) = &sorted[position];
            let is_lambda = without_numbers(other, &LAMBDA_STARTS) == without_numbers(&text, &LAMBDA_STARTS);
            return Some((
                name,
                if is_lambda { Likeness::OtherLambdaNumber } else { Likeness::OtherArchList },
            ));
        }
        let (score, name) = near
            .iter()
            .map(|(other, name)| (shared_ends(&text, other), *name))
            .max_by_key(|&(score, _)| score)?;
        (score * 3 >= text.len()).then_some((name, Likeness::Spelling))
    }
}

/// How many bytes two names have in common at their start and at their end.
fn shared_ends(a: &str, b: &str) -> usize {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a.as_bytes()[start..], &b.as_bytes()[start..]);
    start + a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{self, Binding, Image, Symbol};
    use crate::support::blob::Blob;

    fn listing(kernels: &[&str]) -> Listing {
        let mut listing = image::list(&Image::ir(Blob::new("device", Vec::new()), None)).unwrap();
        let kernel = |name: &&str| (name.to_string(), Symbol::new(SymbolKind::Kernel, 0, Binding::Global));
        listing.symbols.extend(kernels.iter().map(kernel));
        listing
    }

    /// The device kernel that is closest to the last of the host's.
    fn closest(host: &[&str], device: &[&str]) -> Option<(String, Likeness)> {
        let entries: Vec<_> = host.iter().map(|name| Entry::new(name.to_string(), Kind::Kernel, 0)).collect();
        let listing = listing(device);
        let found = Closest::new(entries.iter(), &[&listing]).to(entries.last().unwrap());
        found.map(|(name, likeness)| (name.to_owned(), likeness))
    }

    #[test]
    fn knows_why_two_names_differ() {
        for (host, device, likeness) in [
            ("_ZL4stepv__intern__12ab", "_ZL4stepv__intern__34cd", Likeness::OtherUnitId),
            ("_Z1kIZ2govEUlvE0_EvT_", "_Z1kIZ2govEUlvE_EvT_", Likeness::OtherLambdaNumber),
            ("_ZN14CUB_SM_800_9001kEv", "_ZN10CUB_SM_8001kEv", Likeness::OtherArchList),
            ("_Z4fillIfEvPT_", "_Z4fillIiEvPT_", Likeness::Spelling),
        ] {
            assert_eq!(closest(&[host], &["aardvark", device, "zebra"]), Some((device.to_owned(), likeness)));
        }
    }

    #[test]
    fn prefers_a_lambda_that_the_host_does_not_use() {
        let [first, second, third] =
            ["_Z1kIZ2govEUlvE_EvT_", "_Z1kIZ2govEUlvE0_EvT_", "_Z1kIZ2govEUlvE1_EvT_"];
        assert_eq!(closest(&[first, third], &[first, second]).unwrap().0, second);
    }

    #[test]
    fn offers_nothing_that_is_unlike() {
        assert_eq!(closest(&["transpose"], &["reduction", "scan"]), None);
        assert_eq!(closest(&["transpose"], &[]), None);
    }
}
