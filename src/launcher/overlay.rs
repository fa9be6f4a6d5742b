//! Shows cc1 files under names of fatlink's choice, through `-ivfsoverlay`.

use crate::support::error::{Error, Result};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Which counts if a name belongs to a real file too.
#[derive(Clone, Copy, PartialEq)]
pub enum First {
    Overlay,
    /// Leaves the identity of real folders alone, by which clang finds repeats on the search path.
    Disk,
}

/// `files` holds each name with the file that it stands for.
pub fn write(overlay: &Path, first: First, files: &[(&Path, &Path)]) -> Result<()> {
    // clang would complete a relative name itself, but then never match one that begins with `..`.
    let folder = working_folder().map_err(Error::io("find", "the working folder"))?;
    let order = if first == First::Overlay { "fallthrough" } else { "fallback" };
    let mut text =
        format!(r#"{{"version": 0, "use-external-names": false, "redirecting-with": "{order}", "roots": ["#)
            .into_bytes();
    for (name, file) in files {
        let entry = [
            br#"{"type": "file", "name": "#,
            &quoted(&folder.join(name))[..],
            br#", "external-contents": "#,
            &quoted(file),
            b"},",
        ];
        text.extend(entry.concat());
    }
    text.extend(b"]}");
    std::fs::write(overlay, text).map_err(Error::io("write", overlay.display()))
}

/// As clang names it: by `PWD` if that leads there, if only through a symbolic link.
fn working_folder() -> std::io::Result<PathBuf> {
    let identity = |folder: &Path| folder.metadata().ok().map(|it| (it.dev(), it.ino()));
    let named = std::env::var_os("PWD").map(PathBuf::from);
    let named = named.filter(|named| named.is_absolute() && identity(named) == identity(".".as_ref()));
    named.map_or_else(std::env::current_dir, Ok)
}

/// A YAML string. Bytes outside ASCII stay as they are, since a path need not be UTF-8.
fn quoted(path: &Path) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | ..0x20 | 0x7f => format!("\\x{byte:02x}").into_bytes(),
        _ => vec![byte],
    };
    [vec![b'"'], path.as_os_str().as_encoded_bytes().iter().flat_map(escape).collect(), vec![b'"']].concat()
}
