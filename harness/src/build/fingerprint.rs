//! A build's fingerprint: its loadable bytes, and all that it can read when it runs.

use anyhow::Result;
use blake3::Hasher;
use memchr::memmem;
use model::Fingerprint;
use object::{Object, ObjectSection, SectionFlags, elf};
use walkdir::WalkDir;

use super::compiling::is_linked_in;
use super::context::BuildContext;
use super::inputs::RunInputs;
use crate::project::cargo::Executable;
use crate::project::git::TrackedFile;

pub(super) fn of(
    target: &str,
    bytes: &[u8],
    executable: &Executable,
    variables: &[(String, String)],
    inputs: &RunInputs,
    context: &BuildContext,
) -> Result<Fingerprint> {
    let slot = context.slots.folder();
    let mut hash = Hash {
        hasher: Hasher::new(),
        slot: slot.as_os_str().as_encoded_bytes(),
    };
    hash.file(bytes);
    for companion in &executable.companions {
        for entry in WalkDir::new(companion).sort_by_file_name() {
            let entry = entry?;
            if entry.path().is_file() && !is_linked_in(entry.path()) {
                hash.part(
                    entry
                        .path()
                        .strip_prefix(companion)?
                        .as_os_str()
                        .as_encoded_bytes(),
                );
                hash.file(&fs_err::read(entry.path())?);
            }
        }
    }
    for (name, value) in variables {
        hash.part(name.as_bytes());
        hash.part(value.as_bytes());
    }
    let [certain, possible] = [&inputs.certain, &inputs.possible].map(|paths| {
        of_files(
            target,
            context
                .files
                .iter()
                .filter(|file| paths.contains(&file.path)),
        )
    });
    hash.part(certain.as_bytes());
    Ok(Fingerprint::new(
        &hash.hasher.finalize().to_hex(),
        &possible,
    ))
}

pub(super) fn of_files<'a>(target: &str, files: impl Iterator<Item = &'a TrackedFile>) -> String {
    let mut hasher = Hasher::new();
    hasher.update(target.as_bytes());
    for file in files {
        hasher
            .update(b"\0")
            .update(file.path.as_os_str().as_encoded_bytes())
            .update(file.content.as_bytes());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

struct Hash<'a> {
    hasher: Hasher,
    /// The slot's path, which `env!("CARGO_MANIFEST_DIR")` and the like put in a build.
    slot: &'a [u8],
}

impl Hash<'_> {
    fn part(&mut self, bytes: &[u8]) {
        self.hasher.update(&bytes.len().to_le_bytes());
        let mut done = 0;
        for at in memmem::find_iter(bytes, self.slot) {
            self.hasher.update(&bytes[done..at]).update(b"<slot>");
            done = at + self.slot.len();
        }
        self.hasher.update(&bytes[done..]);
    }

    /// Of a linked ELF file, what is loaded, less the build id: symbols and debug
    /// information change with every comment. Any other file counts whole.
    fn file(&mut self, bytes: &[u8]) {
        match loaded_sections(bytes) {
            Some(sections) if !sections.is_empty() => {
                for (address, size, bytes) in sections {
                    self.hasher
                        .update(&address.to_le_bytes())
                        .update(&size.to_le_bytes());
                    self.part(bytes);
                }
            }
            _ => self.part(bytes),
        }
    }
}

fn loaded_sections(bytes: &[u8]) -> Option<Vec<(u64, u64, &[u8])>> {
    let file = object::File::parse(bytes).ok()?;
    file.sections()
        .filter(|section| match section.flags() {
            SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_ALLOC),
            _ => false,
        })
        .filter(|section| section.name() != Ok(".note.gnu.build-id"))
        .map(|section| Some((section.address(), section.size(), section.data().ok()?)))
        .collect()
}
