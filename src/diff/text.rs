//! The differences, for people. Like diff, it prints nothing if there are none.

use super::compare::{Comparison, NEW, OLD, Place, Status, SymbolChange, TargetChange, has_sized_symbols};
use crate::inspect::figure::Figure;
use crate::inspect::name::Name;
use crate::inspect::report::Kind;
use crate::inspect::shorten::ShortNames;
use crate::support::table::Column::{Left, Right};
use crate::support::table::table;
use crate::support::text::bytes;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

/// Targets that take more room than this are only counted.
const TARGETS_WIDTH: usize = 32;

pub fn write(output: &mut impl Write, comparison: &Comparison, has_full_names: bool) -> io::Result<()> {
    if comparison.is_empty() {
        return Ok(());
    }
    let rows = merge(&comparison.symbols);
    writeln!(output, "{}", headline(comparison))?;
    let columns = [Left("change"), Right("growth"), Right("size"), Right("kernels"), Left("target")];
    table(output, columns, comparison.targets.iter().map(target_line))?;

    let names = ShortNames::new(rows.iter().map(|row| row.name), has_full_names);
    let columns = [Left("change"), Right("growth"), Left("targets"), Left("kind"), Left("name")];
    table(output, columns, rows.iter().map(|row| row.line(names.get(row.name).to_owned())))
}

fn headline(comparison: &Comparison) -> String {
    let tally = |noun: &str, statuses: Vec<Status>| {
        let counts = [Status::Added, Status::Removed, Status::Changed].into_iter().filter_map(|status| {
            let number = statuses.iter().filter(|&&other| other == status).count();
            (number > 0).then(|| format!("{number} {}", status_name(status)))
        });
        (!statuses.is_empty()).then(|| format!("{noun}: {}", counts.collect::<Vec<_>>().join(", ")))
    };
    let kernels =
        comparison.symbols.iter().filter(|change| change.kind == Kind::Kernel && !change.is_implied);
    let status = |change: &SymbolChange| if change.is_kept { Status::Changed } else { change.status() };
    let kernels: BTreeSet<_> = kernels.map(|change| (change.name.identity(), status(change))).collect();
    let tallies = [
        tally("targets", comparison.targets.iter().map(TargetChange::status).collect()),
        tally("kernels", kernels.into_iter().map(|(_, status)| status).collect()),
    ];
    tallies.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn target_line(change: &TargetChange) -> [String; 5] {
    let [old, new] = change.totals;
    let kernels = match (old, new) {
        (Some(old), Some(new)) if old.kernels != new.kernels => format!("{} -> {}", old.kernels, new.kernels),
        _ => new.or(old).unwrap_or_default().kernels.to_string(),
    };
    let remark = match change.has_unnamed_change {
        false => "",
        true if has_sized_symbols(change.place.target.format) => "  [code or data without a name]",
        true => "  [contents]",
    };
    let size = bytes(new.or(old).unwrap_or_default().size);
    [
        status_name(change.status()).to_owned(),
        signed(change.growth()),
        size,
        kernels,
        format!("{}{remark}", change.place),
    ]
}

/// The same change of one symbol, in all the targets that have it.
struct Row<'a> {
    name: &'a Name,
    kind: Kind,
    status: Status,
    description: String,
    growth: i128,
    places: BTreeSet<Place<'a>>,
}

fn merge<'a>(changes: &[SymbolChange<'a>]) -> Vec<Row<'a>> {
    let (mut rows, mut indices) = (Vec::new(), foldhash::HashMap::default());
    for change in changes.iter().filter(|change| !change.is_implied) {
        let SymbolChange { name, kind, place, .. } = *change;
        let (status, description) = (change.status(), describe(change));
        let index = *indices
            .entry((place.file, name.identity(), kind, status, description.clone()))
            .or_insert(rows.len());
        if index == rows.len() {
            rows.push(Row { name, kind, status, description, growth: 0, places: BTreeSet::new() });
        }
        rows[index].growth += change.growth();
        rows[index].places.insert(place);
    }
    rows.sort_by_key(|row| Reverse(row.growth.abs()));
    rows
}

impl Row<'_> {
    fn line(&self, name: String) -> [String; 5] {
        let file = self
            .places
            .first()
            .and_then(|place| place.file)
            .map_or(String::new(), |file| format!("{file}: "));
        let mut targets =
            self.places.iter().map(|place| place.target.to_string()).collect::<Vec<_>>().join(",");
        if targets.len() > TARGETS_WIDTH && self.places.len() > 1 {
            targets = format!("{} targets", self.places.len());
        }
        let name = if self.description.is_empty() { name } else { format!("{name}  [{}]", self.description) };
        [
            status_name(self.status).to_owned(),
            signed(self.growth),
            file + &targets,
            self.kind.name().to_owned(),
            name,
        ]
    }
}

/// What differs in a symbol that both sides have, apart from its size.
fn describe(change: &SymbolChange) -> String {
    let [Some(old), Some(new)] = change.sides.each_ref().map(|side| side.differing().first()) else {
        return String::new();
    };
    let contents = if matches!(change.kind, Kind::Kernel | Kind::Function) { "code" } else { "contents" };
    let copies = change.sides.each_ref().map(|side| side.all.len());
    let differences = [
        change.has_other_contents().then(|| contents.to_owned()),
        (copies[OLD] != copies[NEW]).then(|| format!("copies {} -> {}", copies[OLD], copies[NEW])),
        (old.kind != new.kind).then(|| format!("{} -> {}", old.kind.name(), new.kind.name())),
        (old.arguments != new.arguments).then(|| "arguments".to_owned()),
    ];
    let resources = Figure::resources().map(|figure| figure_change(change, figure));
    differences.into_iter().chain(resources).flatten().collect::<Vec<_>>().join(", ")
}

/// Such as `registers 32 -> 40`.
pub fn figure_change(change: &SymbolChange, figure: Figure) -> Option<String> {
    let (old, new) = change.changed_pair(figure)?;
    let before = old.map_or(String::new(), |old| format!("{} -> ", figure.text(old)));
    Some(format!("{} {before}{}", figure.title(), figure.text(new)))
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Added => "added",
        Status::Removed => "removed",
        Status::Changed => "changed",
    }
}

fn signed(growth: i128) -> String {
    let sign = ["-", "", "+"][(growth.signum() + 1) as usize];
    format!("{sign}{}", bytes(growth.unsigned_abs().try_into().unwrap_or(u64::MAX)))
}
