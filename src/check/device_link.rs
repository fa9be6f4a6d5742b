//! Checks the objects of a device link against each other, and against the linked image.

use super::{Findings, Unit, check, plain_uses};
use crate::rdc::DeviceLink;

pub fn findings(link: &DeviceLink) -> Findings {
    // fatlink's own units were compared with their device code when they were made.
    let units = link.members.iter().filter(|member| member.is_linked).map(|member| Unit {
        name: &member.name,
        entries: member.offload_entries.iter().map(|(entry, _)| entry).collect(),
        plain_declarations: &[],
    });
    let mut findings = check(&units.collect::<Vec<_>>(), &link.image.catalogue);
    findings.errors.extend(plain_uses::find(&link.members));
    findings
}
