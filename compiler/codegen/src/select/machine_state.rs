//! The intrinsics that read or change the machine's state: frames, registers, traps and hints.

use super::Selector;
use super::addresses::Address;
use super::intrinsics::named;
use crate::machine::{Class, Implicit, SlotKind};
use litkit_aarch64::{Inst, Marks, Op, Operand, Reg, RegSet, Size, system_register};
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::Value;

const X: Size = Size::X;
/// Where the rounding mode is in `FPCR`.
const ROUNDING: u32 = 22;

impl Selector<'_> {
    /// Reads a machine register that the allocator does not manage.
    fn fixed(&mut self, reg: Reg) -> Reg {
        self.out.frame.needs_record |= reg == Reg::FP;
        let copy = self.make(Op::AddImm, X, (reg, 0));
        self.mark_last(Marks::VOLATILE);
        copy
    }

    fn frame_record(&mut self, depth: Option<&Value>) -> Reg {
        let own = self.fixed(Reg::FP);
        let depth = depth.and_then(|&depth| self.cx.as_u64(depth)).unwrap_or(0);
        if depth > 1 << 16 {
            self.refuse("a frame more than 65536 calls away");
            return own;
        }
        (0..depth).fold(own, |record, _| self.make(Op::Ldr, X, (record, 0)))
    }

    /// A general register that may be named, or a system register.
    fn named_register(&mut self, name: Value) -> Result<Reg, u32> {
        let text = name
            .as_node()
            .and_then(|node| self.cx.as_text(self.cx.node(node).operands().next()?))
            .unwrap_or_default();
        let text = String::from_utf8_lossy(text).replace('\0', "");
        let is_fixed =
            |reg: &Reg| [Reg::SP, Reg::FP].contains(reg) || self.out.traits.reserved.has(*reg);
        if let Some(reg) = Reg::from_name(&text).map(|(reg, _)| reg).filter(is_fixed) {
            return Ok(reg);
        }
        Err(system_register(&text)
            .or_else(|| system_register(&format!("S{}", text.replace(':', "_"))))
            .unwrap_or_else(|| {
                self.refuse(format!("naming the register '{text}'"));
                0
            }))
    }

    pub(super) fn machine_state(&mut self, id: Intrinsic, args: &[Value]) -> Reg {
        match id {
            Stacksave => self.fixed(Reg::SP),
            Frameaddress => self.frame_record(args.first()),
            Addressofreturnaddress => {
                let record = self.frame_record(None);
                self.add_number(record, 8, X)
            }
            Returnaddress => {
                let record = self.frame_record(args.first());
                let signed = self.make(Op::Ldr, X, (record, 8));
                self.copy_to(Reg::LR, signed);
                let strip = if self.out.traits.has_pointer_authentication {
                    Inst::plain(Op::Xpaclri, ())
                } else {
                    Inst::plain(Op::Hint, (7,))
                };
                self.bundle(
                    vec![strip],
                    Implicit {
                        reads: RegSet::of(Reg::LR),
                        results: RegSet::of(Reg::LR),
                        ..Implicit::default()
                    },
                );
                self.copy_of(Reg::LR, Class::General)
            }
            Sponentry | EhDwarfCfa => {
                let address = Address::Offset(
                    self.incoming_slot(),
                    args.first().and_then(|&offset| self.number(offset)).unwrap_or(0) % (1 << 20),
                );
                self.address_in_reg(address)
            }
            ThreadPointer => self.make(Op::ThreadPointer, X, ()),
            Readcyclecounter | Readsteadycounter => self.make(Op::Mrs, X, (named("CNTVCT_EL0"),)),
            GetRounding => {
                // C numbers the modes one higher than the machine, modulo 4.
                let control = self.make(Op::Mrs, X, (named("FPCR"),));
                let raised = self.add_number(control, 1 << ROUNDING, Size::W);
                self.make(Op::Ubfm, Size::W, (raised, ROUNDING, ROUNDING + 1))
            }
            _ => match self.named_register(args[0]) {
                Ok(reg) => self.fixed(reg),
                Err(system) => self.make(Op::Mrs, X, (system,)),
            },
        }
    }

    /// One without a result.
    pub(super) fn statement(&mut self, id: Intrinsic, args: &[Value]) {
        let number = |at: usize| self.cx.as_u64(args[at]).unwrap_or(0);
        match id {
            Trap => self.put(Op::Brk, X, (1,)),
            Debugtrap => self.put(Op::Brk, X, (0xf000,)),
            Ubsantrap => self.put(Op::Brk, X, (0x5500 | number(0),)),
            Prefetch => {
                let (kind, level) = (
                    if number(3) == 0 { 1 } else { 2 * number(1) },
                    if number(2) == 0 { 1 } else { 2 * (3 - number(2)) },
                );
                let (base, offset) = match self.address(args[0], None) {
                    Address::Offset(base, offset)
                        if base.as_reg().is_some() && Op::Prfm.takes(X, 2, offset) =>
                    {
                        (base, offset)
                    }
                    address => (self.address_in_reg(address).into(), 0),
                };
                self.put(Op::Prfm, X, (kind << 3 | level, base, offset));
            }
            VaStart => self.start_unnamed_arguments(args[0]),
            VaCopy => {
                let (to, from) = (self.address(args[0], None), self.address(args[1], None));
                self.copy_memory(to, from, if self.target.is_apple { 8 } else { 32 }, false, false);
            }
            Stackprotector => {
                let (guard, address) = (self.reg(args[0]), self.address(args[1], None));
                self.slot(args[1])
                    .and_then(Operand::as_slot)
                    .inspect(|&slot| self.out.frame.slots[slot as usize].kind = SlotKind::Guard);
                self.access(Op::Str, X, guard, address, 0, Marks::VOLATILE);
            }
            SetRounding => {
                let (mode, control) = (self.reg(args[0]), self.make(Op::Mrs, X, (named("FPCR"),)));
                let lowered = self.add_number(mode, -1, Size::W);
                let changed =
                    self.update(Class::General, control, Op::Bfm, X, (lowered, 64 - ROUNDING, 1));
                self.put(Op::Msr, X, (named("FPCR"), changed));
            }
            _ => {
                let value = self.reg(args[args.len() - 1]);
                match if id == Stackrestore { Ok(Reg::SP) } else { self.named_register(args[0]) } {
                    Ok(reg) => {
                        self.out.frame.is_dynamic |= reg == Reg::SP;
                        self.push(Inst::plain(Op::AddImm, (reg, value, 0)).marked(Marks::VOLATILE));
                    }
                    Err(system) => self.put(Op::Msr, X, (system, value)),
                }
            }
        }
    }
}
