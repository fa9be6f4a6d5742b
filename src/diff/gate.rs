//! The options with which only some changes fail.

use super::compare::{Comparison, Status, SymbolChange, TargetChange, has_sized_symbols};
use super::text::figure_change;
use crate::abi::exemptions::Exemptions;
use crate::inspect::figure::Figure;
use crate::inspect::report::{Kind, Target};
use crate::inspect::shorten::ShortNames;
use crate::support::error::Diagnostic;
use crate::support::text::{bytes, parse_bytes, percentage, printable};
use std::fmt;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Gate: fail only on these")]
#[command(group = clap::ArgGroup::new("rules").args(["fail_on", "max_growth"]).multiple(true))]
pub struct Gate {
    /// Fail on such changes
    #[arg(long, value_name = "CHANGE", value_delimiter = ',')]
    fail_on: Vec<Rule>,

    /// Fail if code and variables grow by more than this, such as 5% or 2MiB
    #[arg(long, value_name = "LIMIT", value_parser = parse_limit)]
    max_growth: Option<Limit>,

    /// Exempt the kernels, functions, variables and targets that match
    #[arg(long, value_name = "PATTERN", requires = "rules")]
    allow: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Rule {
    /// More spills or a larger stack, also in new code
    Spills,
    /// More registers, of any kind
    Registers,
    /// An architecture that is gone, or that a kernel has lost
    LostArch,
}

/// Only a pattern that starts so is for targets: `s*` is meant for kernels, and must not exempt `sm_90`.
const TARGET_PREFIXES: [&str; 4] = ["sm_", "compute_", "gfx", "amdgcn"];
const SPILL_FIGURES: [&str; 3] = ["spills", "scalar_spills", "stack_size"];
const REGISTER_FIGURES: [&str; 3] = ["registers", "scalar_registers", "accumulation_registers"];

#[derive(Clone, Copy, Debug)]
enum Limit {
    Bytes(u64),
    Percent(f64),
}

fn parse_limit(text: &str) -> Result<Limit, String> {
    let Some(number) = text.strip_suffix('%') else { return parse_bytes(text).map(Limit::Bytes) };
    let percent = number.trim().parse().ok().filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    percent.map(Limit::Percent).ok_or_else(|| format!("`{text}` is not a percentage such as 5%"))
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bytes(limit) => f.write_str(&bytes(limit)),
            Self::Percent(limit) => write!(f, "{limit}%"),
        }
    }
}

impl Gate {
    pub fn is_set(&self) -> bool {
        !self.fail_on.is_empty() || self.max_growth.is_some()
    }

    pub fn needs_resources(&self) -> bool {
        self.fail_on.iter().any(|&rule| rule != Rule::LostArch)
    }

    /// One for each rule that is broken, with a note for each place.
    pub fn violations(&self, comparison: &Comparison, has_full_names: bool) -> Vec<Diagnostic> {
        let exemptions = Exemptions::new(&self.allow);
        let names_targets =
            |pattern: &&String| TARGET_PREFIXES.iter().any(|prefix| pattern.starts_with(prefix));
        let exempt_targets =
            Exemptions::new(&self.allow.iter().filter(names_targets).cloned().collect::<Vec<_>>());
        let is_guarded = |target: Target| !exempt_targets.matches(&target.to_string());
        let targets = comparison.targets.iter().filter(|change| is_guarded(change.place.target));
        let symbols = comparison.symbols.iter().filter(|change| is_guarded(change.place.target));
        let guarded = Guarded {
            targets: targets.collect(),
            symbols: symbols.filter(|change| !change.name.is_exempt(&exemptions)).collect(),
            has_full_names,
        };
        let rules = [Rule::LostArch, Rule::Spills, Rule::Registers]
            .into_iter()
            .filter(|rule| self.fail_on.contains(rule));
        let broken = rules.map(|rule| guarded.check(rule)).filter(|finding| !finding.notes.is_empty());
        let growth = self.max_growth.and_then(|limit| guarded.check_growth(limit, comparison.old_size));
        broken
            .chain(growth)
            .map(|finding| finding.help("exempt what is intended with --allow PATTERN"))
            .collect()
    }
}

/// The changes that are not exempt.
struct Guarded<'a> {
    targets: Vec<&'a TargetChange<'a>>,
    symbols: Vec<&'a SymbolChange<'a>>,
    has_full_names: bool,
}

impl Guarded<'_> {
    fn check(&self, rule: Rule) -> Diagnostic {
        let (message, notes) = match rule {
            Rule::Spills => ("there are new spills", self.notes(|change| increases(change, &SPILL_FIGURES))),
            Rule::Registers => (
                "kernels use more registers",
                self.notes(|change| {
                    increases(change, &REGISTER_FIGURES).filter(|_| change.status() == Status::Changed)
                }),
            ),
            Rule::LostArch => {
                let gone = self.targets.iter().filter(|change| change.status() == Status::Removed);
                let gone = gone.map(|change| format!("{}: all code is gone", change.place));
                ("architectures are lost", gone.chain(self.notes(lost_kernel)).collect())
            }
        };
        notes.iter().map(|note| printable(note)).fold(Diagnostic::new(message), Diagnostic::note)
    }

    /// One for each symbol in which `fault` finds something.
    fn notes(&self, fault: impl Fn(&SymbolChange) -> Option<String>) -> Vec<String> {
        let faults: Vec<_> =
            self.symbols.iter().filter_map(|&change| Some((change, fault(change)?))).collect();
        let names = ShortNames::new(faults.iter().map(|(change, _)| change.name), self.has_full_names);
        faults
            .iter()
            .map(|(change, fault)| format!("{}: {}: {fault}", change.place, names.get(change.name)))
            .collect()
    }

    fn check_growth(&self, limit: Limit, old_size: u64) -> Option<Diagnostic> {
        let symbols = self.symbols.iter().filter(|change| has_sized_symbols(change.place.target.format));
        let images = self.targets.iter().filter(|change| !has_sized_symbols(change.place.target.format));
        let growth: i128 =
            symbols.map(|change| change.growth()).chain(images.map(|change| change.growth())).sum();
        let growth = growth.clamp(0, u64::MAX.into()) as u64;
        let is_within = match limit {
            Limit::Bytes(limit) => growth <= limit,
            Limit::Percent(limit) => growth as f64 * 100.0 <= limit * old_size as f64,
        };
        let amount = format!("{} ({})", bytes(growth), percentage(growth, old_size));
        (!is_within).then(|| {
            Diagnostic::new(format!("code and variables have grown by {amount}, past the limit of {limit}"))
        })
    }
}

/// Describes those of `figures` that have risen.
fn increases(change: &SymbolChange, figures: &[&str]) -> Option<String> {
    let has_risen =
        |figure: &Figure| change.changed_pair(*figure).is_some_and(|(old, new)| figure.has_risen(old, new));
    let grown = Figure::all().filter(|figure| figures.contains(&figure.name())).filter(has_risen);
    let texts: Vec<_> = grown.filter_map(|figure| figure_change(change, figure)).collect();
    (!texts.is_empty()).then(|| texts.join(", "))
}

fn lost_kernel(change: &SymbolChange) -> Option<String> {
    let is_lost = change.kind == Kind::Kernel && change.status() == Status::Removed && change.is_kept;
    (is_lost && !change.is_implied).then(|| "now only for other targets".to_owned())
}
