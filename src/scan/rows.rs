//! Collects a unit's rows from several sources, within one phase.

use super::Row;
use crate::abi::inventory::{Entry, Kind};
use crate::abi::runtime::Runtime;
use crate::llvm::{Ir, Value};
use crate::support::error::{Diagnostic, Result};
use foldhash::HashMap;

#[derive(Default)]
pub struct Rows<'c> {
    runtime: Option<&'static Runtime>,
    rows: Vec<Row<'c>>,
    /// Where each key is in `rows`.
    positions: HashMap<Value<'c>, usize>,
}

impl<'c> Rows<'c> {
    pub fn of(rows: impl IntoIterator<Item = Row<'c>>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        Self { runtime: None, positions: rows.iter().map(|row| row.key).zip(0..).collect(), rows }
    }

    /// Records a definition. The first source to name a key is the most exact, so it stays.
    pub fn add(&mut self, mut row: Row<'c>) {
        if !row.key.is_defined() || self.has(row.key) {
            return;
        }
        row.entry.location = row.initial.unwrap_or(row.key).source_location();
        // clang places a `const __device__` variable in constant memory without saying so.
        if row.entry.kind == Kind::Variable && row.key.is_variable() && !row.key.global().is_constant() {
            row.entry.constant.get_or_insert(false);
        }
        self.positions.insert(row.key, self.rows.len());
        self.rows.push(row);
    }

    pub fn has(&self, key: Value<'c>) -> bool {
        self.positions.contains_key(&key)
    }

    pub fn entry_mut(&mut self, key: Value<'c>) -> Option<&mut Entry> {
        self.positions.get(&key).map(|&position| &mut self.rows[position].entry)
    }

    pub fn as_slice(&self) -> &[Row<'c>] {
        &self.rows
    }

    pub fn into_vec(self) -> Vec<Row<'c>> {
        self.rows
    }

    pub fn runtime(&self) -> Option<&'static Runtime> {
        self.runtime
    }

    pub fn use_runtime(&mut self, ir: &Ir<'c>, runtime: &'static Runtime) -> Result<()> {
        let Some(other) = self.runtime.replace(runtime).filter(|&other| other != runtime) else {
            return Ok(());
        };
        let message = format!("{}: one unit holds both {} and {} code", ir.name, other.name, runtime.name);
        Err(Diagnostic::new(message).help("give fatlink the units before llvm-link joins them").into())
    }
}
