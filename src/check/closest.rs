//! Finds the device symbol that a missing name was probably meant to be.
//!
//! Comparing every pair would be quadratic just when it matters: with the wrong device file, every
//! kernel is missing. So names are sorted, and only a name's neighbours are compared with it.

use crate::image::{Listing, SymbolKind};
use crate::inventory::{Entry, Kind};
use crate::llvm::demangle;
use foldhash::{HashMap, HashSet};

const NEIGHBOURS: usize = 8;

/// What clang puts between a static's name and the id of its unit.
const UNIT_ID_MARKERS: [&str; 4] = ["__static__", "__intern__", ".static.", ".intern."];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    OtherUnitId,
    OtherLambdaNumber,
    OtherArchList,
    Spelling,
}

/// A symbol for people: demangled, without a unit id and without a kernel's `void`.
pub fn readable(name: &str) -> String {
    let text = demangle(without_unit_id(name));
    text.strip_prefix("void ").map_or(text.clone(), str::to_owned)
}

pub fn without_unit_id(name: &str) -> &str {
    let split = UNIT_ID_MARKERS.iter().filter_map(|marker| name.rsplit_once(marker));
    split
        .into_iter()
        .find(|(_, id)| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'_'))
        .map_or(name, |(name, _)| name)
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
