//! Puts the output in place whole or not at all.
//!
//! The bytes go into a file that has no name yet (`O_TMPFILE`), so not even SIGKILL leaves a part
//! of it behind. Pipes and devices cannot be replaced, and are written directly.

use crate::support::blob::{Blob, Pieces};
use crate::support::cleanup::Guard;
use crate::support::error::{Diagnostic, Error, Result};
use rustix::fs::{AtFlags, CWD, FallocateFlags, Mode, OFlags, Stat, XattrFlags};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// The umask narrows this.
const MODE: u32 = 0o666;
const OPEN_FILES: &str = "/proc/self/fd";
/// Linux allows no more for one extended attribute, or for a file's list of them.
const ATTRIBUTE_BYTES: usize = 64 << 10;
/// The attributes that vouch for a file's contents.
const SIGNATURES: [&[u8]; 2] = [b"security.ima", b"security.evm"];

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether this is `-`, or another name for where standard output goes.
pub fn leads_to_standard_output(path: &Path) -> bool {
    let identity = |stat: Stat| (stat.st_dev, stat.st_ino);
    let stream = rustix::fs::fstat(io::stdout()).map(identity);
    is_standard_stream(path) || stream.is_ok() && rustix::fs::stat(path).map(identity) == stream
}

/// Writes to a file, through any symbolic links, or to standard output for `-`.
pub fn write(path: &Path, contents: &Pieces) -> Result<()> {
    if is_standard_stream(path) {
        let name = "standard output";
        let stream = io::stdout().as_fd().try_clone_to_owned().map_err(Error::io("write", name))?;
        return contents.copy_to(&mut stream.into(), name);
    }
    let name = path.display().to_string();
    let failed = || Error::io("write", &name);
    let Some(target) = replaceable_file(path).map_err(failed())? else {
        return contents.copy_to(&mut File::create(path).map_err(failed())?, &name);
    };
    Draft::holding(contents, &target, &name)?.publish(&target).map_err(failed())
}

/// Like `write`, once `check` has accepted the bytes as they read back. The file gets the permissions of
/// `model`, and if it replaces that very file, its owner and extended attributes too.
pub fn write_checked(
    path: &Path,
    contents: &Pieces,
    model: Option<&Metadata>,
    check: impl FnOnce(&Blob) -> Result<()>,
) -> Result<()> {
    let name = path.display().to_string();
    let failed = || Error::io("write", &name);
    let target = if is_standard_stream(path) { None } else { replaceable_file(path).map_err(failed())? };
    let Some(target) = target else {
        let copy = Blob::in_temporary_file(&name, contents)?;
        check(&copy)?;
        return write(path, &copy.into());
    };
    let draft = Draft::holding(contents, &target, &name)?;
    check(&Blob::from_file(&name, draft.file.try_clone().map_err(failed())?)?)?;
    if let Some(model) = model {
        draft.take_after(model, &target).map_err(failed())?;
    }
    draft.publish(&target).map_err(failed())
}

/// Refuses an output that would destroy one of the inputs, under whatever name.
pub fn refuse_if_input<'a>(path: &Path, mut inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let identity = |path: &Path| {
        let metadata = fs::metadata(path).ok().filter(|metadata| metadata.is_file())?;
        Some((metadata.dev(), metadata.ino()))
    };
    let Some(output) = identity(path).filter(|_| !is_standard_stream(path)) else { return Ok(()) };
    let Some(input) = inputs.find(|input| identity(input) == Some(output)) else { return Ok(()) };
    let message = format!("the output {} would overwrite the input {}", path.display(), input.display());
    Err(Diagnostic::new(message).help("choose another name for the output").into())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where `path` leads, if a regular file or nothing is there.
fn replaceable_file(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => return Ok(None),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        _ => {}
    }
    let Ok(destination) = fs::read_link(path) else { return Ok(Some(path.to_owned())) };
    // /dev/stdout leads to a link that stands for a file that someone holds open.
    if rustix::fs::statfs(folder_of(path))?.f_type == rustix::fs::PROC_SUPER_MAGIC {
        return Ok(None);
    }
    replaceable_file(&folder_of(path).join(destination))
}

/// A file in the output's folder that disappears unless it is published.
struct Draft {
    file: File,
    name: Option<(PathBuf, Guard)>,
}

impl Draft {
    fn new(folder: &Path) -> io::Result<Self> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        match rustix::fs::open(folder, flags, Mode::from_raw_mode(MODE)) {
            Ok(file) if Path::new(OPEN_FILES).exists() => Ok(Self { file: file.into(), name: None }),
            // NFS, for one, has no unnamed files.
            _ => Self::named(folder),
        }
    }

    fn holding(contents: &Pieces, target: &Path, name: &str) -> Result<Self> {
        let mut draft = Self::new(folder_of(target)).map_err(Error::io("write", name))?;
        // Without reserved blocks, ext4 starts writing the whole file to disk when it replaces another.
        // A failure here is either harmless or met again by the copy.
        let _ = rustix::fs::fallocate(&draft.file, FallocateFlags::KEEP_SIZE, 0, contents.len());
        contents.copy_to(&mut draft.file, name)?;
        Ok(draft)
    }

    fn take_after(&self, model: &Metadata, target: &Path) -> io::Result<()> {
        let is_model = |old: Metadata| (old.dev(), old.ino()) == (model.dev(), model.ino());
        let replaces_model = fs::metadata(target).is_ok_and(is_model);
        let has_owner = replaces_model && fchown(&self.file, Some(model.uid()), Some(model.gid())).is_ok();
        // Set-user-ID must not pass to another owner.
        self.file
            .set_permissions(Permissions::from_mode(model.mode() & if has_owner { 0o7777 } else { 0o777 }))?;
        if !replaces_model {
            return Ok(());
        }
        self.copy_attributes(target);
        // There is no other copy to go back to after a power cut.
        self.file.sync_all()
    }

    /// Such as an ACL, capabilities and a security label, as far as the user may set them.
    fn copy_attributes(&self, old: &Path) {
        let (mut names, mut value) = (vec![0; ATTRIBUTE_BYTES], vec![0; ATTRIBUTE_BYTES]);
        let len = rustix::fs::listxattr(old, &mut names[..]).unwrap_or(0);
        for name in names[..len].split(|&byte| byte == 0).filter(|name| !SIGNATURES.contains(name)) {
            if let Ok(len) = rustix::fs::getxattr(old, name, &mut value[..]) {
                let _ = rustix::fs::fsetxattr(&self.file, name, &value[..len], XattrFlags::empty());
            }
        }
    }

    fn named(folder: &Path) -> io::Result<Self> {
        let create = |path: &Path| File::create_new(path);
        let (file, name) = with_temporary_name(folder, create)?;
        Ok(Self { file, name: Some(name) })
    }

    fn publish(self, target: &Path) -> io::Result<()> {
        let unnamed = format!("{OPEN_FILES}/{}", self.file.as_raw_fd());
        let link = |path: &Path| Ok(rustix::fs::linkat(CWD, &unnamed, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
        let (name, _guard) = match self.name {
            // Network file systems report a full disk no sooner than this.
            Some(name) => self.file.sync_data().map(|()| name)?,
            None if link(target).is_ok() => return Ok(()),
            // Only a rename can replace a file.
            None => with_temporary_name(folder_of(target), link)?.1,
        };
        fs::rename(name, target)
    }
}

fn with_temporary_name<T>(
    folder: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, (PathBuf, Guard))> {
    let ((created, path), guard) = Guard::new(|| {
        let (created, path) =
            tempfile::Builder::new().prefix(".fatlink-").make_in(folder, create)?.into_parts();
        Ok(((created, path.to_path_buf()), path))
    })?;
    Ok((created, (path, guard)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::cleanup::Scratch;
    use std::io::Write;
    use std::os::unix::fs::symlink;

    fn text(text: &str) -> Pieces {
        Blob::new("text", text.into()).into()
    }

    fn entries(folder: &Scratch) -> usize {
        fs::read_dir(folder.path()).unwrap().count()
    }

    #[test]
    fn creates_and_replaces_through_a_dangling_link() {
        let folder = Scratch::new().unwrap();
        let link = folder.path().join("link");
        symlink("file", &link).unwrap();
        for contents in ["the first", "second"] {
            write(&link, &text(contents)).unwrap();
            assert_eq!(fs::read_to_string(folder.path().join("file")).unwrap(), contents);
        }
        assert!(link.is_symlink());
        assert_eq!(entries(&folder), 2);
    }

    #[test]
    fn refuses_a_loop_of_links() {
        let folder = Scratch::new().unwrap();
        let link = folder.path().join("link");
        symlink("link", &link).unwrap();
        assert!(write(&link, &text("x")).unwrap_err().to_string().contains("levels of symbolic links"));
    }

    #[test]
    fn a_named_draft_is_published_or_removed() {
        let folder = Scratch::new().unwrap();
        drop(Draft::named(folder.path()).unwrap());
        assert_eq!(entries(&folder), 0);

        let target = folder.path().join("file");
        let mut draft = Draft::named(folder.path()).unwrap();
        draft.file.write_all(b"whole").unwrap();
        draft.publish(&target).unwrap();
        assert_eq!(fs::read_to_string(target).unwrap(), "whole");
        assert_eq!(entries(&folder), 1);
    }

    #[test]
    fn knows_an_input_by_another_name() {
        let folder = Scratch::new().unwrap();
        let [input, link, other] = ["input", "link", "other"].map(|name| folder.path().join(name));
        fs::write(&input, "").unwrap();
        fs::write(&other, "").unwrap();
        fs::hard_link(&input, &link).unwrap();
        assert!(refuse_if_input(&link, [input.as_path()].into_iter()).is_err());
        assert!(refuse_if_input(&other, [input.as_path()].into_iter()).is_ok());
    }
}
