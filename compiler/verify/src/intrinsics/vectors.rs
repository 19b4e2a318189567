//! The intrinsics of vectors and matrices.

use super::Use;
use crate::fault::Check;
use litkit_ir::{Attr, Intrinsic::*, Opcode, Type};

impl Use<'_> {
    /// How many lanes a vector has at least, and whether it is scalable.
    fn lanes(self, ty: Type) -> (u64, bool) {
        self.body.cx.vector_len(ty).map_or((1, false), |(len, scalable)| (len.into(), scalable))
    }

    pub(super) fn vector_rules(self) -> Check {
        let (cx, result) = (self.body.cx, self.result());
        let lane = cx.scalar(result);
        match self.id {
            GetActiveLaneMask => {
                self.holds(lane == Type::I1, "get_active_lane_mask: element type is not i1")?
            }
            GetVectorLength => {
                self.holds(self.signed(1) > 0, "get_vector_length: VF must be positive")?
            }
            Stepvector => self.holds(
                lane.int_bits() >= Some(8),
                "stepvector only supported for vectors of integers with a bitwidth of at least 8.",
            )?,
            VectorReduceAdd | VectorReduceMul | VectorReduceAnd | VectorReduceOr
            | VectorReduceXor | VectorReduceSmax | VectorReduceSmin | VectorReduceUmax
            | VectorReduceUmin => ensure!(lane.is_int(), "Intrinsic has incorrect argument type!"),
            VectorReduceFadd | VectorReduceFmul | VectorReduceFmax | VectorReduceFmin => {
                ensure!(lane.is_float(), "Intrinsic has incorrect argument type!")
            }
            VectorPartialReduceAdd | VectorPartialReduceFadd => ensure!(
                self.lanes(self.ty(1)).0.is_multiple_of(self.lanes(result).0),
                "Invalid vector widths for partial reduction. The width of the input vector must \
                 be a positive integer multiple of the width of the accumulator vector."
            ),
            VectorMatch => {
                self.holds(
                    !self.lanes(self.ty(1)).1,
                    "Second operand must be a fixed length vector.",
                )?;
                self.holds(
                    cx.scalar(self.ty(0)).is_int(),
                    "First operand must be a vector of integers.",
                )?;
                self.holds(
                    cx.scalar(self.ty(0)) == cx.scalar(self.ty(1)),
                    "First two operands must have the same element type.",
                )?;
            }
            VectorInsert => self.subvector(result, self.ty(1), 2)?,
            VectorExtract => self.subvector(self.ty(0), result, 1)?,
            VectorSpliceLeft | VectorSpliceRight | VpSplice => self.splice()?,
            MatrixMultiply | MatrixTranspose | MatrixColumnMajorLoad | MatrixColumnMajorStore => {
                self.matrix()?
            }
            VpFcmp => self.holds(
                self.has_predicate(Opcode::FCmp),
                "invalid predicate for VP FP comparison intrinsic",
            )?,
            VpIcmp => self.holds(
                self.has_predicate(Opcode::ICmp),
                "invalid predicate for VP integer comparison intrinsic",
            )?,
            VpTrunc | VpZext | VpSext | VpFptrunc | VpFpext | VpFptoui | VpFptosi | VpLrint
            | VpLlrint | VpUitofp | VpSitofp | VpPtrtoint | VpInttoptr => self.predicated_cast()?,
            _ => {}
        }
        Ok(())
    }

    fn subvector(self, whole: Type, part: Type, index: usize) -> Check {
        let (cx, start) = (self.body.cx, self.number(index));
        let [other_lanes, misaligned, overruns] = match self.id {
            VectorInsert => [
                "vector_insert parameters must have the same element type.",
                "vector_insert index must be a constant multiple of the subvector's known minimum \
                 vector length.",
                "subvector operand of vector_insert would overrun the vector being inserted into.",
            ],
            _ => [
                "vector_extract result must have the same element type as the input vector.",
                "vector_extract index must be a constant multiple of the result type's known \
                 minimum vector length.",
                "vector_extract would overrun.",
            ],
        };
        self.holds(cx.scalar(whole) == cx.scalar(part), other_lanes)?;
        let (whole, part) = (self.lanes(whole), self.lanes(part));
        ensure!(start.is_multiple_of(part.0), misaligned);
        ensure!(whole.1 != part.1 || start.saturating_add(part.0) <= whole.0, overruns);
        Ok(())
    }

    fn splice(self) -> Check {
        let (body, (len, scalable)) = (self.body, self.lanes(self.result()));
        let vscale =
            body.module[body.f.global()].attrs().function(body.cx).int(body.cx, Attr::VScaleRange);
        let len = i128::from(len)
            * i128::from(vscale.filter(|_| scalable).map_or(1, |range| range >> 32));
        let (range, fits) = match self.id {
            VectorSpliceLeft => ("[0, VL-1]", i128::from(self.number(2)) < len),
            VectorSpliceRight => ("[0, VL]", i128::from(self.number(2)) <= len),
            _ => ("[-VL, VL-1]", (-len..len).contains(&self.signed(2).into())),
        };
        ensure!(
            fits,
            format!(
                "The splice index exceeds the range {range} where VL is the known minimum number \
                 of elements in the vector. For scalable vectors the minimum number of elements \
                 is determined from vscale_range."
            ),
            self.site.inst
        );
        Ok(())
    }

    fn matrix(self) -> Check {
        let (cx, function) = (self.body.cx, self.site.function);
        let fills = |ty, rows, columns| {
            self.lanes(ty).0 == self.number(rows).wrapping_mul(self.number(columns))
        };
        let (matrix, rows, columns, stride) = match self.id {
            MatrixMultiply => {
                ensure!(
                    fills(self.ty(0), 2, 3),
                    "First argument of a matrix operation does not match specified shape!"
                );
                ensure!(
                    fills(self.ty(1), 3, 4),
                    "Second argument of a matrix operation does not match specified shape!"
                );
                (self.result(), 2, 4, None)
            }
            MatrixTranspose => (self.result(), 1, 2, None),
            MatrixColumnMajorLoad => (self.result(), 3, 4, Some(1)),
            _ => (self.ty(0), 4, 5, Some(2)),
        };
        let lane = cx.scalar(matrix);
        ensure!(
            lane.is_int() || lane.is_float(),
            "Result type must be an integer or floating-point type!",
            function
        );
        for (index, which) in
            ["first", "second"].into_iter().enumerate().filter(|_| self.id == MatrixMultiply)
        {
            ensure!(
                cx.scalar(self.ty(index)) == lane,
                format!("Vector element type mismatch of the result and {which} operand vector!"),
                function
            );
        }
        ensure!(
            fills(matrix, rows, columns),
            "Result of a matrix operation does not fit in the returned vector!"
        );
        if let Some(stride) = stride.and_then(|index| cx.as_int(self.arg(index))) {
            ensure!(stride.bits() <= 64, "Stride bitwidth cannot exceed 64!", function);
            ensure!(
                stride.to_u64() >= Some(self.number(rows)),
                "Stride must be greater or equal than the number of rows!",
                function
            );
        }
        Ok(())
    }

    fn predicated_cast(self) -> Check {
        const INT: &str = "integer";
        const FLOAT: &str = "floating-point";
        let (cx, inst) = (self.body.cx, self.site.inst);
        self.holds(
            self.keeps_lanes(),
            "VP cast intrinsic first argument and result vector lengths must be equal",
        )?;
        let (name, from, to) = match self.id {
            VpTrunc => ("llvm.vp.trunc ", INT, INT),
            VpZext | VpSext => ("llvm.vp.zext or llvm.vp.sext ", INT, INT),
            VpFptrunc => ("llvm.vp.fptrunc ", FLOAT, FLOAT),
            VpFpext => ("llvm.vp.fpext ", FLOAT, FLOAT),
            VpUitofp | VpSitofp => ("llvm.vp.uitofp or llvm.vp.sitofp ", INT, FLOAT),
            VpPtrtoint => ("llvm.vp.ptrtoint ", "pointer", INT),
            VpInttoptr => ("llvm.vp.inttoptr ", INT, "pointer"),
            _ => ("llvm.vp.fptoui, llvm.vp.fptosi, llvm.vp.lrint or llvm.vp.llrint", FLOAT, INT),
        };
        let lanes = [self.ty(0), self.result()].map(|ty| cx.scalar(ty));
        let fits = lanes.map(|lane| {
            if lane.is_int() {
                INT
            } else if lane.is_float() {
                FLOAT
            } else {
                "pointer"
            }
        }) == [from, to];
        if from != to {
            ensure!(
                fits,
                format!(
                    "{name}intrinsic first argument element type must be {from} and result \
                     element type must be {to}"
                ),
                inst
            );
            return Ok(());
        }
        ensure!(
            fits,
            format!("{name}intrinsic first argument and result element type must be {to}"),
            inst
        );
        let [before, after] = lanes.map(|lane| cx.scalar_bits(lane));
        let (fits, relation) = if matches!(self.id, VpTrunc | VpFptrunc) {
            (before > after, "larger")
        } else {
            (before < after, "smaller")
        };
        ensure!(
            fits,
            format!(
                "{name}intrinsic the bit size of first argument must be {relation} than the bit \
                 size of the return type"
            ),
            inst
        );
        Ok(())
    }
}
