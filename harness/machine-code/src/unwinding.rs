//! Walks another process's stack by the unwinding tables of its ELF files, which even a
//! stripped one has.

use std::ops::Range;
use std::path::Path;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, Module, Unwinder as _};
use object::{Object, ObjectSection, ObjectSegment, ReadCache};

/// A deeper stack loses its outer end.
const DEEPEST: usize = 2000;

#[derive(Default)]
pub struct Unwinder {
    tables: UnwinderX86_64<Vec<u8>>,
    cache: CacheX86_64,
}

impl Unwinder {
    /// The file's code is mapped at these addresses, from this offset on. It returns what
    /// that adds to the file's own addresses.
    pub fn add(&mut self, path: &Path, mapped: Range<u64>, offset: u64) -> Option<u64> {
        let data = ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&data).ok()?;
        let section = |name| {
            let section = file.section_by_name(name)?;
            Some((
                section.address()..section.address() + section.size(),
                section,
            ))
        };
        let (code, _) = section(".text")?;
        let holds_code = |one: &object::Segment<_>| {
            (one.address()..one.address() + one.size()).contains(&code.start)
        };
        let segment = file.segments().find(holds_code)?;
        let shift =
            (mapped.start - offset + segment.file_range().0).wrapping_sub(segment.address());
        let [(eh_frame_svma, eh_frame), (eh_frame_hdr_svma, eh_frame_hdr)] =
            [".eh_frame", ".eh_frame_hdr"].map(|name| {
                let read =
                    section(name).and_then(|(all, one)| Some((all, one.data().ok()?.to_vec())));
                read.unzip()
            });
        let sections = ExplicitModuleSectionInfo {
            text_svma: Some(code),
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            ..Default::default()
        };
        // It takes addresses from the start of the mapping, in 32 bits.
        let (start, base_svma) = (mapped.start, mapped.start.wrapping_sub(shift));
        let sections = ExplicitModuleSectionInfo {
            base_svma,
            ..sections
        };
        self.tables
            .add_module(Module::new(String::new(), mapped, start, sections));
        Some(shift)
    }

    /// The innermost first. A caller's address lies inside its call.
    pub fn stack(
        &mut self,
        [counter, stack, frame]: [u64; 3],
        mut read: impl FnMut(u64) -> Option<u64>,
    ) -> Vec<u64> {
        let mut read = |address| read(address).ok_or(());
        let registers = UnwindRegsX86_64::new(counter, stack, frame);
        let mut frames = self
            .tables
            .iter_frames(counter, registers, &mut self.cache, &mut read);
        let next = || Some(frames.next().ok()??.address_for_lookup());
        std::iter::from_fn(next).take(DEEPEST).collect()
    }
}
