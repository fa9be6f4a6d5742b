//! Makes the code that uses a managed variable go through the variable's pointer.
//!
//! The pointer is loaded once in each stretch of a block that has no call. A load at the top of the
//! function would be an access on paths, such as `--help`, that never touch the variable. And any call
//! may be `cudaDeviceReset`, after which the variable lies elsewhere.

use crate::llvm::{Builder, Ir, Value};
use foldhash::{HashMap, HashSet};

/// What the optimiser may have inferred of a function that used only a plain global.
const PURITY_ATTRIBUTES: [&str; 5] = ["memory", "willreturn", "nosync", "nofree", "speculatable"];

/// `pointers` has each variable's pointer.
pub fn redirect<'c>(ir: &Ir<'c>, pointers: &[(Value<'c>, Value<'c>)]) {
    let variables: Vec<_> = pointers.iter().map(|&(variable, _)| variable).collect();
    variables.iter().for_each(|variable| variable.expand_constant_users());
    let offsets = offsets_from(&variables);
    let addresses: HashSet<_> = variables.iter().chain(&offsets).copied().collect();

    let mut uses_at: HashMap<Value<'c>, Vec<(Value<'c>, usize)>> = HashMap::default();
    let mut seen = addresses.clone();
    for user in variables.iter().chain(&offsets).flat_map(|address| address.users()) {
        if user.is_instruction() && seen.insert(user) {
            for (index, _) in user.operands().enumerate().filter(|(_, operand)| addresses.contains(operand)) {
                uses_at.entry(user.place_of_operand(index)).or_default().push((user, index));
            }
        }
    }

    let functions: HashSet<_> = uses_at.keys().map(|place| place.function()).collect();
    let mut stretch =
        Stretch { ir, pointers: pointers.iter().copied().collect(), loaded: HashMap::default() };
    for function in ir.functions().filter(|function| functions.contains(function)) {
        for instruction in function.instructions().collect::<Vec<_>>() {
            for (user, index) in uses_at.remove(&instruction).unwrap_or_default() {
                let address = user.operand(index).expect("it has this operand");
                user.set_operand(index, stretch.current(address, instruction));
            }
            if ends_stretch(instruction) {
                stretch.loaded.clear();
            }
        }
    }
    offsets.into_iter().rev().for_each(Value::erase);
    forget_purity(functions);
}

/// The instructions that add an offset to these addresses, each after the one that it builds on.
/// The optimiser shares them across calls, so they are computed anew like the address itself.
fn offsets_from<'c>(variables: &[Value<'c>]) -> Vec<Value<'c>> {
    let (mut addresses, mut next) = (variables.to_vec(), 0);
    while let Some(&address) = addresses.get(next) {
        let is_offset = |user: &Value<'c>| user.is_element_pointer() && user.operand(0) == Some(address);
        addresses.extend(address.users().into_iter().filter(is_offset));
        next += 1;
    }
    addresses.split_off(variables.len())
}

fn ends_stretch(instruction: Value<'_>) -> bool {
    instruction.block().terminator() == Some(instruction)
        || instruction.callee().is_some_and(|callee| !callee.name_starts_with("llvm."))
}

struct Stretch<'m, 'c> {
    ir: &'m Ir<'c>,
    pointers: HashMap<Value<'c>, Value<'c>>,
    /// What stands for each variable and offset, until the stretch ends.
    loaded: HashMap<Value<'c>, Value<'c>>,
}

impl<'c> Stretch<'_, 'c> {
    /// The value that a variable's address, or an offset from it, has at `place`.
    fn current(&mut self, address: Value<'c>, place: Value<'c>) -> Value<'c> {
        let (mut base, mut offsets) = (address, Vec::new());
        while base.is_instruction() && !self.loaded.contains_key(&base) {
            offsets.push(base);
            base = base.operand(0).expect("an offset has a base");
        }
        let builder = Builder::before(self.ir, place);
        let mut value =
            *self.loaded.entry(base).or_insert_with(|| builder.load(base.ty(), self.pointers[&base]));
        for offset in offsets.into_iter().rev() {
            let copy = builder.copy(offset);
            copy.set_operand(0, value);
            self.loaded.insert(offset, copy);
            value = copy;
        }
        value
    }
}

/// An access reads the pointer, and may start the driver or end the program. So may every caller.
pub fn forget_purity<'c>(functions: impl IntoIterator<Item = Value<'c>>) {
    let mut pending: Vec<_> = functions.into_iter().collect();
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    while let Some(callee) = pending.pop() {
        if callee.is_function() {
            PURITY_ATTRIBUTES.iter().for_each(|name| callee.remove_attribute(name));
        }
        let calls = callee.calls();
        for call in &calls {
            PURITY_ATTRIBUTES.iter().for_each(|name| call.remove_call_attribute(name));
        }
        let aliases = callee.users().into_iter().filter(|user| user.is_alias());
        pending
            .extend(calls.into_iter().map(Value::function).chain(aliases).filter(|&next| seen.insert(next)));
    }
}
