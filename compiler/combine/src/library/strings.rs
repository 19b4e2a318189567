//! The functions of `<string.h>` that search and compare.

use crate::prelude::*;
use litkit_ir::Align;

impl Combiner<'_> {
    /// Says on a call that stays how much of its arguments it is sure to access.
    pub(super) fn annotate_strings(
        &mut self,
        call: Inst,
        name: &[u8],
        args: &[Value],
    ) -> Option<Value> {
        let (count, least) = match name {
            b"strlen" | b"strchr" | b"strrchr" | b"puts" | b"printf" => (1, 1),
            b"strcmp" | b"strcpy" | b"strcat" | b"strstr" | b"sprintf" => (2, 1),
            b"strncmp" => (2, self.cx.as_u64(args[2])?.min(1)),
            b"memchr" => (1, self.cx.as_u64(args[2])?.min(1)),
            b"memcmp" | b"bcmp" => (2, self.cx.as_u64(args[2])?),
            _ => return None,
        };
        let bytes = |c: &Self, index: usize| {
            c.text(args[index])
                .filter(|_| matches!(name, b"strcmp" | b"strncmp" | b"strchr"))
                .map_or(least, |text| text.len() as u64 + 1)
        };
        (0..count).filter_map(|index| self.annotate_access(call, index, bytes(self, index))).last()
    }

    pub(super) fn string_function(
        &mut self,
        inst: Inst,
        name: &[u8],
        args: &[Value],
    ) -> Option<Value> {
        let (cx, ty) = (self.cx, self.f.ty(inst));
        let number = |value: i64| Some(Value::from(cx.int(ty, value)));
        let (a, b) = (args[0], *args.get(1).unwrap_or(&args[0]));
        let is_raw = name.starts_with(b"mem") || name == b"bcmp";
        let [x, y] = [a, b]
            .map(|pointer| if is_raw { self.constant_bytes(pointer) } else { self.text(pointer) });
        let (limit, wanted) = (
            args.get(2).map_or(Some(usize::MAX), |&limit| Some(cx.as_u64(limit)? as usize)),
            cx.as_u64(b).map(|byte| byte as u8),
        );
        let is_only_tested = self.f.users(inst).all(|user| matches!(self.term(user), Term { kind: Kind::ICmp(Predicate::Eq | Predicate::Ne), args: [_, zero, _], .. } if self.query().is_null(zero)));
        let in_memory = |bytes: &Option<Vec<u8>>| {
            bytes.as_ref().and_then(|bytes| bytes.get(..limit?).map(<[u8]>::to_vec))
        };
        match (name, x.as_deref(), y.as_deref()) {
            (b"strlen", Some(text), _) => number(text.len() as i64),
            (b"strlen", ..) if is_only_tested => Some(self.plain_load(Type::I8, a, Align::ONE))
                .map(|byte| self.resize(byte.into(), ty, false)),
            (b"strlen", ..) => {
                let [condition, first, second] =
                    self.term(self.f.as_opcode(a, Opcode::Select)?).args;
                let (first, second) = (self.text(first)?.len(), self.text(second)?.len());
                Some(self.apply(
                    Opcode::Select,
                    NONE,
                    &[condition, self.size(first), self.size(second)],
                ))
            }
            (b"strnlen", ..) if wanted.is_some() && self.query().is_null(b) => number(0),
            (b"strnlen", Some(text), _) => {
                Some(self.apply(Intrinsic::Umin, NONE, &[b, self.size(text.len())]))
            }
            (b"strcmp" | b"strncmp" | b"memcmp" | b"bcmp", ..) if a == b || limit == Some(0) => {
                number(0)
            }
            (b"strcmp" | b"strncmp", Some(x), Some(y)) => {
                number(x.iter().take(limit?).cmp(y.iter().take(limit?)) as i64)
            }
            (b"memcmp" | b"bcmp", Some(_), Some(_)) => {
                number(in_memory(&x)?.cmp(&in_memory(&y)?) as i64)
            }
            (b"strcmp" | b"strncmp" | b"memcmp" | b"bcmp", x, y)
                if limit == Some(1)
                    || !is_raw && limit.is_some() && [x, y].contains(&Some(&[])) =>
            {
                let bytes = [a, b].map(|pointer| self.first_byte(pointer));
                Some(self.apply(Opcode::Sub, NONE, &bytes))
            }
            (b"memcmp" | b"bcmp", ..)
                if is_only_tested
                    && let Some(size @ (2 | 4 | 8)) = limit
                    && self.module.layout.native_ints.contains(&(8 * size as u32)) =>
            {
                let words = [a, b].map(|pointer| {
                    self.plain_load(Type::int(8 * size as u32), pointer, Align::ONE).into()
                });
                let differ = self.apply(Predicate::Ne, NONE, &words);
                Some(self.resize(differ, ty, false))
            }
            (b"strchr" | b"strrchr", Some(text), _) if wanted == Some(0) => {
                self.found(a, Some(text.len()))
            }
            (b"strchr", Some(text), _) if wanted.is_some() => {
                self.found(a, text.iter().position(|&byte| Some(byte) == wanted))
            }
            (b"strchr", Some(text), _) => {
                self.call_library("memchr", ty, &[a, b, self.size(text.len() + 1)])
            }
            (b"strrchr", Some(text), _) if wanted.is_some() => {
                self.found(a, text.iter().rposition(|&byte| Some(byte) == wanted))
            }
            (b"strchr" | b"strrchr", None, _) if wanted == Some(0) => self
                .call_library("strlen", self.size_type(), &[a])
                .map(|length| self.offset(a, length, Flags::INBOUNDS)),
            (b"memchr" | b"memrchr", ..) if limit == Some(0) => self.found(a, None),
            (b"memchr", Some(bytes), _) if wanted.is_some() => {
                self.found(a, bytes.iter().take(limit?).position(|&byte| Some(byte) == wanted))
            }
            (b"memrchr", Some(_), _) if wanted.is_some() => {
                self.found(a, in_memory(&x)?.iter().rposition(|&byte| Some(byte) == wanted))
            }
            (b"strstr", _, y) if a == b || y == Some(&[]) => Some(a),
            (b"strstr", Some(x), Some(y)) => {
                self.found(a, x.windows(y.len()).position(|part| part == y))
            }
            (b"strstr" | b"strpbrk", None, Some(&[only])) => {
                self.call_library("strchr", ty, &[a, cx.int(Type::I32, only.into()).into()])
            }
            (b"strpbrk", Some([]), _) | (b"strpbrk", _, Some([])) => self.found(a, None),
            (b"strpbrk", Some(x), Some(y)) => {
                self.found(a, x.iter().position(|byte| y.contains(byte)))
            }
            (b"strspn" | b"strcspn", Some([]), _) | (b"strspn", _, Some([])) => number(0),
            (b"strspn" | b"strcspn", Some(x), Some(y)) => {
                number(x.iter().take_while(|byte| y.contains(byte) == (name == b"strspn")).count()
                    as i64)
            }
            (b"strcspn", _, Some([])) => self.call_library("strlen", ty, &[a]),
            (b"strcpy", ..) if a == b => Some(a),
            (b"strcpy" | b"stpcpy", _, Some(text)) => {
                self.emit_transfer(Intrinsic::Memcpy, a, b, self.size(text.len() + 1));
                self.found(a, Some(if name == b"stpcpy" { text.len() } else { 0 }))
            }
            (b"strcat", _, Some([])) => Some(a),
            (b"strcat", _, Some(text)) => {
                let end = self
                    .call_library("strlen", self.size_type(), &[a])
                    .map(|length| self.offset(a, length, Flags::INBOUNDS))?;
                self.emit_transfer(Intrinsic::Memcpy, end, b, self.size(text.len() + 1))
                    .and(Some(a))
            }
            _ => None,
        }
    }
}
