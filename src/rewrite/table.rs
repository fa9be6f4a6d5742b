//! Builds a registration table, in the format of [`crate::table`].

use super::home::{Home, Module};
use crate::error::{Diagnostic, Result};
use crate::inventory::{Entry, Kind};
use crate::llvm::{Ir, Type, Value};
use crate::scan::{Condition, Found};
use crate::table::{self, Field, HEADER_BYTES, Header, ROW_BYTES, Row};
use inkwell::module::Linkage;

pub struct NewRow<'c> {
    pub found: Found<'c>,
    /// Where the key and the initial value are in the offload entry that the row's key points to.
    pub indirect: Option<(u8, u8)>,
}

pub fn struct_of<'c, F: Field>(ir: &Ir<'c>) -> Type<'c> {
    ir.struct_type(
        &F::BITS.iter().map(|&bits| if bits == 0 { ir.ptr() } else { ir.int_type(bits) }).collect::<Vec<_>>(),
    )
}

pub fn add_for_unit<'c>(
    ir: &Ir<'c>,
    found: Vec<Found<'c>>,
    module: &mut Module,
    is_eager: bool,
) -> Result<()> {
    let rows = found.into_iter().map(|mut found| {
        found.initial = found.initial.filter(|_| module.runtime.needs_initial_values());
        [Some(found.key), found.initial]
            .into_iter()
            .flatten()
            .for_each(|global| pin(ir, global, found.entry.kind));
        NewRow { found, indirect: None }
    });
    let home = if let Home::Shared(_) = module.home { Header::RDC_UNIT } else { 0 };
    add(ir, &rows.collect::<Vec<_>>(), module, home | if is_eager { Header::EAGER } else { 0 })
}

/// The runtime knows an entry by its address, so no one may merge or discard it.
fn pin<'c>(ir: &Ir<'c>, global: Value<'c>, kind: Kind) {
    global.global().set_unnamed_addr(false);
    // clang leaves internal shadows in their comdats, of which the linker keeps only one.
    if global.is_local() && !global.is_alias() {
        global.set_comdat(None);
    }
    if kind == Kind::Variable && global.is_variable() {
        global.global().set_constant(false);
        // Or it would have the address of the next one.
        if ir.size_of(global.value_type()) == 0 {
            global.set_initializer(ir.int(8, 0));
        }
    }
}

pub fn add<'c>(ir: &Ir<'c>, rows: &[NewRow<'c>], module: &mut Module, flags: u64) -> Result<()> {
    let names_start = HEADER_BYTES + ROW_BYTES * rows.len() as u64;
    let (mut names, mut values) = (Vec::new(), Vec::new());
    let mut previous: Option<(&str, u64)> = None;
    for row in rows {
        let Found { entry, key, initial, once, condition } = &row.found;
        let Entry { name, kind, size, data, .. } = entry;
        // A stub and its twin follow one another, and share a name.
        let name_offset = previous.filter(|(text, _)| text == name).map_or_else(
            || {
                let offset = names_start + names.len() as u64;
                names.extend(name.bytes().chain([0]));
                offset
            },
            |(_, offset)| offset,
        );
        previous = Some((name, name_offset));
        let flags = [
            (entry.constant == Some(true), Row::CONSTANT),
            (entry.normalised, Row::NORMALISED),
            (row.indirect.is_some(), Row::INDIRECT),
            (entry.is_exempt, Row::EXEMPT),
            (matches!(condition, Some(Condition::DiffersFrom(_))), Row::IF_DIFFERENT),
            (matches!(condition, Some(Condition::Owned(_))), Row::IF_OWNED),
        ];
        let flags = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum();
        let (key_at, initial_at) = row.indirect.unwrap_or_default();
        let pointers = [Some(*key), initial.or(condition.map(Condition::operand)), *once]
            .map(|global| global.map_or(ir.null(), |global| ir.address(global, 0)));
        let numbers =
            [*size, name_offset, u64::from(*data), *kind as u64, flags, key_at.into(), initial_at.into()];
        values.push(
            ir.structure(&[&pointers[..], &integers(ir, &Row::BITS[pointers.len()..], &numbers)].concat()),
        );

        module.needs.kinds.insert(*kind);
        module.needs.once |= once.is_some();
        module.needs.conditions |= condition.is_some();
        module.needs.indirect |= row.indirect.is_some();
    }
    names.resize(names.len().next_multiple_of(table::ALIGNMENT as usize), 0);
    let size = names_start + names.len() as u64;
    if u32::try_from(size).is_err() {
        return Err(Diagnostic::new(format!(
            "{}: the names of its kernels and variables exceed the limit of 4 GiB",
            ir.name
        ))
        .into());
    }

    let name = module.link_name(&format!("table.{}", module.tables.len()));
    let variable = ir.define_constant(&name, ir.null(), Linkage::External);
    let image =
        if flags & Header::RDC_UNIT == 0 { ir.distance(variable, module.image(ir)) } else { ir.int(64, 0) };
    let numbers = [
        table::MAGIC.into(),
        table::VERSION,
        module.runtime.id.into(),
        flags,
        module.priority.into(),
        rows.len() as u64,
        size,
    ];
    let header = ir.structure(&[integers(ir, Header::BITS, &numbers), vec![image]].concat());
    variable.set_initializer(ir.structure(&[
        header,
        struct_of::<Row>(ir).array_of(&values),
        ir.byte_array(&names),
    ]));
    variable.set_section(table::SECTION);
    variable.global().set_alignment(table::ALIGNMENT as u32);
    variable.exempt_from_sanitizers();
    module.tables.push(name);
    Ok(())
}

fn integers<'c>(ir: &Ir<'c>, bits: &[u32], numbers: &[u64]) -> Vec<Value<'c>> {
    bits.iter().zip(numbers).map(|(&bits, &number)| ir.int(bits, number)).collect()
}
