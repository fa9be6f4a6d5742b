//! What a kernel takes of the GPU. docs/inspect.md says where each figure comes from.

use serde::{Deserialize, Serialize};

/// Declares the fields of `Resources`, and `Resource::ALL` with an entry for each.
macro_rules! resources {
    ($($field:ident: $title:literal,)*) => {
        /// A figure is `None` if the image does not state it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct Resources {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<u32>,)*
            /// Whether recursion, an indirect call or `alloca` makes the stack larger than is known.
            #[serde(default, skip_serializing_if = "std::ops::Not::not")]
            pub dynamic_stack: bool,
        }

        impl Resource {
            pub const ALL: &[Self] =
                &[$(Self { name: stringify!($field), title: $title, of: |resources| resources.$field },)*];
        }
    };
}

resources! {
    registers: "registers",
    scalar_registers: "sgprs",
    accumulation_registers: "agprs",
    spills: "spills",
    scalar_spills: "sgpr-spills",
    stack_size: "stack",
    shared_size: "shared",
    constant_size: "constant",
    max_threads: "threads",
    min_blocks: "blocks",
    max_registers: "register-limit",
}

/// One of the figures, as a column to show, sort, filter and compare by.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    /// In JSON.
    pub name: &'static str,
    /// Above a table.
    pub title: &'static str,
    pub of: fn(&Resources) -> Option<u32>,
}
