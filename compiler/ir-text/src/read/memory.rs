//! Instructions on memory and addresses.

use super::instructions::Values;
use super::lexer::Token;
use super::{Reader, Result, check, error};
use litkit_ir::AtomicOrdering::{self, AcqRel, Acquire, Monotonic, NotAtomic, Release, Unordered};
use litkit_ir::{Access, Align, Alloca, Detail, Inst, Op, Opcode, RmwOp, Type, Value};
use smallvec::smallvec;

impl Reader<'_> {
    pub(super) fn alloca(&mut self) -> Result<Inst> {
        let (inalloca, swifterror) =
            (self.lex.eat_word("inalloca"), self.lex.eat_word("swifterror"));
        let (at, ty) = (self.lex.start, self.ty()?);
        check(
            !ty.is_function() && super::types::can_be_pointee(ty),
            at,
            "invalid type for alloca",
        )?;
        let (mut count, mut align, mut space) = (self.cx.int(Type::I32, 1).into(), None, 0);
        let mut more = self.more_operands();
        if more && !matches!(self.lex.word_text(), b"align" | b"addrspace") {
            let count_at = self.lex.start;
            count = self.typed_value()?;
            more = self.more_operands();
            check(
                !more || matches!(self.lex.word_text(), b"align" | b"addrspace"),
                self.lex.start,
                "expected metadata or 'align'",
            )?;
            check(self.f.ty(count).is_int(), count_at, "element count must have integer type")?;
        }
        if more && self.lex.eat_word("align") {
            align = Some(self.lex.alignment(false)?);
            more = self.more_operands();
        }
        if more {
            space = self
                .address_space()?
                .map_or_else(|| self.lex.fail_here("expected metadata or 'addrspace'"), Ok)?;
        }
        check(align.is_some() || self.cx.is_sized(ty), at, "Cannot allocate unsized type")?;
        let align = align.unwrap_or_else(|| self.module.layout.preferred_align(ty));
        let op = Op::new(Opcode::Alloca, Type::ptr(space)).with(Detail::Alloca(Alloca {
            ty,
            align,
            inalloca,
            swifterror,
        }));
        Ok(self.f.create(op, &[count]))
    }

    #[inline]
    fn trailing_alignment(&mut self) -> Result<Option<Align>> {
        let mut align = None;
        while self.more_operands() {
            self.lex.expect_word("align", "expected metadata or 'align'")?;
            align = Some(self.lex.alignment(false)?);
        }
        Ok(align)
    }

    fn ordering(&mut self) -> Result<AtomicOrdering> {
        let meaning =
            |word: &[u8]| AtomicOrdering::from_name(word).filter(|&ordering| ordering != NotAtomic);
        self.lex.expect_keyword(meaning, "Expected ordering on atomic instruction")
    }

    fn scope_and_ordering(&mut self, access: &mut Access) -> Result<()> {
        if self.lex.eat_word("syncscope") {
            self.lex.expect(b'(', "Expected '(' in syncscope")?;
            check(
                self.lex.token == Token::String,
                self.lex.start,
                "Expected synchronization scope name",
            )?;
            access.scope = self.cx.sync_scope(&self.lex.string()?);
            self.lex.expect(b')', "Expected ')' in syncscope")?;
        }
        self.ordering().map(|ordering| access.ordering = ordering)
    }

    #[inline]
    fn create_access(
        &mut self,
        opcode: Opcode,
        ty: Type,
        access: Access,
        operands: &[Value],
    ) -> Inst {
        self.f.create(Op::new(opcode, ty).with(Detail::Access(access)), operands)
    }

    pub(super) fn load(&mut self) -> Result<Inst> {
        let atomic = self.lex.eat_word("atomic");
        let mut access = Access { volatile: self.lex.eat_word("volatile"), ..Access::default() };
        let (type_at, ty) = (self.lex.start, self.ty()?);
        self.lex.expect(b',', "expected comma after load's type")?;
        let (at, address) = (self.lex.start, self.typed_value()?);
        if atomic {
            self.scope_and_ordering(&mut access)?;
        }
        let align = self.trailing_alignment()?;
        check(
            self.f.ty(address).is_ptr() && self.cx.is_first_class(ty),
            at,
            "load operand must be a pointer to a first class type",
        )?;
        check(!atomic || align.is_some(), at, "atomic load must have explicit non-zero alignment")?;
        check(
            !matches!(access.ordering, Release | AcqRel),
            at,
            "atomic load cannot use Release ordering",
        )?;
        check(
            align.is_some() || self.cx.is_sized(ty),
            type_at,
            "loading unsized types is not allowed",
        )?;
        access.align = align.unwrap_or_else(|| self.module.layout.abi_align(ty));
        Ok(self.create_access(Opcode::Load, ty, access, &[address]))
    }

    pub(super) fn store(&mut self) -> Result<Inst> {
        let atomic = self.lex.eat_word("atomic");
        let mut access = Access { volatile: self.lex.eat_word("volatile"), ..Access::default() };
        let (at, value) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after store operand")?);
        let (address_at, address) = (self.lex.start, self.typed_value()?);
        if atomic {
            self.scope_and_ordering(&mut access)?;
        }
        let (align, ty) = (self.trailing_alignment()?, self.f.ty(value));
        check(self.f.ty(address).is_ptr(), address_at, "store operand must be a pointer")?;
        check(self.cx.is_first_class(ty), at, "store operand must be a first class value")?;
        check(
            !atomic || align.is_some(),
            at,
            "atomic store must have explicit non-zero alignment",
        )?;
        check(
            !matches!(access.ordering, Acquire | AcqRel),
            at,
            "atomic store cannot use Acquire ordering",
        )?;
        check(align.is_some() || self.cx.is_sized(ty), at, "storing unsized types is not allowed")?;
        access.align = align.unwrap_or_else(|| self.module.layout.abi_align(ty));
        Ok(self.create_access(Opcode::Store, Type::VOID, access, &[value, address]))
    }

    pub(super) fn fence(&mut self) -> Result<Inst> {
        let mut access = Access::default();
        self.scope_and_ordering(&mut access)?;
        check(access.ordering != Unordered, self.lex.start, "fence cannot be unordered")?;
        check(access.ordering != Monotonic, self.lex.start, "fence cannot be monotonic")?;
        Ok(self.create_access(Opcode::Fence, Type::VOID, access, &[]))
    }

    /// An atomic operation is aligned to its size unless it says otherwise.
    fn natural_alignment(&self, ty: Type) -> Align {
        let bytes = if self.cx.is_sized(ty) { self.module.layout.store_size(ty).min } else { 1 };
        Align::at_least(bytes.min(Align::MAX.bytes()))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Inst> {
        let mut access = Access {
            weak: self.lex.eat_word("weak"),
            volatile: self.lex.eat_word("volatile"),
            ..Access::default()
        };
        let (address_at, address) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after cmpxchg address")?);
        let expected = self.typed_value_then_comma("expected ',' after cmpxchg cmp operand")?;
        let (new_at, new) = (self.lex.start, self.typed_value()?);
        self.scope_and_ordering(&mut access)?;
        access.failure_ordering = self.ordering()?;
        let (align, ty) = (self.trailing_alignment()?, self.f.ty(new));
        check(access.ordering != Unordered, self.lex.start, "invalid cmpxchg success ordering")?;
        check(
            !matches!(access.failure_ordering, Unordered | Release | AcqRel),
            self.lex.start,
            "invalid cmpxchg failure ordering",
        )?;
        check(self.f.ty(address).is_ptr(), address_at, "cmpxchg operand must be a pointer")?;
        check(self.f.ty(expected) == ty, new_at, "compare value and new value type do not match")?;
        access.align = align.unwrap_or_else(|| self.natural_alignment(ty));
        let result = self.cx.struct_type(&[ty, Type::I1], false);
        Ok(self.create_access(Opcode::CmpXchg, result, access, &[address, expected, new]))
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Inst> {
        let volatile = self.lex.eat_word("volatile");
        let operation =
            self.lex.expect_keyword(RmwOp::from_name, "expected binary operation in atomicrmw")?;
        let mut access = Access { volatile, operation, ..Access::default() };
        let (address_at, address) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after atomicrmw address")?);
        let (at, value) = (self.lex.start, self.typed_value()?);
        self.scope_and_ordering(&mut access)?;
        let (align, ty) = (self.trailing_alignment()?, self.f.ty(value));
        check(access.ordering != Unordered, self.lex.start, "atomicrmw cannot be unordered")?;
        check(self.f.ty(address).is_ptr(), address_at, "atomicrmw operand must be a pointer")?;
        check(!self.cx.is_scalable(ty), at, "atomicrmw operand may not be scalable")?;
        let (fits, wanted) = match operation {
            RmwOp::Xchg => (
                ty.is_int() || ty.is_float() || ty.is_ptr(),
                "an integer, floating point, or pointer type",
            ),
            _ if operation.is_float() => (self.cx.scalar(ty).is_float(), "a floating point type"),
            _ => (ty.is_int(), "an integer"),
        };
        if !fits {
            return error(at, format!("atomicrmw {} operand must be {wanted}", operation.name()));
        }
        let bytes = self.module.layout.store_size(ty).min;
        check(
            bytes.is_power_of_two(),
            at,
            "atomicrmw operand must be power-of-two byte-sized integer",
        )?;
        access.align = align.unwrap_or_else(|| self.natural_alignment(ty));
        Ok(self.create_access(Opcode::AtomicRmw, ty, access, &[address, value]))
    }

    pub(super) fn address(&mut self) -> Result<Inst> {
        let (cx, source) = (self.cx, self.ty()?);
        self.lex.expect(b',', "expected comma after getelementptr's type")?;
        let (at, base) = (self.lex.start, self.typed_value()?);
        let mut ty = self.f.ty(base);
        check(cx.scalar(ty).is_ptr(), at, "base of getelementptr must be a pointer")?;
        let mut operands: Values = smallvec![base];
        while self.more_operands() {
            let (at, index) = (self.lex.start, self.typed_value()?);
            let index_type = self.f.ty(index);
            check(cx.scalar(index_type).is_int(), at, "getelementptr index must be an integer")?;
            ty = cx.address_type(ty, std::iter::once(index_type));
            let fits = !index_type.is_vector() || cx.vector_len(index_type) == cx.vector_len(ty);
            check(fits, at, "getelementptr vector index has a wrong number of elements")?;
            operands.push(index);
        }
        check(
            operands.len() == 1 || cx.is_sized(source),
            at,
            "base element of getelementptr must be sized",
        )?;
        check(
            !(source.is_struct() && cx.is_scalable(source)),
            at,
            "getelementptr cannot target structure that contains scalable vector type",
        )?;
        check(
            cx.indexed_type(source, &operands[1..]).is_some(),
            at,
            "invalid getelementptr indices",
        )?;
        Ok(self
            .f
            .create(Op::new(Opcode::GetElementPtr, ty).with(Detail::Source(source)), &operands))
    }
}
