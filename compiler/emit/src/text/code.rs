//! Functions.

use super::Writer;
use crate::{Cfi, Code, Item, Label, Place, Unwind};
use litkit_aarch64::{Inst, OperandKind, Reg};

/// Where comments start.
const COMMENT_COLUMN: usize = 40;

impl<'a> Writer<'a> {
    pub(super) fn function(&mut self, code: &'a Code) {
        self.switch(&code.section);
        self.linkage(code.symbol);
        put!(self, "\t.p2align\t{}\n", code.align_log2);
        self.kind(code.symbol);
        code.prefix.iter().for_each(|datum| self.datum(datum));
        self.define(Place::Symbol(code.symbol));
        let first_comments =
            code.items.iter().take_while(|item| matches!(item, Item::Comment(_))).count();
        let (comments, items) = code.items.split_at(first_comments);
        comments.iter().for_each(|item| self.item(code, item));
        if !self.unit.files.is_empty() || code.unwind.is_some_and(|unwind| unwind.table.is_some()) {
            self.define(Place::Start(code.symbol));
        }
        code.unwind.inspect(|unwind| self.start_unwinding(unwind));
        items.iter().for_each(|item| self.item(code, item));
        self.define(Place::End(code.symbol));
        if !self.unit.is_apple {
            self.text("\t.size\t");
            self.symbol(code.symbol);
            self.text(", ");
            self.place(Place::End(code.symbol));
            self.text("-");
            self.symbol(code.symbol);
            self.text("\n");
        }
        code.unwind.inspect(|_| self.text("\t.cfi_endproc\n"));
        code.data.iter().for_each(|data| self.data(data));
    }

    /// The numbers say how each pointer is encoded: relative, and for a personality indirect.
    fn start_unwinding(&mut self, unwind: &Unwind) {
        self.text("\t.cfi_startproc\n");
        if let Some(personality) = unwind.personality {
            self.text("\t.cfi_personality 155, ");
            self.symbol(personality);
            self.text("\n");
        }
        if let Some(table) = unwind.table {
            self.text(if self.unit.is_apple { "\t.cfi_lsda 16, " } else { "\t.cfi_lsda 27, " });
            self.place(Place::Label(Label::Data(table)));
            self.text("\n");
        }
        if unwind.signs_with_key_b {
            self.text("\t.cfi_b_key_frame\n");
        }
    }

    fn item(&mut self, code: &'a Code, item: &Item) {
        let comment = if self.unit.is_apple { ";" } else { "//" };
        match *item {
            Item::Inst(ref inst) => self.inst(code, inst),
            Item::Label(label) => self.define(Place::Label(label)),
            Item::Symbol(symbol) => self.define(Place::Symbol(symbol)),
            Item::Cfi(cfi) => self.cfi(cfi),
            Item::Line { file, line, column, ends_prologue } => {
                put!(
                    self,
                    "\t.loc\t{} {line} {column}{}\n",
                    file + 1,
                    if ends_prologue { " prologue_end" } else { "" }
                );
            }
            Item::DescriptorCall(variable) => self.directive(".tlsdesccall", variable),
            Item::Asm(ref text) => {
                let [start, end] = if self.unit.is_apple {
                    [" InlineAsm Start", " InlineAsm End"]
                } else {
                    ["APP", "NO_APP"]
                };
                put!(self, "\t{comment}{start}\n\t");
                self.out.extend_from_slice(text);
                put!(self, "\n\t{comment}{end}\n");
            }
            Item::Comment(ref text) => {
                self.out.pop();
                let line = self.out.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
                let column = line.iter().fold(0, |column, &byte| {
                    if byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 }
                });
                put!(self, "{:1$}{comment} ", "", COMMENT_COLUMN.saturating_sub(column).max(1));
                self.out.extend(
                    text.iter().map(|&byte| if byte.is_ascii_control() { b'?' } else { byte }),
                );
                self.text("\n");
            }
        }
    }

    fn inst(&mut self, code: &'a Code, inst: &Inst) {
        let unit = self.unit;
        let names = |operand: litkit_aarch64::Operand, out: &mut Vec<u8>| {
            let mut writer =
                Writer { unit, code: Some(code), out: std::mem::take(out), section: None };
            match operand.kind() {
                OperandKind::Label(block) => writer.place(Place::Label(Label::Block(block))),
                OperandKind::Address(index, part) => {
                    writer.address(code.addresses[index as usize], part)
                }
                other => unreachable!("{other:?} is left in finished code"),
            }
            *out = writer.out;
        };
        self.text("\t");
        inst.print(&names, &mut self.out);
        self.text("\n");
    }

    fn cfi(&mut self, cfi: Cfi) {
        let name = |reg: Reg| reg.name(Some(if reg.is_vector() { 'b' } else { 'w' }));
        match cfi {
            Cfi::Frame(reg, offset) => put!(self, "\t.cfi_def_cfa {}, {offset}\n", name(reg)),
            Cfi::FrameOffset(offset) => put!(self, "\t.cfi_def_cfa_offset {offset}\n"),
            Cfi::Saved(reg, offset) => put!(self, "\t.cfi_offset {}, {offset}\n", name(reg)),
            Cfi::Restored(reg) => put!(self, "\t.cfi_restore {}\n", name(reg)),
            Cfi::Remember => self.text("\t.cfi_remember_state\n"),
            Cfi::Recall => self.text("\t.cfi_restore_state\n"),
            Cfi::ToggleSigned => self.text("\t.cfi_negate_ra_state\n"),
        }
    }
}
