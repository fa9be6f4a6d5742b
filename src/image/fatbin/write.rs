//! Writes a fatbin. Each image is compressed by itself.

use super::{
    ALIGNMENT, EntryHeader, FIRST_SM_WITH_COMPATIBILITY, FLAG_64_BIT, FLAG_COMPATIBILITY, FLAG_DEBUG,
    FLAG_EXACT, FLAG_FAMILY, FLAG_LINUX, FLAG_LZ4, FLAG_ZSTD, HEADER_BYTES, KIND_CUBIN, KIND_PTX, MAGIC,
    VERSION, scope_flag,
};
use crate::image::compressor::{Compressor, Reach};
use crate::image::{Arch, Elf, Format, Image, cubin, ptx};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Result};

/// Any other flag could say that the payload is encoded in some further way.
const KNOWN_FLAGS: u64 = FLAG_64_BIT
    | FLAG_DEBUG
    | FLAG_LINUX
    | FLAG_LZ4
    | FLAG_ZSTD
    | FLAG_EXACT
    | FLAG_FAMILY
    | FLAG_COMPATIBILITY;

/// An entry's header with all that follows it, and its payload without compression or padding.
struct Entry {
    header: Vec<u8>,
    payload: Blob,
}

pub fn write(images: &[Image], compressor: Option<&Compressor>) -> Result<Pieces> {
    let entries = match compressor {
        Some(compressor) => {
            compressor.jobs.map(images.iter().collect(), |image| smallest(image, compressor))?
        }
        None => images.iter().map(as_it_came).collect::<Result<_>>()?,
    };
    let mut fatbin = Pieces::default();
    let len = entries.iter().map(Pieces::len).sum::<u64>().to_le_bytes();
    fatbin.push_bytes([&MAGIC[..], &VERSION.to_le_bytes(), &HEADER_BYTES.to_le_bytes(), &len].concat());
    entries.into_iter().for_each(|entry| fatbin.append(entry));
    Ok(fatbin)
}

fn as_it_came(image: &Image) -> Result<Pieces> {
    match image.fatbin_entry() {
        Some(stored) => Ok(stored.clone().into()),
        None => Ok(Entry::new(image)?.plain()),
    }
}

fn smallest(image: &Image, compressor: &Compressor) -> Result<Pieces> {
    let (before, entry) = match image.fatbin_entry() {
        Some(stored) => (stored.clone().into(), Entry::decoded(image, stored)?),
        None => Entry::new(image).map(|entry| (entry.plain(), Some(entry)))?,
    };
    let after = entry.map(|entry| entry.compressed(compressor)).transpose()?.flatten();
    Ok(after.filter(|after| after.len() < before.len()).unwrap_or(before))
}

impl Entry {
    /// With the header that `fatbinary --compress=false` writes.
    fn new(image: &Image) -> Result<Self> {
        let sm = image.arch.as_ref().and_then(Arch::sm);
        let Some(sm) = sm.filter(|_| matches!(image.format, Format::Cubin | Format::Ptx)) else {
            return Err(Diagnostic::new(format!(
                "{}: only cubins and PTX can go into a CUDA fatbin",
                image.file()
            ))
            .into());
        };
        let flags = FLAG_64_BIT | FLAG_LINUX | scope_flag(sm.scope);
        let mut header = EntryHeader { sm_number: sm.number, flags, ..Default::default() };
        let mut payload = image.contents()?;
        let mut extra = Vec::new();
        if image.format == Format::Ptx {
            header.kind = KIND_PTX;
            let ptx::Header { version, is_debug, .. } = ptx::Header::read(&payload)?;
            (header.major_version, header.minor_version) = version;
            let mut options = String::new();
            if is_debug {
                header.flags |= FLAG_DEBUG;
                options = format!(" {} ", ptx::DEBUG_OPTIONS.join(" "));
            }
            extra = extra_header(options.as_bytes(), &[]);
            let mut text = ptx::compact(&payload.contents()?);
            text.push(0);
            payload = Blob::new(image.file(), text);
        } else {
            let elf = Elf::parse(&payload)?;
            header.kind = KIND_CUBIN;
            (header.major_version, header.minor_version) = (1, elf.abi_version.into());
            if cubin::is_debug(&elf) {
                header.flags |= FLAG_DEBUG;
            }
            if sm.number >= FIRST_SM_WITH_COMPATIBILITY
                && let Some(compatibility) = elf.section(cubin::COMPATIBILITY_SECTION)?
            {
                header.flags |= FLAG_COMPATIBILITY;
                extra = extra_header(&[], &compatibility.contents()?);
            }
        }
        header.extra_offset = if extra.is_empty() { 0 } else { EntryHeader::BYTES };
        header.header_len = EntryHeader::BYTES + extra.len() as u32;
        header.padded_len = payload.len().next_multiple_of(ALIGNMENT);
        Ok(Self { header: [header.to_bytes(), extra].concat(), payload })
    }

    /// `None` unless all about the stored entry is understood.
    fn decoded(image: &Image, stored: &Blob) -> Result<Option<Self>> {
        let fields = EntryHeader::parse(&stored.head(EntryHeader::BYTES.into())?);
        if image.format == Format::Opaque || fields.has(!KNOWN_FLAGS) {
            return Ok(None);
        }
        let header = stored.head(fields.header_len.into())?.into_owned();
        Ok(Some(Self { header, payload: image.payload()? }))
    }

    fn plain(&self) -> Pieces {
        join(self.header.clone(), self.payload.clone())
    }

    /// As `fatbinary --compress-all` writes it. `None` if the header cannot state the size.
    fn compressed(mut self, compressor: &Compressor) -> Result<Option<Pieces>> {
        let stream = compressor.compress(&self.payload.clone().into(), Reach::Near)?;
        let Ok(compressed_len) = u32::try_from(stream.len()) else { return Ok(None) };
        let flags = EntryHeader::parse(&self.header).flags & !FLAG_LZ4 | FLAG_ZSTD;
        // The header may have fields that `EntryHeader` does not know.
        let mut set =
            |offset: usize, bytes: &[u8]| self.header[offset..][..bytes.len()].copy_from_slice(bytes);
        set(EntryHeader::PADDED_LEN_AT, &stream.len().next_multiple_of(ALIGNMENT).to_le_bytes());
        set(EntryHeader::COMPRESSED_LEN_AT, &compressed_len.to_le_bytes());
        set(EntryHeader::FLAGS_AT, &flags.to_le_bytes());
        set(EntryHeader::DECOMPRESSED_LEN_AT, &self.payload.len().to_le_bytes());
        Ok(Some(join(self.header, stream)))
    }
}

fn join(header: Vec<u8>, payload: Blob) -> Pieces {
    let padding = payload.len().next_multiple_of(ALIGNMENT) - payload.len();
    let mut entry = Pieces::default();
    entry.push_bytes(header);
    entry.push(payload);
    entry.push_zeros(padding);
    entry
}

/// An offset and a length, then the options as a C string, and `data`. An entry has one or the other.
fn extra_header(options: &[u8], data: &[u8]) -> Vec<u8> {
    let (offset, len) = (EntryHeader::BYTES + 8, (options.len() + data.len()) as u32);
    let mut bytes = [&offset.to_le_bytes()[..], &len.to_le_bytes(), options, &[0], data].concat();
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
    bytes
}
