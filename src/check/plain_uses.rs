//! Finds objects that take another's managed variable for a plain one, and would read its pointer.
//!
//! The unit that defines a managed `x` also defines `x.init` in CUDA, and `x.managed` in HIP. A unit
//! that knows `x` to be managed refers to that symbol too.

use super::plain_use;
use crate::abi::names::{COMPANION_SUFFIX, HIP_UNIT_ID_PREFIX, INIT_SUFFIX, INITIAL_SUFFIX};
use crate::rdc::Member;
use crate::support::error::Diagnostic;
use foldhash::HashSet;

pub fn find(members: &[Member]) -> Vec<Diagnostic> {
    let defined_with = |suffix| {
        let names =
            members.iter().flat_map(|member| &member.defined).filter_map(|name| name.strip_suffix(suffix));
        names.filter(|name| !name.ends_with(COMPANION_SUFFIX)).collect::<HashSet<_>>()
    };
    let in_cuda = defined_with(INIT_SUFFIX);
    // A CUDA unit may have the initial value too.
    let in_hip = &defined_with(INITIAL_SUFFIX) - &in_cuda;
    let mut found = Vec::new();
    for (suffix, managed) in [(INIT_SUFFIX, in_cuda), (INITIAL_SUFFIX, in_hip)] {
        for member in members.iter().filter(|member| suffix == INIT_SUFFIX || !may_hide_knowledge(member)) {
            let references = member.undefined.iter().chain(&member.weakly_undefined);
            let known: HashSet<_> = references.filter_map(|name| name.strip_suffix(suffix)).collect();
            let is_plain = |name: &&String| managed.contains(name.as_str()) && !known.contains(name.as_str());
            found.extend(member.undefined.iter().filter(is_plain).map(|name| plain_use(&member.name, name)));
        }
    }
    found
}

/// HIP units that clang or fatlink 0.1 has made refer to a managed variable as to any other.
fn may_hide_knowledge(member: &Member) -> bool {
    !member.marks_declarations && member.defined.iter().any(|name| name.starts_with(HIP_UNIT_ID_PREFIX))
}
