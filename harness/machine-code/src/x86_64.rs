//! All that depends on the instruction set: which bytes of an instruction are an address.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use object::elf;

pub(super) const ARCHITECTURE: object::Architecture = object::Architecture::X86_64;

/// The relocations whose addend is an address in the program itself.
pub(super) const RELATIVE: [elf::RelocationType; 2] =
    [elf::R_X86_64_RELATIVE, elf::R_X86_64_IRELATIVE];

/// `int3`.
pub const BREAKPOINT: u8 = 0xcc;

pub(super) struct Reference {
    /// The bytes that hold it, from the start of the code.
    pub field: Range<usize>,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// It calls or jumps there, or to what a pointer there names.
    Called(u64),
    /// It reads or writes there.
    Accessed(u64),
    /// It takes that address. `looks_back` says that it may then read below it.
    Taken { address: u64, looks_back: bool },
    /// A number that may be a thread-local's distance below the thread pointer.
    BelowThread(u64),
    /// It finds thread-locals from the start of their block, as after mold's link, so any
    /// number may mean one.
    ThreadBlock,
}

pub(super) fn references(code: &[u8], address: u64) -> Vec<Reference> {
    let mut decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
    let mut all = Vec::new();
    while decoder.can_decode() {
        let instruction = decoder.decode();
        all.push((instruction, decoder.get_constant_offsets(&instruction)));
    }
    let instructions = || all.iter().map(|(instruction, _)| instruction);
    let has_thread_locals = instructions().any(|one| one.segment_prefix() == Register::FS);
    let backward = backward_registers(instructions());
    let sets_frame = |one: &Instruction| {
        (one.op0_register(), one.op1_register()) == (Register::RBP, Register::RSP)
    };
    let frame = if instructions().any(sets_frame) {
        Register::RBP
    } else {
        Register::RSP
    };

    let mut references = Vec::new();
    for ((first, _), (next, _)) in all.iter().zip(all.iter().skip(1)) {
        let is_moved =
            next.mnemonic() == Mnemonic::Sub && next.op0_register() == first.op0_register();
        if first.segment_prefix() == Register::FS && first.memory_displacement64() == 0 && is_moved
        {
            references.push(Reference {
                field: 0..0,
                target: Target::ThreadBlock,
            });
        }
    }
    for (instruction, offsets) in &all {
        let start = (instruction.ip() - address) as usize;
        let field = |offset, size| start + offset..start + offset + size;
        let displacement = field(offsets.displacement_offset(), offsets.displacement_size());
        let immediate = field(offsets.immediate_offset(), offsets.immediate_size());
        let mut add = |field, target| references.push(Reference { field, target });
        if instruction.op0_kind() == OpKind::NearBranch64 {
            add(immediate, Target::Called(instruction.near_branch_target()));
        } else if instruction.is_ip_rel_memory_operand() {
            let address = instruction.ip_rel_memory_address();
            let target = match instruction.mnemonic() {
                Mnemonic::Call | Mnemonic::Jmp => Target::Called(address),
                Mnemonic::Lea => Target::Taken {
                    address,
                    looks_back: backward & bit(instruction.op0_register()) != 0,
                },
                _ => Target::Accessed(address),
            };
            add(displacement, target);
        } else if has_thread_locals {
            let is_on_stack = [frame, Register::RSP].contains(&instruction.memory_base());
            for field in [displacement, immediate]
                .into_iter()
                .skip(usize::from(is_on_stack))
            {
                let number = code[field.clone()].try_into().map(i32::from_le_bytes);
                if let Ok(number @ ..0) = number {
                    add(field, Target::BelowThread(number.unsigned_abs().into()));
                }
            }
        }
    }
    references
}

/// One bit for each 64-bit register but the stack pointer.
fn bit(register: Register) -> u16 {
    let number = (register as usize).wrapping_sub(Register::RAX as usize);
    if number < 16 && register != Register::RSP {
        1 << number
    } else {
        0
    }
}

/// The registers through which the code may reach a lower address than they were given.
/// A loop that runs backward over a table often holds only the table's end.
fn backward_registers<'a>(code: impl DoubleEndedIterator<Item = &'a Instruction> + Clone) -> u16 {
    let is_negative =
        |one: &Instruction| one.try_immediate(1).is_ok_and(|value| (value as i64) < 0);
    let lowers = |one: &&Instruction| match one.mnemonic() {
        Mnemonic::Sub | Mnemonic::Dec | Mnemonic::Neg | Mnemonic::Not => true,
        Mnemonic::Movsx | Mnemonic::Movsxd => true,
        Mnemonic::Add | Mnemonic::Mov => is_negative(one),
        _ => false,
    };
    let lowered = code.clone().filter(lowers);
    let mut backward = lowered.fold(0, |all, one| all | bit(one.op0_register()));
    // From the end, so that a copy's use reaches the register that it was copied from.
    for one in code.rev() {
        let address = bit(one.memory_base()) | bit(one.memory_index());
        let operands = bit(one.op0_register()) | bit(one.op1_register());
        if (one.memory_displacement64() as i64) < 0 || backward & address != 0 {
            backward |= address;
        }
        if [Mnemonic::Mov, Mnemonic::Add].contains(&one.mnemonic()) && backward & operands != 0 {
            backward |= operands;
        }
    }
    backward
}
