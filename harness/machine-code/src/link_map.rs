//! Reads where a linker put each section of its input files. rustc gives each function
//! and each item of data a section of its own.

use std::collections::HashMap;

pub(super) struct Input<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
    pub file: &'a str,
}

/// By the name of the executable's section that holds them.
pub(super) type Inputs<'a> = HashMap<&'a str, Vec<Input<'a>>>;

pub(super) fn read(text: &str) -> Inputs<'_> {
    let heading = text.lines().next().unwrap_or_default();
    match heading.split_whitespace().collect::<Vec<_>>()[..] {
        ["VMA", "LMA", "Size", "Align", ..] => table(text, 4, 16),
        ["VMA", "Size", "Align", ..] => table(text, 3, 10),
        _ => script(text),
    }
}

fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()
}

/// lld's and mold's. A row starts with so many numbers: the address first, and the size
/// last but one. The indent of its name tells an output from an input and a symbol.
fn table(text: &str, numbers: usize, size_radix: u32) -> Inputs<'_> {
    let (mut all, mut output) = (Inputs::new(), "");
    for line in text.lines().skip(1) {
        let (mut rest, mut cells) = (line, [""; 4]);
        for cell in &mut cells[..numbers] {
            (*cell, rest) = rest.trim_ascii_start().split_once(' ').unwrap_or_default();
        }
        let size = u64::from_str_radix(cells[numbers - 2], size_radix).ok();
        match rest.len() - rest.trim_ascii_start().len() {
            0 => output = rest,
            8 => {
                let name = rest
                    .strip_suffix(')')
                    .and_then(|rest| rest.rsplit_once(":("));
                let input = || Input::new(name?.1, hex(cells[0])?, size?, name?.0);
                all.entry(output).or_default().extend(input());
            }
            _ => {}
        }
    }
    all
}

/// GNU ld's and gold's. An input's name has an indent of one, and its numbers go on the
/// next line if it is long.
fn script(text: &str) -> Inputs<'_> {
    let (mut all, mut output) = (Inputs::new(), "");
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let mut words = line.split_ascii_whitespace();
        let Some(name) = words.next() else { continue };
        if !line.starts_with(' ') {
            output = name;
        } else if line.starts_with(" .") {
            let next = lines.peek().copied().unwrap_or_default();
            let mut numbers = words.chain(next.split_ascii_whitespace());
            let mut number = || hex(numbers.next().filter(|word| word.starts_with("0x"))?);
            let has_numbers = line.trim_ascii().len() > name.len();
            let file = if has_numbers { line } else { next };
            let mut input = || Input::new(name, number()?, number()?, file);
            all.entry(output).or_default().extend(input());
        }
    }
    all
}

impl<'a> Input<'a> {
    /// Whether it is from the C compiler's own start-up file.
    pub(super) fn is_runtime(&self) -> bool {
        self.file.ends_with("/crtbeginS.o")
    }

    /// The file name of the Rust library that it is from, if it is from one.
    pub(super) fn library(&self) -> Option<&'a str> {
        self.file.rsplit_once(".rlib(")?.0.rsplit(['/', ' ']).next()
    }

    fn new(name: &'a str, address: u64, size: u64, file: &'a str) -> Option<Self> {
        (size > 0).then_some(Self {
            name,
            address,
            size,
            file,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_linkers_maps_say_the_same() {
        let lld = "   VMA    LMA  Size Align Out     In      Symbol\n\
            \x20 1000   1000    30    16 .text\n\
            \x20 1000   1000    1a    16         /with space/a.rlib(b.o):(.text.f)\n\
            \x20 1000   1000    1a     1                 g:(h)\n\
            \x20 1020   1020    10    16         c.o:(.text)\n";
        let mold = "   VMA  Size Align Out     In      Symbol\n\
            0x1000    48    16 .text\n\
            0x1000    26    16         /with space/a.rlib(b.o):(.text.f)\n\
            0x1000     0     0                 f\n\
            0x1020    16    16         c.o:(.text)\n";
        let gnu = "Discarded input sections\n\n .text.gone 0x0 0x9 c.o\n\n\
            .text 0x1000 0x30\n *(.text .text.*)\n .text.f\n     0x1000 0x1a a.rlib(b.o)\n\
            \x20    0x1000 f\n *fill* 0x101a 0x6\n .text 0x1020 0x0 d.o\n .text 0x1020 0x10 c.o\n";
        for map in [lld, mold, gnu] {
            let inputs = read(map).remove(".text").unwrap();
            let found = inputs
                .iter()
                .map(|one| (one.name, one.address, one.size, one.library()));
            let expected = [
                (".text.f", 0x1000, 26, Some("a")),
                (".text", 0x1020, 16, None),
            ];
            assert_eq!(Vec::from_iter(found), expected, "{map}");
        }
    }
}
