//! The figures that `--sort` and `--where` name.

use super::report::Symbol;
use crate::image::profile::Resource;
use crate::support::table::Cell;
use crate::support::text::{optional, parse_bytes};
use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub enum Figure {
    Size,
    Resource(Resource),
}

impl Figure {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Size].into_iter().chain(Self::resources())
    }

    pub fn resources() -> impl Iterator<Item = Self> {
        Resource::ALL.iter().copied().map(Self::Resource)
    }

    /// As in the JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Resource(resource) => resource.name,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Resource(resource) => resource.title,
        }
    }

    pub fn of(self, symbol: &Symbol) -> Option<u64> {
        match self {
            Self::Size => Some(symbol.size),
            Self::Resource(resource) => (resource.of)(&symbol.resources).map(u64::from),
        }
    }

    /// Whether the true figure is unknown, and larger than the one stated.
    pub fn is_open_ended(self, symbol: &Symbol) -> bool {
        symbol.resources.dynamic_stack && self.name() == "stack_size"
    }

    pub fn text(self, symbol: &Symbol) -> String {
        match self.of(symbol) {
            value if self.is_open_ended(symbol) => format!("{}+", value.unwrap_or(0)),
            value => optional(value),
        }
    }

    pub fn cell(self, symbol: &Symbol) -> Cell<'static> {
        let number = self.of(symbol).filter(|_| !self.is_open_ended(symbol));
        number.map_or_else(|| self.text(symbol).into(), Cell::Number)
    }

    /// New code starts from zero.
    pub fn has_risen(self, old: Option<&Symbol>, new: &Symbol) -> bool {
        self.rank(new).unwrap_or(0) > old.and_then(|old| self.rank(old)).unwrap_or(0)
    }

    /// What to sort and compare by.
    pub fn rank(self, symbol: &Symbol) -> Option<u64> {
        if self.is_open_ended(symbol) { Some(u64::MAX) } else { self.of(symbol) }
    }
}

impl PartialEq for Figure {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl FromStr for Figure {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = || Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
        let figure = Self::all().find(|figure| [figure.name(), figure.title()].contains(&text));
        figure.ok_or_else(|| format!("there is no column `{text}`; expected one of {}", names()))
    }
}

/// Such as `registers>128`.
#[derive(Clone, Debug)]
pub struct Condition {
    figure: Figure,
    accepted: &'static [Ordering],
    limit: u64,
}

/// Each comes before those that it contains.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    ("==", &[Equal]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];

impl Condition {
    /// Never for a symbol that lacks the figure.
    pub fn holds(&self, symbol: &Symbol) -> bool {
        self.figure.rank(symbol).is_some_and(|value| self.accepted.contains(&value.cmp(&self.limit)))
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split =
            OPERATORS.iter().find_map(|&(operator, accepted)| Some((text.split_once(operator)?, accepted)));
        let ((figure, limit), accepted) =
            split.ok_or("expected a comparison such as 'registers>128', in quotes for the shell")?;
        Ok(Self { figure: figure.trim().parse()?, accepted, limit: parse_bytes(limit)? })
    }
}
