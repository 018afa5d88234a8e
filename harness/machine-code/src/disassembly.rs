//! A function's instructions as text, with names in place of addresses.

use std::path::Path;

use iced_x86::{Decoder, DecoderOptions, FastFormatter, Instruction};

use super::Symbols;
use super::elf::{Image, Pointer};

pub struct Disassembled {
    pub function: String,
    /// Each instruction, with the offset in the function that it jumps to, if it does.
    pub instructions: Vec<(String, Option<u64>)>,
    pub offsets: Vec<u64>,
    pub start: u64,
}

/// For one file.
pub struct Disassembler {
    symbols: Symbols,
    image: Image,
}

impl Disassembler {
    /// `None` where it holds no x86-64 code.
    pub fn open(path: &Path) -> Option<Self> {
        Some(Self {
            symbols: Symbols::read(path)?,
            image: Image::read(&std::fs::read(path).ok()?).ok()?,
        })
    }

    /// Of the function that holds this address.
    pub fn start_of(&self, address: u64) -> Option<u64> {
        Some(self.symbols.function_at(address)?.0.start)
    }

    /// Whether the instruction there comes from a function whose name starts so.
    pub fn is_from(&self, address: u64, function: &str) -> bool {
        let frames = self.symbols.frames(address);
        frames
            .iter()
            .any(|frame| frame.function.starts_with(function))
    }

    pub fn function_at(&self, address: u64) -> Option<Disassembled> {
        let Self { symbols, image } = self;
        let (all, function) = symbols.function_at(address)?;
        let section = image
            .sections
            .iter()
            .find(|one| one.addresses().contains(&address))?;
        let [from, to] = [all.start, all.end].map(|at| (at - section.address) as usize);
        let decoder = Decoder::with_ip(
            64,
            section.bytes.get(from..to)?,
            all.start,
            DecoderOptions::NONE,
        );

        let mut formatter = FastFormatter::new();
        formatter
            .options_mut()
            .set_space_after_operand_separator(true);
        formatter.options_mut().set_use_hex_prefix(true);
        let name = |address| symbols.function_at(address).map(|(_, name)| name);
        let mut describe = |instruction: &Instruction| {
            let mut text = String::new();
            formatter.format(instruction, &mut text);
            let mnemonic = text.split(' ').next().unwrap_or_default().to_owned();
            let (target, data) = (
                instruction.near_branch_target(),
                instruction.ip_rel_memory_address(),
            );
            if all.contains(&target) {
                return (mnemonic, Some(target - all.start));
            } else if target != 0 {
                text = format!("{mnemonic} {}", name(target).unwrap_or_default());
            } else if instruction.is_ip_rel_memory_operand() {
                let named = match image.pointers.get(&data) {
                    Some(Pointer::Import(import)) => import.split('+').next().map(String::from),
                    Some(Pointer::Address(address)) => name(*address),
                    None => name(data),
                };
                text = text.replace(&format!("{data:#X}"), named.as_deref().unwrap_or("data"));
            }
            (text, None)
        };
        let described = decoder
            .into_iter()
            .map(|one| (one.ip() - all.start, describe(&one)));
        let (offsets, instructions) = described.unzip();
        Some(Disassembled {
            function,
            instructions,
            offsets,
            start: all.start,
        })
    }
}
