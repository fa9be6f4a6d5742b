//! Reads device IR: its vendor, its architecture and its symbols.

use super::toolchain::{self, Toolchain};
use super::{ListedImage, fixups};
use crate::abi::names::INITIAL_SUFFIX;
use crate::image::{self, Arch, Binding, FileKind, Format, Image, Listing, Symbol, SymbolKind};
use crate::llvm::{Ir, Value, bitcode_of};
use crate::lower::managed::pointer_beside;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use inkwell::context::Context;

const SHARED_ADDRESS_SPACE: u32 = 3;
const CONSTANT_ADDRESS_SPACE: u32 = 4;

/// The symbols of any image, IR too.
pub fn list(image: &Image) -> Result<Listing> {
    Ok(ListedImage::of(image.clone())?.listing)
}

/// Text that is not IR may be anything; bitcode, or text that names a target, is meant as IR.
pub fn looks_like_ir(blob: &Blob) -> Result<bool> {
    Ok(match image::identify(blob)? {
        FileKind::Bitcode => true,
        FileKind::Text => memchr::memmem::find(&blob.head(1 << 16)?, b"target triple").is_some(),
        _ => false,
    })
}

/// Parses device IR, and applies the fix-ups. Also returns whether that changed anything.
pub fn load<'c>(context: &'c Context, blob: &Blob) -> Result<(Ir<'c>, &'static dyn Toolchain, bool)> {
    let ir = Ir::parse(context, blob)?;
    let triple = ir.triple();
    let Some(toolchain) = toolchain::for_triple(&triple) else {
        let target =
            if triple.is_empty() { "names no target".to_owned() } else { format!("is for {triple}") };
        let message = format!("{}: not device code: the IR {target}", ir.name);
        return Err(Diagnostic::new(message)
            .help("compile the device side with --offload-device-only")
            .into());
    };
    let is_changed = fixups::apply(&ir, toolchain)?;
    Ok((ir, toolchain, is_changed))
}

pub fn is_device_ir(ir: &Ir<'_>) -> bool {
    toolchain::for_triple(&ir.triple()).is_some()
}

/// The `target-cpu` and `target-features` that the compiler was given. A kernel has them for
/// certain; library functions may have others.
pub fn target_of(ir: &Ir<'_>) -> Option<(String, String)> {
    let kernels_first = ir.functions().filter(|function| function.is_gpu_kernel()).chain(ir.functions());
    let target = |function: Value<'_>| {
        Some((
            function.string_attribute("target-cpu")?,
            function.string_attribute("target-features").unwrap_or_default(),
        ))
    };
    kernels_first.filter_map(target).find(|(cpu, _)| Arch::parse(cpu).is_some())
}

pub(super) fn read(image: Image) -> Result<ListedImage> {
    let (context, blob) = (Context::create(), image.contents()?.renamed(image.file()));
    let (ir, toolchain, is_changed) = load(&context, &blob)?;
    let vendor = toolchain.vendor();
    let own_arch = if ir.triple().starts_with(toolchain::SPIRV_TRIPLE) {
        Some(Arch::spirv())
    } else {
        target_of(&ir).and_then(|(cpu, features)| Arch::from_llvm(&cpu, features.split(',')))
    };
    let is_bitcode = image::identify(&blob)? == FileKind::Bitcode;
    let blob = if is_bitcode && !is_changed { blob } else { Blob::new(&ir.name, bitcode_of(ir.inkwell())) };
    let image = Image::ir(blob, image.arch.or(own_arch).filter(|arch| arch.vendor() == vendor));
    Ok(ListedImage { listing: listing(&ir, &image, toolchain), image, vendor })
}

fn listing<'c>(ir: &Ir<'c>, image: &Image, toolchain: &dyn Toolchain) -> Listing {
    // clang gives this flag to all bitcode for link-time optimisation, full or thin.
    let lto_features = ir.flag("EnableSplitLTOUnit").map(|_| target_of(ir).unwrap_or_default().1);
    let mut listing = Listing { format: Format::Ir, lto_features, ..Listing::empty(image) };
    let marked = fixups::annotated(ir, "managed");
    let pairs: foldhash::HashMap<_, _> =
        ir.variables().filter_map(|initial| Some((pointer_beside(ir, initial)?, initial))).collect();
    for global in ir
        .globals()
        .filter(|global| !global.name_starts_with("llvm.") && global.section() != b"llvm.metadata")
    {
        let name = global.name();
        let address_space = global.ty().address_space();
        if address_space == SHARED_ADDRESS_SPACE || name.ends_with(INITIAL_SUFFIX) {
            continue;
        }
        if !global.is_defined() {
            if !global.is_unused() && !image::is_supplied_by_driver(&name) {
                listing.undefined.push(name);
            }
            continue;
        }
        let binding = if global.is_local() {
            Binding::Local
        } else if global.is_weak() {
            Binding::Weak
        } else {
            Binding::Global
        };
        let size = |variable: Value<'c>| ir.size_of(variable.value_type());
        let symbol = if let Some(&initial) = pairs.get(&global) {
            let bytes = initial
                .initializer()
                .and_then(|value| if value.is_zero() { Some(Vec::new()) } else { ir.memory_of(value) });
            Symbol {
                initial: bytes.map(|bytes| Blob::new(&ir.name, bytes)),
                ..Symbol::new(SymbolKind::Managed, size(initial), binding)
            }
        } else if global.is_variable() {
            let kind = if marked.contains(&global) { SymbolKind::Managed } else { SymbolKind::Variable };
            let constant = toolchain.marks_constants().then_some(address_space == CONSTANT_ADDRESS_SPACE);
            Symbol { constant, ..Symbol::new(kind, size(global), binding) }
        } else if global.is_function() && global.is_gpu_kernel() {
            let parameters = global.parameters().into_iter().enumerate();
            let sizes = parameters.map(|(index, parameter)| {
                ir.size_of(global.pointee_of_parameter(index).unwrap_or(parameter.ty()))
            });
            Symbol { arguments: Some(sizes.collect()), ..Symbol::new(SymbolKind::Kernel, 0, binding) }
        } else {
            Symbol::new(SymbolKind::Function, 0, binding)
        };
        listing.symbols.insert(name, symbol);
    }
    listing
}
