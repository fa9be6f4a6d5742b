//! Reading and lowering that host IR and device IR share.

pub mod addresses;
pub mod globals;
pub mod managed;
pub mod marks;
pub mod redirect;
