//! Shows cc1 files under names of fatlink's choice, through `-ivfsoverlay`.

use crate::support::error::{Error, Result};
use std::path::Path;

/// Which counts if a name belongs to a real file too.
#[derive(Clone, Copy, PartialEq)]
pub enum First {
    Overlay,
    /// Leaves the identity of real folders alone, by which clang finds repeats on the search path.
    Disk,
}

/// `files` holds each name with the file that it stands for. clang completes a relative name itself, from
/// `PWD`, which may lead through a symbolic link.
pub fn write(overlay: &Path, first: First, files: &[(&Path, &Path)]) -> Result<()> {
    let order = if first == First::Overlay { "fallthrough" } else { "fallback" };
    let mut text =
        format!(r#"{{"version": 0, "use-external-names": false, "redirecting-with": "{order}", "roots": ["#)
            .into_bytes();
    for (name, file) in files {
        let entry = [
            br#"{"type": "file", "name": "#,
            &quoted(name)[..],
            br#", "external-contents": "#,
            &quoted(file),
            b"},",
        ];
        text.extend(entry.concat());
    }
    text.extend(b"]}");
    std::fs::write(overlay, text).map_err(Error::io("write", overlay.display()))
}

/// A YAML string. Bytes outside ASCII stay as they are, since a path need not be UTF-8.
fn quoted(path: &Path) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | ..0x20 | 0x7f => format!("\\x{byte:02x}").into_bytes(),
        _ => vec![byte],
    };
    [vec![b'"'], path.as_os_str().as_encoded_bytes().iter().flat_map(escape).collect(), vec![b'"']].concat()
}
