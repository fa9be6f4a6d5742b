//! Finds what differs between two reports.
//!
//! Modules have no names and no fixed order, so all images for one target are taken together. Where
//! several modules have a symbol, the copies that both sides have cancel out.

use crate::image::Format;
use crate::image::profile::Digest;
use crate::inspect::figure::Figure;
use crate::inspect::name::{Identity, Name};
use crate::inspect::report::{Image, Kind, Report, Symbol, Target};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Indices of everything that has two sides.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

#[derive(Default)]
pub struct Comparison<'a> {
    /// Those with any change.
    pub targets: Vec<TargetChange<'a>>,
    /// The largest come first.
    pub symbols: Vec<SymbolChange<'a>>,
    /// Of all code and variables on the old side.
    pub old_size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place<'a> {
    /// The path of a file that the folders or zip files of both sides have. The others count as one.
    pub file: Option<&'a str>,
    pub target: Target<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Removed,
    Changed,
}

pub struct TargetChange<'a> {
    pub place: Place<'a>,
    pub totals: [Option<Totals>; 2],
    /// Whether code or data without a symbol differs: all of an opaque image or of IR.
    pub has_unnamed_change: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    pub images: usize,
    pub kernels: usize,
    /// Of the symbols, or of the images where those have no sizes.
    pub size: u64,
}

pub struct SymbolChange<'a> {
    pub place: Place<'a>,
    pub name: &'a Name,
    pub kind: Kind,
    pub sides: [Copies<'a>; 2],
    /// Whether both sides have a symbol of this name, for any target.
    pub is_kept: bool,
    /// Whether it only came or went along with its whole target.
    pub is_implied: bool,
}

/// One side's symbols of one name.
#[derive(Default)]
pub struct Copies<'a> {
    pub all: Vec<&'a Symbol>,
    /// Those that the other side lacks.
    pub unmatched: Vec<&'a Symbol>,
}

impl Comparison<'_> {
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(f, "{file}: "))?;
        self.target.fmt(f)
    }
}

impl Status {
    fn of(is_present: [bool; 2]) -> Self {
        match is_present {
            [false, _] => Self::Added,
            [_, false] => Self::Removed,
            _ => Self::Changed,
        }
    }
}

impl TargetChange<'_> {
    pub fn status(&self) -> Status {
        Status::of(self.totals.map(|totals| totals.is_some()))
    }

    pub fn growth(&self) -> i128 {
        difference(self.totals.map(|totals| totals.unwrap_or_default().size))
    }
}

impl<'a> SymbolChange<'a> {
    /// The old and the new copy that show best how a figure has changed; a rise comes before a fall.
    /// Copies are paired by their rank in it.
    pub fn changed_pair(&self, figure: Figure) -> Option<(Option<&'a Symbol>, &'a Symbol)> {
        let ranked = |copies: &[&'a Symbol]| {
            let mut copies = copies.to_vec();
            copies.sort_by_key(|symbol| Reverse(figure.rank(symbol)));
            copies
        };
        let (old, new) = (ranked(self.sides[OLD].differing()), ranked(&self.sides[NEW].unmatched));
        let pairs =
            new.into_iter().enumerate().map(|(index, new)| (old.get(index).or(old.first()).copied(), new));
        let changed = pairs.filter(|(old, new)| old.and_then(|old| figure.rank(old)) != figure.rank(new));
        changed.min_by_key(|&(old, new)| !figure.has_risen(old, new))
    }

    pub fn status(&self) -> Status {
        Status::of(self.sides.each_ref().map(|side| !side.all.is_empty()))
    }

    pub fn growth(&self) -> i128 {
        difference(self.sides.each_ref().map(|side| total_size(side.unmatched.iter().copied())))
    }

    /// Whether one side has code or an initial value that the other lacks.
    pub fn has_other_contents(&self) -> bool {
        let digests = |side: &Copies| side.all.iter().map(|symbol| symbol.digest).collect::<BTreeSet<_>>();
        digests(&self.sides[OLD]) != digests(&self.sides[NEW])
    }
}

impl<'a> Copies<'a> {
    /// The copies to describe the change by.
    pub fn differing(&self) -> &[&'a Symbol] {
        if self.unmatched.is_empty() { &self.all } else { &self.unmatched }
    }

    pub fn size(&self) -> u64 {
        total_size(self.all.iter().copied())
    }
}

fn total_size<'a>(symbols: impl Iterator<Item = &'a Symbol>) -> u64 {
    symbols.map(|symbol| symbol.size).fold(0, u64::saturating_add)
}

fn difference(sizes: [u64; 2]) -> i128 {
    i128::from(sizes[NEW]) - i128::from(sizes[OLD])
}

/// Whether the symbols of such an image tell its size.
pub fn has_sized_symbols(format: Format) -> bool {
    !matches!(format, Format::Ir | Format::Opaque)
}

/// Kernels, functions and variables are apart, but a variable may become a constant.
type Key = (Identity, Option<Kind>);

fn key(symbol: &Symbol) -> Key {
    (symbol.name.identity(), Some(symbol.kind).filter(|kind| matches!(kind, Kind::Kernel | Kind::Function)))
}

pub fn compare<'a>(old: &'a Report, new: &'a Report) -> Comparison<'a> {
    let places = images_by_place([old, new]);
    let mut present = [HashSet::default(), HashSet::default()];
    for (place, sides) in &places {
        for (present, images) in present.iter_mut().zip(sides) {
            let symbols = images.iter().flat_map(|image| image.symbols());
            present.extend(symbols.map(|symbol| (place.file, key(symbol))));
        }
    }

    let mut comparison = Comparison::default();
    for (&place, sides) in &places {
        let totals = sides.each_ref().map(|images| totals(images));
        let is_on_both_sides = totals.iter().all(Option::is_some);
        let count_before = comparison.symbols.len();
        for (key, sides) in changed_symbols(sides) {
            let symbol = sides[NEW].all.iter().chain(&sides[OLD].all).next().expect("a side has the symbol");
            let is_kept = present.iter().all(|present| present.contains(&(place.file, key)));
            let (name, kind, is_implied) = (&*symbol.name, symbol.kind, is_kept && !is_on_both_sides);
            comparison.symbols.push(SymbolChange { place, name, kind, sides, is_kept, is_implied });
        }
        let has_unnamed_change = is_on_both_sides && unnamed(&sides[OLD]) != unnamed(&sides[NEW]);
        if !is_on_both_sides || has_unnamed_change || comparison.symbols.len() > count_before {
            comparison.targets.push(TargetChange { place, totals, has_unnamed_change });
        }
        comparison.old_size = comparison.old_size.saturating_add(totals[OLD].unwrap_or_default().size);
    }
    comparison.targets.sort_by_key(|change| Reverse(change.growth().abs()));
    comparison.symbols.sort_by_cached_key(|change| {
        let size = change.sides[OLD].size().max(change.sides[NEW].size());
        (Reverse(change.growth().abs()), Reverse(size), change.name.symbol(), change.place, change.kind)
    });
    comparison
}

fn images_by_place(sides: [&Report; 2]) -> BTreeMap<Place<'_>, [Vec<&Image>; 2]> {
    let paths =
        sides.map(|side| side.files.iter().filter_map(|file| file.path.as_deref()).collect::<HashSet<_>>());
    let has_several = paths.iter().any(|paths| paths.len() > 1);
    let mut places = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (index, side) in sides.into_iter().enumerate() {
        for file in &side.files {
            let path = file
                .path
                .as_deref()
                .filter(|path| has_several && paths.iter().all(|paths| paths.contains(path)));
            for placed in file.images() {
                places.entry(Place { file: path, target: placed.target }).or_default()[index]
                    .push(placed.image);
            }
        }
    }
    places
}

fn totals(images: &[&Image]) -> Option<Totals> {
    let size = |image: &&Image| {
        if has_sized_symbols(image.format) { total_size(image.symbols()) } else { image.size }
    };
    let kernels: HashSet<_> = images.iter().flat_map(|image| &image.kernels).map(key).collect();
    let size = images.iter().map(size).fold(0, u64::saturating_add);
    (!images.is_empty()).then_some(Totals { images: images.len(), kernels: kernels.len(), size })
}

fn unnamed(images: &[&Image]) -> BTreeSet<Result<Digest, u64>> {
    // Without a digest, the size is all that is known of an opaque image. Containers may pad it.
    let size = |image: &Image| (image.format == Format::Opaque).then(|| Err(image.size.div_ceil(8)));
    images.iter().filter_map(|image| image.unnamed_digest.map(Ok).or_else(|| size(image))).collect()
}

fn changed_symbols<'a>(sides: &[Vec<&'a Image>; 2]) -> impl Iterator<Item = (Key, [Copies<'a>; 2])> {
    let mut symbols = HashMap::<_, [Copies; 2]>::default();
    for (index, images) in sides.iter().enumerate() {
        for symbol in images.iter().flat_map(|image| image.symbols()) {
            symbols.entry(key(symbol)).or_default()[index].all.push(symbol);
        }
    }
    symbols.into_iter().filter_map(|(key, mut sides)| {
        find_unmatched(&mut sides);
        sides.iter().any(|side| !side.unmatched.is_empty()).then_some((key, sides))
    })
}

fn find_unmatched<'a>(sides: &mut [Copies<'a>; 2]) {
    // PTX with the same digest can be of another size, by its comments and unit ids.
    let substance = |symbol: &'a Symbol| {
        (symbol.digest.ok_or(symbol.size), symbol.kind, symbol.resources, &symbol.arguments)
    };
    let mut alike = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (index, side) in sides.iter().enumerate() {
        side.all.iter().for_each(|&symbol| alike.entry(substance(symbol)).or_default()[index].push(symbol));
    }
    for copies in alike.into_values() {
        let matched = copies[OLD].len().min(copies[NEW].len());
        sides.iter_mut().zip(copies).for_each(|(side, copies)| side.unmatched.extend(&copies[matched..]));
    }
}
