//! Operations on integer constants.

use litkit_ir::{ApInt, Opcode, Predicate};

/// `None` where the result is poison or undefined, or the operation is not one on integers.
pub fn binary(opcode: Opcode, a: &ApInt, b: &ApInt) -> Option<ApInt> {
    let amount =
        || b.to_u64().filter(|&amount| amount < a.bits().into()).map(|amount| amount as u32);
    match opcode {
        Opcode::Add => Some(a.add(b)),
        Opcode::Sub => Some(a.sub(b)),
        Opcode::Mul => Some(a.mul(b)),
        Opcode::UDiv => a.udiv(b),
        Opcode::SDiv => a.sdiv(b),
        Opcode::URem => a.urem(b),
        Opcode::SRem => a.srem(b),
        Opcode::Shl => Some(a.shl(amount()?)),
        Opcode::LShr => Some(a.lshr(amount()?)),
        Opcode::AShr => Some(a.ashr(amount()?)),
        Opcode::And => Some(a.and(b)),
        Opcode::Or => Some(a.or(b)),
        Opcode::Xor => Some(a.xor(b)),
        _ => None,
    }
}

/// `None` for a predicate on floating-point numbers.
pub fn compare(predicate: Predicate, a: &ApInt, b: &ApInt) -> Option<bool> {
    let (unsigned, signed) = (a.cmp_unsigned(b), a.cmp_signed(b));
    Some(match predicate {
        Predicate::Eq => unsigned.is_eq(),
        Predicate::Ne => unsigned.is_ne(),
        Predicate::Ugt => unsigned.is_gt(),
        Predicate::Uge => unsigned.is_ge(),
        Predicate::Ult => unsigned.is_lt(),
        Predicate::Ule => unsigned.is_le(),
        Predicate::Sgt => signed.is_gt(),
        Predicate::Sge => signed.is_ge(),
        Predicate::Slt => signed.is_lt(),
        Predicate::Sle => signed.is_le(),
        _ => return None,
    })
}

/// The predicate that holds exactly when this one does not.
pub fn inverse(predicate: Predicate) -> Predicate {
    use Predicate::*;
    match predicate {
        Eq => Ne,
        Ne => Eq,
        Ugt => Ule,
        Ule => Ugt,
        Uge => Ult,
        Ult => Uge,
        Sgt => Sle,
        Sle => Sgt,
        Sge => Slt,
        Slt => Sge,
        float => Predicate::ALL[True as usize - float as usize],
    }
}
