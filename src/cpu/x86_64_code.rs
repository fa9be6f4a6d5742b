//! Finds the addresses that linked x86_64 code forms.
//!
//! Decoding all of a large library would take longer than copying it. So a quick pass looks for bytes
//! that could be such an operand, and only the code before those is decoded. Where its instructions start
//! is unknown, but one starts within any 15 bytes, so decoding from each of those cannot miss it.

use super::{LinkedCode, Operand};
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

const LONGEST_INSTRUCTION: usize = 15;
/// An immediate may follow a displacement, which counts from the end of the instruction.
const LONGEST_IMMEDIATE: u64 = 4;
const EACH_BYTE: u64 = u64::MAX / 0xff;

pub fn find_addresses(code: &LinkedCode<'_>) -> Vec<Operand> {
    let mut found: Vec<_> =
        candidates(code).into_iter().flat_map(|operand| decode_up_to(code, operand)).collect();
    found.dedup();
    found
}

pub fn is_within_instruction(function: &[u8], offset: usize) -> bool {
    let mut decoder = Decoder::new(64, function, DecoderOptions::NONE);
    while decoder.position() < offset {
        if decoder.decode().is_invalid() {
            return false;
        }
    }
    decoder.position() > offset
}

fn is_wanted(code: &LinkedCode<'_>, address: u64, slack: u64) -> bool {
    code.wanted.iter().any(|range| address.wrapping_add(slack) >= range.start && address < range.end)
}

/// The offsets of bytes that, as an operand, would give a wanted address.
fn candidates(code: &LinkedCode<'_>) -> Vec<usize> {
    let mut found = Vec::new();
    let bytes = &code.bytes[..code.bytes.len().min(code.searched.end + 8)];
    let operand = |at: usize| bytes.get(at..)?.first_chunk().map(|&bytes| i32::from_le_bytes(bytes));
    // The ModR/M byte of `disp32(%rip)`.
    each_match(code, 0xc7, 0x05, |at| {
        let end = code.address.wrapping_add(at as u64 + 5);
        let target = operand(at + 1).map(|distance| end.wrapping_add_signed(distance.into()));
        if target.is_some_and(|target| is_wanted(code, target, LONGEST_IMMEDIATE)) {
            found.push(at + 1);
        }
    });
    // `movabs $symbol@GOTOFF`, in the medium and large code models.
    if let Some(table) = code.global_offset_table {
        each_match(code, 0xf8, 0xb8, |at| {
            let distance = bytes[at + 1..].first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
            if distance.is_some_and(|distance| is_wanted(code, table.wrapping_add(distance), 0)) {
                found.push(at + 1);
            }
        });
    }
    if code.is_fixed {
        let is_address =
            |&at: &usize| operand(at).is_some_and(|value| is_wanted(code, (value as u32).into(), 0));
        found.extend(code.searched.clone().filter(is_address));
    }
    found
}

/// Visits the offset of each searched byte that has `bits` under `mask`. It tests eight at a time.
fn each_match(code: &LinkedCode<'_>, mask: u8, bits: u8, mut visit: impl FnMut(usize)) {
    let (words, rest) = code.bytes[code.searched.clone()].as_chunks::<8>();
    let low_bits = EACH_BYTE * 0x7f;
    for (&word, start) in words.iter().zip((code.searched.start..).step_by(8)) {
        let differences =
            u64::from_le_bytes(word) & (EACH_BYTE * u64::from(mask)) ^ (EACH_BYTE * u64::from(bits));
        // The high bit of each byte that has no differences.
        let mut matches = !(((differences & low_bits) + low_bits) | differences | low_bits);
        while matches != 0 {
            visit(start + matches.trailing_zeros() as usize / 8);
            matches &= matches - 1;
        }
    }
    let rest = code.searched.end - rest.len()..code.searched.end;
    rest.filter(|&at| code.bytes[at] & mask == bits).for_each(visit);
}

/// The wanted addresses of each instruction that may span the byte at `operand`.
fn decode_up_to(code: &LinkedCode<'_>, operand: usize) -> Vec<Operand> {
    let first = operand.saturating_sub(LinkedCode::MARGIN);
    let mut may_start = [false; LinkedCode::MARGIN + LONGEST_INSTRUCTION];
    may_start[..if first == 0 { 1 } else { LONGEST_INSTRUCTION }].fill(true);
    let mut decoder = Decoder::new(64, code.bytes, DecoderOptions::NONE);
    let mut found = Vec::new();
    for start in first..operand {
        if !may_start[start - first] {
            continue;
        }
        decoder.set_position(start).expect("the start is within the code");
        decoder.set_ip(code.address.wrapping_add(start as u64));
        let instruction = decoder.decode();
        // Padding and data between functions have any length.
        if instruction.is_invalid() || code.bytes[start..].starts_with(&[0, 0]) {
            may_start[start - first + 1] = true;
        }
        if instruction.is_invalid() {
            continue;
        }
        may_start[start - first + instruction.len()] = true;
        if start + instruction.len() > operand {
            found.extend(operands(code, &instruction).into_iter().filter(|it| is_wanted(code, it.target, 0)));
        }
    }
    found
}

fn operands(code: &LinkedCode<'_>, instruction: &Instruction) -> Vec<Operand> {
    let site = instruction.ip();
    let address = |target| Some(Operand { site, target, is_constant: false });
    let constant = |target| code.is_fixed.then_some(Operand { site, target, is_constant: true });
    // Masks and bounds are constants too, but nothing can be read through them.
    let makes_pointer = matches!(instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Push | Mnemonic::Add);
    let mut found = Vec::new();
    for kind in instruction.op_kinds() {
        match kind {
            OpKind::Memory if instruction.memory_base() == Register::RIP => {
                found.push(address(instruction.ip_rel_memory_address()))
            }
            OpKind::Memory if code.is_fixed => found.push(address(instruction.memory_displacement64())),
            OpKind::Immediate32 | OpKind::Immediate32to64 if makes_pointer => {
                found.push(constant(instruction.immediate32().into()))
            }
            OpKind::Immediate64 => {
                let value = instruction.immediate64();
                found.push(constant(value));
                found.push(code.global_offset_table.and_then(|table| address(table.wrapping_add(value))));
            }
            _ => {}
        }
    }
    found.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    const ADDRESS: u64 = 0x1000;
    const TARGET: u64 = 0x50_0000;

    /// Each with operands that look like other instructions. The last is padding.
    const FILLERS: [&[u8]; 6] = [
        b"\x90",
        b"\x48\xb8\x48\x8d\x05\x01\x02\x03\x04\x48",
        b"\x0f\x11\x05\x0f\x11\x05\x0f",
        b"\xc7\x40\x30\x0d\x01\x00\x00",
        b"\xe8\x05\xff\xff\xff",
        b"\xc3\0\0\0",
    ];
    /// What precedes and follows the displacement of `lea`, `movzbl` and `cmpl $imm32`.
    const REFERENCES: [(&[u8], &[u8]); 3] =
        [(b"\x48\x8d\x3d", b""), (b"\x0f\xb6\x05", b""), (b"\x81\x3d", b"\x50\xed\x55\xba")];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn finds_a_reference_behind_any_code(
            before in prop::collection::vec(select(&FILLERS[..]), 0..60),
            (head, tail) in select(&REFERENCES[..]),
        ) {
            let before = before.concat();
            let site = ADDRESS + before.len() as u64;
            let distance = (TARGET - site) as u32 - (head.len() + 4 + tail.len()) as u32;
            let bytes = [&before, head, &distance.to_le_bytes(), tail].concat();
            let wanted = std::slice::from_ref(&(TARGET..TARGET + 1));
            let searched = 0..bytes.len();
            let code = LinkedCode { bytes: &bytes, address: ADDRESS, searched, wanted, is_fixed: false, global_offset_table: None };
            let expected = Operand { site, target: TARGET, is_constant: false };
            prop_assert!(find_addresses(&code).contains(&expected));
        }
    }

    #[test]
    fn the_start_of_a_function_tells_operands_from_instructions() {
        let function = [FILLERS[1], FILLERS[0]].concat();
        assert!(is_within_instruction(&function, 2));
        assert!(!is_within_instruction(&function, FILLERS[1].len()));
    }
}
