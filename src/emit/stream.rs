//! Gets images into an object without ever holding them in memory.
//!
//! As a constant or through `.incbin`, LLVM holds an image about three times. So it generates the
//! object with a one-byte section in the image's place. That section's header is then pointed past
//! the end of the object, where the image is copied from file to file. Nothing else moves.

use crate::support::blob::{Blob, Pieces};
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::FileHeader;

/// The placeholder's name ends in the real one, so skipping this renames it. The unit may have a
/// section of the real name already.
const PLACEHOLDER_PREFIX: &str = ".placeholder";

/// From this size on, an image starts on a block of the file, so that copying it is cheapest.
const BLOCK_ALIGNED_FROM: u64 = 1 << 20;
const BLOCK_BYTES: u64 = 4096;

pub struct Section {
    pub name: &'static str,
    pub contents: Pieces,
}

impl Section {
    pub fn placeholder_name(&self) -> String {
        format!("{PLACEHOLDER_PREFIX}{}", self.name)
    }
}

pub fn into_object(mut object: Vec<u8>, sections: Vec<Section>) -> Pieces {
    let mut tail = Pieces::default();
    for section in sections {
        let end = object.len() as u64 + tail.len();
        let header =
            header_of(&mut object, &section.placeholder_name()).expect("LLVM's object has the placeholder");
        let block = if section.contents.len() >= BLOCK_ALIGNED_FROM { BLOCK_BYTES } else { 1 };
        let start = end.next_multiple_of(header.sh_addralign.get(LE).max(block));
        header.sh_name.set(LE, header.sh_name.get(LE) + PLACEHOLDER_PREFIX.len() as u32);
        header.sh_offset.set(LE, start);
        header.sh_size.set(LE, section.contents.len());
        tail.push_bytes(vec![0; (start - end) as usize]);
        tail.append(section.contents);
    }
    let mut whole = Pieces::from(Blob::new("the output", object));
    whole.append(tail);
    whole
}

fn header_of<'a>(object: &'a mut [u8], name: &str) -> Option<&'a mut SectionHeader64<LE>> {
    let file = FileHeader64::<LE>::parse(&*object).ok()?;
    let (index, _) = file.sections(LE, &*object).ok()?.section_by_name(LE, name.as_bytes())?;
    let offset = file.e_shoff.get(LE) as usize + index.0 * size_of::<SectionHeader64<LE>>();
    Some(object::pod::from_bytes_mut(&mut object[offset..]).ok()?.0)
}
