//! The read phase: each group's device code as one image, and with its help all that the units register.

use super::scan::{Needed, Scanned};
use crate::abi::exemptions::Exemptions;
use crate::abi::runtime::{CUDA, Runtime};
use crate::check::{self, Findings};
use crate::device::{self, Prepared, Tools};
use crate::llvm::Ir;
use crate::options::Options;
use crate::rdc::{self, DeviceLink};
use crate::scan::{self, Identified, Scan};
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use foldhash::HashSet;

pub struct Read<'c> {
    pub runtime: &'static Runtime,
    pub units: Vec<Unit<'c>>,
    pub finished: Vec<Ir<'c>>,
    pub device: Device,
    /// The kernels of which each unit must launch its own instance.
    pub stateful: HashSet<String>,
}

pub struct Unit<'c> {
    pub ir: Ir<'c>,
    pub scan: Scan<'c>,
    pub identified: Identified<'c>,
}

pub enum Device {
    None,
    Image(Prepared),
    Link(DeviceLink),
}

pub fn all<'c>(
    groups: Vec<(Scanned<'c>, Needed<'_>)>,
    options: &Options,
    jobs: &Jobs,
) -> Result<Vec<Read<'c>>> {
    let (scanned, needed): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    let devices = jobs.map(needed.into_iter().enumerate().collect(), |(number, needed)| {
        read_device_code(needed, &Tools::new(options, number, jobs))
    })?;
    scanned.into_iter().zip(devices).map(|(scanned, device)| Read::of(scanned, device, options)).collect()
}

fn read_device_code(needed: Needed<'_>, tools: &Tools<'_>) -> Result<Device> {
    Ok(match needed {
        Needed::Nothing => Device::None,
        Needed::Image { inputs, sources, is_relocatable } => {
            let mut image = device::prepare(&inputs, is_relocatable, tools)?;
            image.add_sources(device::open(sources)?)?;
            Device::Image(image)
        }
        Needed::DeviceLink { objects, extra } => Device::Link(rdc::device_link(&objects, extra, tools)?),
    })
}

impl<'c> Read<'c> {
    fn of(scanned: Scanned<'c>, device: Device, options: &Options) -> Result<Self> {
        let image = if let Device::Image(image) = &device { Some(image) } else { None };
        let vendor = image.and_then(|image| Some((image.catalogue.first()?.file.as_str(), image.vendor?)));
        let runtime = scanned.runtime(vendor)?.unwrap_or(&CUDA);
        let shares_variables = options.rdc || scanned.is_relocatable();

        let exemptions = Exemptions::new(&options.allow_missing);
        let mut units = Vec::new();
        for (ir, scan) in scanned.units {
            let mut identified = match image {
                Some(image) if image.is_opaque() => scan::identify_without_image(&ir, &scan)?,
                _ => scan::identify(&ir, &scan, image.map_or(&[], |image| &image.catalogue))?,
            };
            identified.rows.iter_mut().for_each(|row| exemptions.mark(&mut row.entry));
            units.push(Unit { ir, scan, identified });
        }
        let stateful = match image {
            Some(image) if !shares_variables => stateful_kernels(&units, image)?,
            _ => HashSet::default(),
        };
        Ok(Self { runtime, units, finished: scanned.finished, device, stateful })
    }

    pub fn check(&self) -> Findings {
        let image = match &self.device {
            Device::None => return Findings::default(),
            Device::Link(link) => return check::device_link::findings(link),
            Device::Image(image) => image,
        };
        if let Some(listing) = image.catalogue.first().filter(|_| image.is_opaque()) {
            let message = format!("{}: fatlink cannot read the symbols of this device code", listing.file);
            let error = Diagnostic::new(message).help("add a cubin or PTX, or pass --no-check");
            return Findings { errors: vec![error], ..Findings::default() };
        }
        let units = self.units.iter().map(|unit| check::Unit {
            name: &unit.ir.name,
            entries: unit.identified.rows.iter().map(|row| &row.entry).collect(),
            plain_declarations: &unit.scan.managed.plain_declarations,
        });
        check::check(&units.collect::<Vec<_>>(), &image.catalogue)
    }
}

/// It matters only for templates, and finding out may take another parse of the device code.
fn stateful_kernels(units: &[Unit<'_>], image: &Prepared) -> Result<HashSet<String>> {
    let mut templates =
        units.iter().flat_map(|unit| &unit.identified.rows).filter(|row| row.key.is_weak()).peekable();
    if templates.peek().is_none() || image.is_opaque() {
        return Ok(templates.map(|row| row.entry.name.clone()).collect());
    }
    device::stateful_kernels(&image.catalogue, &image.sources)
}
