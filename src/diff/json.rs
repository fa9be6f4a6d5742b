//! The `--json` view. docs/json.md describes it; a change other than a new field needs a new `VERSION`.

use super::compare::{Comparison, Copies, NEW, OLD, Place, Status, SymbolChange, TargetChange, Totals};
use crate::image::{Arch, Format};
use crate::inspect::figure::Figure;
use crate::inspect::name::Name;
use crate::inspect::report::{Kind, Role};
use crate::support::error::Diagnostic;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    same: bool,
    targets: Vec<TargetRecord<'a>>,
    symbols: Vec<SymbolRecord<'a>>,
    violations: Vec<FindingRecord<'a>>,
    warnings: Vec<FindingRecord<'a>>,
}

#[derive(Serialize)]
struct PlaceRecord<'a> {
    file: Option<&'a str>,
    target: String,
    arch: Option<&'a Arch>,
    format: Format,
    role: Role,
}

#[derive(Serialize)]
struct TargetRecord<'a> {
    change: Status,
    #[serde(flatten)]
    place: PlaceRecord<'a>,
    growth: i128,
    unnamed_changed: bool,
    old: Option<Totals>,
    new: Option<Totals>,
}

#[derive(Serialize)]
struct SymbolRecord<'a> {
    change: Status,
    #[serde(flatten)]
    name: &'a Name,
    kind: Kind,
    #[serde(flatten)]
    place: PlaceRecord<'a>,
    growth: i128,
    code_changed: bool,
    old: Option<SideRecord<'a>>,
    new: Option<SideRecord<'a>>,
}

#[derive(Serialize)]
struct SideRecord<'a> {
    kind: Kind,
    copies: usize,
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a [u64]>,
    #[serde(flatten)]
    resources: BTreeMap<&'static str, u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dynamic_stack: bool,
}

#[derive(Serialize)]
struct FindingRecord<'a> {
    message: &'a str,
    notes: &'a [String],
}

pub fn write(
    output: &mut impl Write,
    comparison: &Comparison,
    violations: &[Diagnostic],
    warnings: &[Diagnostic],
) -> io::Result<()> {
    let document = Document {
        version: VERSION,
        same: comparison.is_empty(),
        targets: comparison.targets.iter().map(target).collect(),
        symbols: comparison.symbols.iter().filter(|change| !change.is_implied).map(symbol).collect(),
        violations: violations.iter().map(finding).collect(),
        warnings: warnings.iter().map(finding).collect(),
    };
    serde_json::to_writer(&mut *output, &document)?;
    writeln!(output)
}

fn place(Place { file, target }: Place<'_>) -> PlaceRecord<'_> {
    PlaceRecord {
        file,
        target: target.to_string(),
        arch: target.arch,
        format: target.format,
        role: target.role,
    }
}

fn target<'a>(change: &TargetChange<'a>) -> TargetRecord<'a> {
    TargetRecord {
        change: change.status(),
        place: place(change.place),
        growth: change.growth(),
        unnamed_changed: change.has_unnamed_change,
        old: change.totals[OLD],
        new: change.totals[NEW],
    }
}

fn symbol<'a>(change: &SymbolChange<'a>) -> SymbolRecord<'a> {
    SymbolRecord {
        change: change.status(),
        name: change.name,
        kind: change.kind,
        place: place(change.place),
        growth: change.growth(),
        code_changed: change.status() == Status::Changed && change.has_other_contents(),
        old: side(&change.sides[OLD]),
        new: side(&change.sides[NEW]),
    }
}

fn side<'a>(copies: &Copies<'a>) -> Option<SideRecord<'a>> {
    let first = copies.differing().first()?;
    let worst = |figure: Figure| {
        Some((figure.name(), copies.differing().iter().filter_map(|symbol| figure.of(symbol)).max()?))
    };
    Some(SideRecord {
        kind: first.kind,
        copies: copies.all.len(),
        size: copies.size(),
        arguments: first.arguments.as_deref(),
        resources: Figure::resources().filter_map(worst).collect(),
        dynamic_stack: copies.differing().iter().any(|symbol| symbol.resources.dynamic_stack),
    })
}

fn finding(diagnostic: &Diagnostic) -> FindingRecord<'_> {
    FindingRecord { message: &diagnostic.message, notes: &diagnostic.notes }
}
