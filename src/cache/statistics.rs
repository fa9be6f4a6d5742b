//! What the cache has done, for `fatlink cache`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

/// Why work could not be reused.
pub type Reason = &'static str;

#[derive(Clone, Copy)]
pub enum Kind {
    Headers,
    DeviceCode,
    HostCode,
    /// ptxas, or lld on one unit.
    DeviceAssembly,
    DeviceLink,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Headers => "precompiled headers",
            Self::DeviceCode => "device code",
            Self::HostCode => "host code",
            Self::DeviceAssembly => "device assembly",
            Self::DeviceLink => "device link",
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Statistics {
    /// The size of the entries.
    pub bytes: u64,
    pub kinds: BTreeMap<String, Counts>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    pub hits: u64,
    /// By reason.
    pub misses: BTreeMap<String, u64>,
    pub seconds_saved: f64,
}

impl Statistics {
    fn of(&mut self, kind: Kind) -> &mut Counts {
        self.kinds.entry(kind.name().to_owned()).or_default()
    }

    pub(super) fn count_hit(&mut self, kind: Kind, saved: Duration) {
        self.of(kind).hits += 1;
        self.of(kind).seconds_saved += saved.as_secs_f64();
    }

    pub(super) fn count_miss(&mut self, kind: Kind, reason: &str) {
        *self.of(kind).misses.entry(reason.to_owned()).or_default() += 1;
    }

    pub(super) fn count_cost(&mut self, kind: Kind, cost: Duration) {
        self.of(kind).seconds_saved -= cost.as_secs_f64();
    }
}
