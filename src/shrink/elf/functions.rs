//! The bounds of functions, from the index of the unwind tables. Unlike symbols, it survives `strip`.

use super::headers::Headers;
use crate::support::blob::Blob;
use crate::support::fields::Fields;
use std::ops::Range;

/// Version 1, and the encodings that all linkers use: 32 bits for each number, the entries counted from here.
const USUAL_START: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
const HEADER_BYTES: u64 = 12;
const ENTRY_BYTES: u64 = 8;

/// The addresses of the function that holds `address`, if the tables tell.
pub fn function_at(headers: &Headers, address: u64) -> Option<Range<u64>> {
    let (_, section) = headers.loaded().find(|(_, section)| section.name == ".eh_frame_hdr")?;
    let index = headers.elf.data(section).ok()?;
    if *index.head(4).ok()? != USUAL_START {
        return None;
    }
    // The start of a function, and the address of its FDE. The entries are sorted by the first.
    let entry = |number: u64| {
        let distances = pair(&index, HEADER_BYTES + number * ENTRY_BYTES)?;
        Some(distances.map(|distance| section.address.wrapping_add_signed(distance)))
    };
    let [_, count] = pair(&index, 4)?;
    let (mut low, mut high) = (0, u64::try_from(count).ok()?);
    while low < high {
        let middle = low.midpoint(high);
        if entry(middle)?[0] <= address { low = middle + 1 } else { high = middle }
    }
    let [start, frame] = entry(low.checked_sub(1)?)?;

    // After its length and its CIE, an FDE has the distance to its function, and the function's size.
    let field = frame.checked_add(8)?;
    let [distance, size] = pair(&headers.blob, headers.file_offset(field)?)?;
    let function = start..start.checked_add_signed(size)?;
    (field.wrapping_add_signed(distance) == start && function.contains(&address)).then_some(function)
}

fn pair(blob: &Blob, offset: u64) -> Option<[i64; 2]> {
    let bytes = blob.read(offset, 8, "unwind table").ok()?;
    let mut fields = Fields(&bytes);
    Some([fields.u32(), fields.u32()].map(|number| number.cast_signed().into()))
}
