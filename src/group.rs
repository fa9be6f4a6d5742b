//! One group on its way through the phases.

use crate::blob::{Blob, Pieces};
use crate::check::{self, Exemptions, Findings};
use crate::device::{self, Prepared, Tools};
use crate::error::{Diagnostic, Result};
use crate::input::Input;
use crate::link::Group;
use crate::llvm::Ir;
use crate::load::{self, Hosts};
use crate::options::{DEFAULT_PRIORITY, ManagedInit, Options};
use crate::rdc::{self, record};
use crate::rewrite::{self, Home, Module};
use crate::runtime::{CUDA, Runtime};
use crate::scan::Scan;
use foldhash::HashSet;
use inkwell::context::Context;
use std::path::Path;

/// The device code that a group needs. It holds nothing of LLVM's, so any thread can fulfil it.
#[derive(Clone, Default)]
pub enum Request<'g> {
    #[default]
    Nothing,
    Image {
        inputs: Vec<Input>,
        is_relocatable: bool,
    },
    DeviceLink {
        objects: Vec<(Blob, Option<&'g Path>)>,
        extra: &'g [Input],
    },
}

#[derive(Default)]
pub enum Device {
    #[default]
    None,
    Image(Prepared),
    Linked(rdc::Linked),
}

impl Request<'_> {
    pub fn fulfil(self, tools: &Tools<'_>) -> Result<Device> {
        Ok(match self {
            Self::Nothing => Device::None,
            Self::Image { inputs, is_relocatable } => {
                Device::Image(device::prepare(&inputs, is_relocatable, tools)?)
            }
            Self::DeviceLink { objects, extra } => Device::Linked(rdc::link(&objects, extra, tools)?),
        })
    }
}

#[derive(Default)]
pub struct GroupState<'c, 'g> {
    units: Vec<(Ir<'c>, Scan<'c>)>,
    /// Units that fatlink has registered before, and that pass through as they are.
    finished: Vec<Ir<'c>>,
    request: Request<'g>,
    device: Device,
    device_sources: &'g [Input],
}

impl<'c, 'g> GroupState<'c, 'g> {
    pub fn scan(hosts: Hosts<'c, 'g>, group: &'g Group, options: &Options) -> Result<Self> {
        let irs = match hosts {
            Hosts::Units(irs) => irs,
            Hosts::Objects(objects) => {
                return Ok(Self {
                    request: Request::DeviceLink { objects, extra: &group.devices },
                    ..Self::default()
                });
            }
        };
        let asks_nothing_new = group.devices.is_empty()
            && options.priority.is_none()
            && options.managed_init == ManagedInit::Auto
            && options.allow_missing.is_empty();
        let mut state = Self { device_sources: &group.device_sources, ..Self::default() };
        for ir in irs {
            let scan = Scan::of(&ir)?;
            scan.refuse_unregistrable(&ir)?;
            if scan.is_finished && options.rdc && !scan.is_rdc_unit {
                return Err(rewrite::supersede::registered_otherwise(&ir, false));
            }
            if scan.is_finished && asks_nothing_new {
                state.finished.push(ir)
            } else {
                state.units.push((ir, scan))
            }
        }
        state.runtime()?;
        let is_relocatable = state.units.iter().any(|(_, scan)| scan.is_relocatable);
        let is_needed = state.units.iter().any(|(_, scan)| scan.needs_device_code());
        let inputs =
            if group.devices.is_empty() { state.embedded_image(options)? } else { group.devices.clone() };
        if !inputs.is_empty() && (is_needed || is_relocatable || options.rdc) {
            state.request = Request::Image { inputs, is_relocatable };
        }
        Ok(state)
    }

    /// Without `--device`: the image that the compiler has embedded, if the units need one at all.
    fn embedded_image(&self, options: &Options) -> Result<Vec<Input>> {
        let mut images: Vec<_> = self.units.iter().flat_map(|(ir, scan)| scan.embedded_images(ir)).collect();
        if images.len() > 1 && !options.rdc && self.units.iter().all(|(_, scan)| !scan.is_relocatable) {
            let diagnostic = Diagnostic::new("one group holds several modules that are already registered");
            let diagnostic = images.iter().map(Blob::name).fold(diagnostic, Diagnostic::note);
            return Err(diagnostic.help("run fatlink on each unit by itself").into());
        }
        for (ir, scan) in self.units.iter().filter(|(ir, scan)| scan.embedded_images(ir).is_empty()) {
            if let Some(what) = scan.first_definition() {
                let message = format!("{}: defines {}, but has no device code", ir.name, what);
                return Err(Diagnostic::new(message).help("put `--device FILE` after it").into());
            }
        }
        Ok(images.drain(..).map(Input::blob).collect())
    }

    /// The runtime that the units or their device code show.
    fn runtime(&self) -> Result<Option<&'static Runtime>> {
        let of_units =
            self.units.iter().filter_map(|(ir, scan)| Some((ir.name.as_str(), scan.runtime?.vendor)));
        let of_device = match &self.device {
            Device::Image(image) => {
                image.catalogue.first().map(|listing| listing.file.as_str()).zip(image.vendor)
            }
            _ => None,
        };
        let mut vendors = of_units.chain(of_device);
        let Some(first) = vendors.next() else { return Ok(None) };
        match vendors.find(|other| other.1 != first.1) {
            Some(other) => Err(device::mixed_runtimes(first, other)),
            None => Ok(Some(Runtime::of(first.1))),
        }
    }

    pub fn request(&self) -> Request<'g> {
        self.request.clone()
    }

    /// Takes the device code, and finds with its help what the host IR alone does not show.
    pub fn accept(&mut self, device: Device, exemptions: &Exemptions) -> Result<()> {
        self.device = device;
        self.runtime()?;
        let catalogue = match &self.device {
            Device::Image(image) => &image.catalogue[..],
            _ => &[],
        };
        let is_opaque = matches!(&self.device, Device::Image(image) if image.is_opaque());
        for (ir, scan) in &mut self.units {
            if is_opaque {
                scan.refuse_unidentified(ir)?
            } else {
                scan.identify(ir, catalogue)?
            }
            scan.found.iter_mut().for_each(|found| exemptions.mark(&mut found.entry));
        }
        Ok(())
    }

    pub fn check(&self) -> Findings {
        let image = match &self.device {
            Device::None => return Findings::default(),
            Device::Linked(linked) => {
                return Findings { warnings: linked.warnings.clone(), ..Findings::default() };
            }
            Device::Image(image) => image,
        };
        if let Some(listing) = image.catalogue.first().filter(|_| image.is_opaque()) {
            let message = format!("{}: fatlink cannot read the symbols of this device code", listing.file);
            let error = Diagnostic::new(message).help("add a cubin or PTX, or pass --no-check");
            return Findings { errors: vec![error], ..Findings::default() };
        }
        let units = self.units.iter().map(|(ir, scan)| check::Unit {
            name: &ir.name,
            entries: scan.found.iter().map(|found| &found.entry).collect(),
            plain_declarations: &scan.plain_declarations,
        });
        check::check(&units.collect::<Vec<_>>(), &image.catalogue)
    }

    /// The kernels of which each unit must launch its own instance.
    fn stateful_kernels(&self, options: &Options) -> Result<HashSet<String>> {
        let Device::Image(image) = &self.device else { return Ok(HashSet::default()) };
        let found = || self.units.iter().flat_map(|(_, scan)| &scan.found);
        let shares_variables = options.rdc || self.units.iter().any(|(_, scan)| scan.is_relocatable);
        if shares_variables || !found().any(|found| found.key.is_weak()) {
            return Ok(HashSet::default());
        }
        if image.is_opaque() {
            return Ok(found().map(|found| found.entry.name.clone()).collect());
        }
        let sources = [image.sources.clone(), device::open(self.device_sources)?].concat();
        device::stateful_kernels(&image.catalogue, &sources)
    }

    /// Returns the units, their module, and its image or record. `number` is the group's position.
    pub fn rewrite(
        mut self,
        context: &'c Context,
        number: usize,
        options: &Options,
    ) -> Result<(Vec<Ir<'c>>, Module, Option<Pieces>)> {
        let (runtime, priority) =
            (self.runtime()?.unwrap_or(&CUDA), options.priority.unwrap_or(DEFAULT_PRIORITY));
        let stateful = self.stateful_kernels(options)?;
        let (home, contents, catalogue) = match self.device {
            Device::Linked(mut linked) => {
                let ir = load::empty_unit(context, "the device link", options)?;
                let mut module = Module::new(linked.runtime, Home::Own, linked.priority, number);
                rewrite::device_link::build(&ir, &mut module, &linked.expected)?;
                return Ok((vec![ir], module, linked.image.contents.pop()));
            }
            Device::Image(image) if options.rdc => {
                // A device link for another priority is out of date too.
                let id = record::id_of(image.contents.iter().flat_map(Pieces::blobs))? ^ u64::from(priority);
                (
                    Home::Shared(record::link_symbol(id)),
                    Some(record::write(runtime, priority, id, image.contents)),
                    image.catalogue,
                )
            }
            Device::Image(mut image) => (Home::Own, image.contents.pop(), image.catalogue),
            Device::None => (Home::Own, None, Vec::new()),
        };
        let mut module = Module::new(runtime, home, priority, number);
        for (ir, scan) in self.units {
            rewrite::unit(&ir, scan, &mut module, &catalogue, &stateful, options)?;
            self.finished.push(ir);
        }
        Ok((self.finished, module, contents))
    }
}
