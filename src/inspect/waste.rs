//! Machine code that a file could do without: what its modules repeat, and what the host cannot launch.
//!
//! Copies are counted within each architecture, and the first of each is not waste.

use super::breakdown::Row;
use super::name::{Identity, Name};
use super::report::{File, Kind, Placed, Role, Symbol};
use crate::image::profile::Digest;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Identical,
    SameName,
    SameCode,
    Unregistered,
}

impl Reason {
    pub fn description(self) -> &'static str {
        match self {
            Self::Identical => "same name, same code",
            Self::SameName => "same name, other code",
            Self::SameCode => "other name, same code",
            Self::Unregistered => "never registered",
        }
    }
}

/// All copies of one symbol that are waste for one reason.
#[derive(Serialize)]
pub struct Waste {
    pub reason: Reason,
    #[serde(flatten)]
    pub name: Arc<Name>,
    pub kind: Kind,
    /// Those with the needless copies.
    pub modules: BTreeSet<usize>,
    pub size: u64,
    pub stored_size: u64,
}

/// The images in which waste is looked for. Pre-link code repeats the linked code by design.
fn machine_code(file: &File) -> impl Iterator<Item = Placed<'_>> {
    file.images().filter(|placed| placed.target.role != Role::PreLink && placed.target.is_machine_code())
}

/// The largest come first.
pub fn find(file: &File) -> Vec<Waste> {
    let mut seen: HashMap<_, Seen> = HashMap::default();
    let mut found = HashMap::default();
    for placed in machine_code(file) {
        let seen = seen.entry(placed.target.arch).or_default();
        for symbol in placed.image.symbols().filter(|symbol| symbol.footprint > 0) {
            let Some(reason) = seen.judge(symbol) else { continue };
            let waste = found.entry((reason, symbol.name.identity())).or_insert_with(|| {
                let (modules, size, stored_size) = Default::default();
                Waste { reason, name: symbol.name.clone(), kind: symbol.kind, modules, size, stored_size }
            });
            waste.modules.insert(placed.index);
            waste.size += symbol.footprint;
            waste.stored_size += placed.image.stored_share(symbol.footprint);
        }
    }
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_unstable_by_key(|waste| (Reverse(waste.size), waste.reason, waste.name.identity()));
    found
}

/// A row for each reason.
pub fn totals(found: &[Waste]) -> Vec<Row> {
    let mut totals = BTreeMap::<_, Row>::new();
    for waste in found {
        let total = totals.entry(waste.reason).or_default();
        total.count += 1;
        total.add(waste.size, waste.stored_size);
    }
    let named = |(reason, total): (Reason, Row)| Row {
        name: reason.description().to_owned(),
        role: Some(Role::Main),
        ..total
    };
    totals.into_iter().map(named).collect()
}

/// What one architecture's images have had so far.
#[derive(Default)]
struct Seen {
    symbols: HashSet<(Identity, Option<Digest>)>,
    kernel_names: HashSet<Identity>,
    kernel_code: HashSet<Option<Digest>>,
}

impl Seen {
    fn judge(&mut self, symbol: &Symbol) -> Option<Reason> {
        if symbol.is_unregistered {
            return Some(Reason::Unregistered);
        }
        if !self.symbols.insert((symbol.name.identity(), symbol.digest)) {
            return Some(Reason::Identical);
        }
        // Compilers give the same names to each unit's strings and tables, and that means nothing.
        if symbol.kind != Kind::Kernel {
            return None;
        }
        match (self.kernel_names.insert(symbol.name.identity()), self.kernel_code.insert(symbol.digest)) {
            (false, _) => Some(Reason::SameName),
            (true, false) => Some(Reason::SameCode),
            (true, true) => None,
        }
    }
}
