//! Keeps the launcher's work between builds. docs/cache.md says what a user can rely on.
//!
//! Nothing here can fail a build: whatever cannot be read is a miss, and whatever cannot be written is
//! not kept. `store` holds the entries, `key` names them, `product` is what a tool has made, and `tool`
//! runs one through the cache.

mod key;
mod product;
mod statistics;
mod store;
mod tool;

pub use key::{Digest, Key};
pub use product::{Product, Task};
pub use statistics::{Kind, Reason, Statistics};
pub use store::{Cache, StoredFile};
pub use tool::Tool;
