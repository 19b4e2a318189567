//! Constant expressions, and the folds that apply whenever one is made. None of them needs the
//! data layout.

use crate::{ApInt, Constant, ConstantExpr, ConstantKind, Context, Flags, Opcode, Type};

/// Wider vectors are left unfolded rather than spelled out lane by lane.
const MAX_LANES: u64 = 1 << 16;

impl<'a> ConstantExpr<'a> {
    pub fn new(opcode: Opcode, operands: &'a [Constant]) -> Self {
        ConstantExpr { opcode, flags: Flags::empty(), operands, source_type: None, in_range: None }
    }

    /// Whether there are constant expressions with this opcode.
    pub fn supports(opcode: Opcode) -> bool {
        use Opcode::*;
        matches!(opcode, Add | Sub | Xor | GetElementPtr)
            || matches!(opcode, Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
            || matches!(opcode, ExtractElement | InsertElement | ShuffleVector)
    }
}

impl Context {
    /// The value of a well-typed expression whose result has type `ty`.
    pub fn expr(&self, ty: Type, expr: ConstantExpr) -> Constant {
        let folded = match (expr.opcode, expr.operands) {
            (Opcode::GetElementPtr, _) => return self.address_expr(ty, expr),
            (Opcode::ExtractElement, &[vector, index]) => self.fold_extract(ty, vector, index),
            (Opcode::InsertElement, &[vector, lane, index]) => {
                self.fold_insert(vector, lane, index)
            }
            (Opcode::ShuffleVector, &[a, b, mask]) => self.fold_shuffle(ty, a, b, mask),
            (opcode, &[source]) => self.fold_cast(opcode, source, ty),
            (opcode, &[a, b]) => self.fold_binary(opcode, a, b),
            _ => None,
        };
        folded.unwrap_or_else(|| self.intern_constant(ty, ConstantKind::Expr(expr)))
    }

    pub fn cast_expr(&self, opcode: Opcode, source: Constant, ty: Type) -> Constant {
        self.expr(ty, ConstantExpr::new(opcode, &[source]))
    }

    fn binary_expr(&self, opcode: Opcode, a: Constant, b: Constant) -> Constant {
        self.expr(self.constant_type(a), ConstantExpr::new(opcode, &[a, b]))
    }

    fn as_expr(&self, constant: Constant) -> Option<ConstantExpr<'static>> {
        if let ConstantKind::Expr(expr) = self.constant(constant) { Some(expr) } else { None }
    }

    /// A fixed vector made of `lane(0)`, `lane(1)`, …
    fn by_lanes(&self, ty: Type, lane: impl Fn(u64) -> Option<Constant>) -> Option<Constant> {
        let count = self.element_count(ty).filter(|&count| count <= MAX_LANES)?;
        Some(self.aggregate(ty, &(0..count).map(lane).collect::<Option<Vec<_>>>()?))
    }

    /// The bits of an integer or a floating-point number.
    fn scalar_pattern(&self, constant: Constant) -> Option<ApInt> {
        match self.constant(constant) {
            ConstantKind::Float(bits) => {
                Some(ApInt::from_u128(self.constant_type(constant).float_bits()?, bits))
            }
            _ => self.as_int(constant),
        }
    }

    fn with_pattern(&self, ty: Type, pattern: &ApInt) -> Option<Constant> {
        match self.scalar(ty) {
            scalar if scalar.is_int() => Some(self.ap_int(ty, pattern)),
            scalar if scalar.is_float() => Some(self.float(ty, pattern.to_u128()?)),
            _ => None,
        }
    }

    fn fold_cast(&self, opcode: Opcode, source: Constant, ty: Type) -> Option<Constant> {
        let from = self.constant_type(source);
        match self.constant(source) {
            _ if from == ty => return Some(source),
            ConstantKind::Poison => return Some(self.poison(ty)),
            ConstantKind::Undef => return Some(self.undef(ty)),
            _ if self.is_zero(source) && opcode != Opcode::AddrSpaceCast && ty != Type::X86_AMX => {
                return Some(self.zero(ty));
            }
            ConstantKind::Expr(inner) if inner.opcode.is_cast() => {
                let origin = inner.operands[0];
                let merged = self.merge_casts(inner.opcode, opcode, self.constant_type(origin), ty);
                return merged.map(|opcode| self.cast_expr(opcode, origin, ty));
            }
            _ => {}
        }
        if from.is_vector() && self.vector_len(from) == self.vector_len(ty) {
            let cast = |lane| self.cast_expr(opcode, lane, self.scalar(ty));
            return match self.constant(source) {
                ConstantKind::Splat(lane) => Some(self.splat(ty, cast(lane))),
                ConstantKind::Aggregate(lanes) => {
                    self.by_lanes(ty, |index| Some(cast(lanes[index as usize])))
                }
                _ => None,
            };
        }
        match opcode {
            Opcode::Trunc => Some(self.ap_int(ty, &self.as_int(source)?.zext(ty.int_bits()?))),
            Opcode::BitCast => self.fold_bitcast(source, ty),
            _ => None,
        }
    }

    fn fold_bitcast(&self, source: Constant, ty: Type) -> Option<Constant> {
        let from = self.constant_type(source);
        let pattern = self.scalar_pattern(self.splat_lane(source)?)?;
        if pattern.is_all_ones() {
            return self.with_pattern(ty, &ApInt::all_ones(self.scalar_bits(ty)?));
        }
        if ty.is_vector() && !from.is_vector() {
            let one_lane = self.splat(self.vector_type(from, 1, false), source);
            return Some(self.cast_expr(Opcode::BitCast, one_lane, ty));
        }
        // The halves of a `ppc_fp128` are in an order that depends on the target.
        let plain = |ty: Type| !ty.is_vector() && ty != Type::PPC_FP128;
        let foldable = plain(from) && plain(ty) && from.is_int() != ty.is_int();
        self.with_pattern(foldable.then_some(ty)?, &pattern)
    }

    /// The one cast that does what `first` and then `second` do.
    fn merge_casts(&self, first: Opcode, second: Opcode, from: Type, to: Type) -> Option<Opcode> {
        use Opcode::*;
        let merged = match (first, second) {
            (BitCast, BitCast) => BitCast,
            (Trunc | PtrToInt, Trunc) => first,
            (AddrSpaceCast, AddrSpaceCast) if from == to => BitCast,
            (AddrSpaceCast, AddrSpaceCast) => AddrSpaceCast,
            (BitCast, Trunc | IntToPtr) if from.is_int() => second,
            _ => return None,
        };
        self.is_valid_cast(merged, from, to).then_some(merged)
    }

    fn fold_binary(&self, opcode: Opcode, a: Constant, b: Constant) -> Option<Constant> {
        let ty = self.constant_type(a);
        if self.is_zero(b) || self.is_zero(a) && opcode.is_commutative() {
            return Some(if self.is_zero(b) { a } else { b });
        }
        if self.is_poison(a) || self.is_poison(b) {
            return Some(self.poison(ty));
        }
        let undefined = [a, b].map(|operand| self.is_undef_or_poison(operand));
        if undefined.contains(&true) && self.element_count(ty).is_none() {
            let cancels = opcode == Opcode::Xor && undefined == [true, true];
            return Some(if cancels { self.zero(ty) } else { self.undef(ty) });
        }
        match (self.as_int(a), self.as_int(b), opcode) {
            (Some(a), Some(b), Opcode::Add) => return Some(self.ap_int(ty, &a.add(&b))),
            (Some(a), Some(b), Opcode::Sub) => return Some(self.ap_int(ty, &a.sub(&b))),
            (Some(a), Some(b), Opcode::Xor) => return Some(self.ap_int(ty, &a.xor(&b))),
            (Some(_), None, Opcode::Add | Opcode::Xor) => {
                return Some(self.binary_expr(opcode, b, a));
            }
            _ => {}
        }
        if ty.is_vector() {
            if let (Some(a), Some(b)) = (self.splat_lane(a), self.splat_lane(b)) {
                return Some(self.splat(ty, self.binary_expr(opcode, a, b)));
            }
            let lane = |i| Some(self.binary_expr(opcode, self.element(a, i)?, self.element(b, i)?));
            return self.by_lanes(ty, lane);
        }
        match self.as_expr(a) {
            Some(inner) if inner.opcode == opcode && opcode.is_commutative() => {
                let rest = self.binary_expr(opcode, inner.operands[1], b);
                if self.as_expr(rest).is_none_or(|rest| rest.opcode != opcode) {
                    return Some(self.binary_expr(opcode, inner.operands[0], rest));
                }
            }
            None if opcode.is_commutative() && self.as_expr(b).is_some() => {
                return self.fold_binary(opcode, b, a);
            }
            _ => {}
        }
        (ty == Type::I1 && opcode != Opcode::Xor).then(|| self.binary_expr(Opcode::Xor, a, b))
    }

    fn address_expr(&self, ty: Type, expr: ConstantExpr) -> Constant {
        let (base, indices) = (expr.operands[0], &expr.operands[1..]);
        let goes_nowhere =
            |&index: &Constant| self.is_zero(index) || self.is_undef_or_poison(index);
        match self.constant(base) {
            ConstantKind::Poison => return self.poison(ty),
            ConstantKind::Undef => return self.undef(ty),
            _ if indices.is_empty()
                || expr.in_range.is_none() && indices.iter().all(goes_nowhere) =>
            {
                return if self.constant_type(base) == ty { base } else { self.splat(ty, base) };
            }
            _ if !ty.is_vector() => return self.intern_constant(ty, ConstantKind::Expr(expr)),
            _ => {}
        }
        // In a vector of addresses, field numbers are scalars and all other indices are vectors.
        let mut operands = vec![base];
        let mut indexed: Option<Type> = None;
        for &index in indices {
            let lane = self.splat_lane(index).unwrap_or(index);
            let index_type = self.constant_type(index);
            operands.push(match indexed {
                Some(outer) if outer.is_struct() => lane,
                _ if index_type.is_vector() => index,
                _ => self.splat(self.with_scalar(ty, index_type), index),
            });
            let field = self.as_u64(lane).unwrap_or(0);
            indexed = indexed.map_or(expr.source_type, |outer| self.element_type(outer, field));
        }
        self.intern_constant(ty, ConstantKind::Expr(ConstantExpr { operands: &operands, ..expr }))
    }

    fn fold_extract(&self, ty: Type, vector: Constant, index: Constant) -> Option<Constant> {
        if self.is_poison(vector) || self.is_undef_or_poison(index) {
            return Some(self.poison(ty));
        }
        if self.is_undef_or_poison(vector) {
            return Some(self.undef(ty));
        }
        let lane = self.as_int(index)?.to_u64().unwrap_or(u64::MAX);
        if self.element_count(self.constant_type(vector)).is_some_and(|count| lane >= count) {
            return Some(self.poison(ty));
        }
        let extract = |from: Constant| {
            let scalar = self.scalar(self.constant_type(from));
            let expr =
                || self.expr(scalar, ConstantExpr::new(Opcode::ExtractElement, &[from, index]));
            if self.constant_type(from).is_vector() { expr() } else { from }
        };
        match self.as_expr(vector) {
            Some(expr) if expr.opcode == Opcode::GetElementPtr => {
                let operands: Vec<_> = expr.operands.iter().copied().map(extract).collect();
                Some(self.expr(ty, ConstantExpr { operands: &operands, ..expr }))
            }
            Some(ConstantExpr {
                opcode: Opcode::InsertElement,
                operands: &[rest, new, at],
                ..
            }) => Some(if self.as_u64(at)? == lane { new } else { extract(rest) }),
            _ => self.element(vector, lane),
        }
    }

    fn fold_insert(&self, vector: Constant, new: Constant, index: Constant) -> Option<Constant> {
        let ty = self.constant_type(vector);
        if self.is_undef_or_poison(index) {
            return Some(self.poison(ty));
        }
        if self.is_zero(vector) && self.is_zero(new) {
            return Some(vector);
        }
        let at = self.as_int(index)?.to_u64().unwrap_or(u64::MAX);
        if at >= self.element_count(ty)? {
            return Some(self.poison(ty));
        }
        self.by_lanes(ty, |lane| Some(if lane == at { new } else { self.lane(vector, lane) }))
    }

    /// A lane of any vector, as an expression if need be.
    fn lane(&self, vector: Constant, lane: u64) -> Constant {
        let operands = [vector, self.int(Type::I32, lane as i64)];
        let ty = self.scalar(self.constant_type(vector));
        self.expr(ty, ConstantExpr::new(Opcode::ExtractElement, &operands))
    }

    fn fold_shuffle(&self, ty: Type, a: Constant, b: Constant, mask: Constant) -> Option<Constant> {
        if self.is_undef_or_poison(mask) {
            return Some(self.poison(ty));
        }
        if self.is_zero(mask) {
            return Some(self.splat(ty, self.lane(a, 0)));
        }
        let len = self.element_count(self.constant_type(a))?;
        self.by_lanes(ty, |lane| {
            Some(match self.as_u64(self.element(mask, lane)?) {
                Some(source) if source < len => self.lane(a, source),
                Some(source) => self.lane(b, source - len),
                None => self.undef(self.scalar(ty)),
            })
        })
    }
}
