//! Turning `memset` and `memcpy` into loads and stores of a piece, or into smaller calls.

use super::alloca_under;
use super::convert::can_convert;
use super::rewrite::Part;
use super::shape::Form;
use super::slices::is_volatile;
use crate::utils::calls::{copy_memory, set_argument_align, set_memory};
use crate::utils::emit::align_at;
use litkit_ir::{Align, Value};

impl Part<'_> {
    /// Leaves the call as it is, and points it at the piece.
    fn redirect(&mut self) -> bool {
        let (pointer, align) = (self.pointer(), self.align());
        self.out.f.set_operand(self.user, self.slice.operand, pointer);
        set_argument_align(self.out.f, self.user, self.slice.operand, Some(align));
        self.is_replaced = false;
        false
    }

    fn length(&self) -> Value {
        self.out.int(self.out.f.ty(self.out.f.operand(self.user, 2)), self.size.cast_signed())
    }

    /// Whether the call has nothing but this part, and the slot is the old one.
    fn is_unchanged(&self) -> bool {
        self.piece.slot == self.piece.old && self.out.f.operand(self.user, 2) == self.length()
    }

    /// Whether the part is one value that has no padding.
    fn is_one_value(&self) -> bool {
        let (module, ty) = (self.out.module, self.piece.ty);
        self.is_whole() && !ty.is_aggregate() && module.layout.size_in_bits(ty).min == self.size * 8
    }

    pub(super) fn fill(&mut self) -> bool {
        if !self.slice.is_splittable {
            return self.redirect();
        }
        let (module, cx, ty) = (self.out.module, self.out.f.cx, self.natural_type());
        let (byte, is_volatile) =
            (self.out.f.operand(self.user, 1), is_volatile(self.out.f, self.user));
        let lane_bits = module.layout.size_in_bits(cx.scalar(ty)).min;
        let is_native = module.layout.native_ints.iter().any(|&bits| u64::from(bits) == lane_bits);
        let is_value =
            self.is_one_value() && is_native && can_convert(module, self.as_integer(), ty);
        if self.piece.form == Form::Plain && !is_value {
            if self.is_unchanged() {
                return self.redirect();
            }
            let (to, size) = ((self.pointer(), Some(self.align())), self.length());
            let call =
                set_memory(module, self.out.f, self.out.position, to, byte, size, is_volatile);
            self.describe(call);
            return false;
        }
        let value = match cx.vector_len(ty).filter(|_| !matches!(self.piece.form, Form::Integer(_)))
        {
            Some((len, _)) => {
                let lane = self.out.repeat_byte(byte, lane_bits / 8);
                let lane = self.out.convert(lane, cx.scalar(ty));
                self.out.splat(lane, len, "vsplat")
            }
            None => self.out.repeat_byte(byte, self.size),
        };
        self.write(value);
        !is_volatile
    }

    pub(super) fn copy(&mut self) -> bool {
        let stays_a_call = self.piece.form == Form::Plain && !self.is_one_value();
        if !self.slice.is_splittable || stays_a_call && self.is_unchanged() {
            return self.redirect();
        }
        let (f, side) = (&*self.out.f, 1 - self.slice.operand);
        let (other, is_volatile) = (f.operand(self.user, side), is_volatile(f, self.user));
        let stated =
            f.op(self.user).call().and_then(|call| call.attrs.param(f.cx, side).align(f.cx));
        let other_align = align_at(stated.unwrap_or(Align::ONE), self.skipped);
        self.piece.partners.extend(alloca_under(f, other));
        let other = self.out.offset(other, self.skipped, "sroa_idx");
        if stays_a_call {
            let mut ends = [(self.pointer(), Some(self.align())), (other, Some(other_align))];
            ends.rotate_left(self.slice.operand);
            let (module, at, size) = (self.out.module, self.out.position, self.length());
            let call = copy_memory(module, self.out.f, at, ends[0], ends[1], size, is_volatile);
            self.describe(call);
            return false;
        }
        if self.slice.operand == 0 {
            let value = self.load_from(self.natural_type(), other, other_align, "copyload");
            self.write(value.into());
        } else if self.is_whole() {
            let (pointer, align) = self.own_pointer();
            let value = self.load_from(self.piece.ty, pointer, align, "copyload");
            self.store_to(value.into(), other, other_align);
        } else {
            let value = self.read();
            self.store_to(value, other, other_align);
        }
        !is_volatile
    }
}
