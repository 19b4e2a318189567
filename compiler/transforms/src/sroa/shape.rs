//! The type that a partition gets, and whether parts of it are reached as bits or as lanes.

use super::convert::can_convert;
use super::slices::{Access, Partition, Slice, accessed_type, as_access, is_volatile};
use litkit_ir::{Function, Module, Type, TypeKind};
use smallvec::SmallVec;

/// How an access to a part of the new slot becomes one to all of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// It does not.
    Plain,
    /// By shifts and masks on this type.
    Integer(Type),
    /// By taking out and putting in lanes, each of this many bytes.
    Vector(u64),
}

pub(super) fn choose(
    module: &Module,
    f: &Function,
    old: Type,
    partition: &Partition,
) -> (Type, Form) {
    let chooser = Chooser { module, f, partition, size: partition.end - partition.begin };
    let ty = chooser.natural_type(old);
    if let Some(bits) = chooser.as_integer(ty) {
        return (ty, Form::Integer(bits));
    }
    match chooser.vector_candidates().into_iter().find(|&vector| chooser.fits_lanes(vector)) {
        Some(vector) => (vector, Form::Vector(chooser.bits(f.cx.scalar(vector)) / 8)),
        None => (ty, Form::Plain),
    }
}

struct Chooser<'a> {
    module: &'a Module,
    f: &'a Function,
    partition: &'a Partition<'a>,
    size: u64,
}

impl Chooser<'_> {
    fn bits(&self, ty: Type) -> u64 {
        self.module.layout.size_in_bits(ty).min
    }

    fn is_whole(&self, slice: &Slice) -> bool {
        (slice.begin, slice.end) == (self.partition.begin, self.partition.end)
    }

    fn all_slices(&self) -> impl Iterator<Item = &Slice> {
        self.partition.slices.iter().chain(self.partition.tails)
    }

    fn whole_types(&self) -> impl Iterator<Item = Option<Type>> {
        let is_call = |slice: &&Slice| as_access(self.module, self.f, slice.user).is_some();
        let whole = self.partition.slices.iter().filter(move |s| self.is_whole(s) && !is_call(s));
        whole.map(|slice| accessed_type(self.f, slice.user))
    }

    fn is_native(&self, bits: u64) -> bool {
        self.module.layout.native_ints.iter().any(|&native| u64::from(native) == bits)
    }

    fn natural_type(&self, old: Type) -> Type {
        let (cx, size) = (self.f.cx, self.size);
        let is_odd = |ty: &Option<Type>| {
            ty.and_then(Type::int_bits)
                .is_some_and(|bits| bits % 8 != 0 || u64::from(bits / 8) > size)
        };
        let types = || self.whole_types().filter(|ty| !is_odd(ty));
        let common = types().next().flatten().filter(|&first| types().all(|ty| ty == Some(first)));
        let widest = types().flatten().filter(|ty| ty.is_int()).max_by_key(|ty| ty.int_bits());
        let covers = |&ty: &Type| self.module.layout.alloc_size(ty).min >= size;
        let part = || part_of(self.module, old, self.partition.begin, size);
        let found = common.filter(covers).or_else(part).or(widest.filter(covers));
        let is_int_array =
            |ty| matches!(cx.type_kind(ty), TypeKind::Array { element, .. } if element.is_int());
        match found {
            _ if found.is_none_or(is_int_array) && self.is_native(size.saturating_mul(8)) => {
                Type::int(size as u32 * 8)
            }
            Some(vector) if common == found && vector.is_vector() && !self.fits_lanes(vector) => {
                part()
                    .filter(|&other| other.is_vector() && self.fits_lanes(other))
                    .unwrap_or(vector)
            }
            _ => found.filter(covers).unwrap_or_else(|| cx.array_type(Type::I8, size)),
        }
    }

    /// Whether a call that fills, copies or marks the slot can be done in parts.
    fn is_pliable_call(&self, slice: &Slice) -> bool {
        as_access(self.module, self.f, slice.user).is_some_and(|access| {
            access == Access::Lifetime || slice.is_splittable && !is_volatile(self.f, slice.user)
        })
    }

    /// The integer type of its size, if every access can work on that and one needs all of it.
    fn as_integer(&self, ty: Type) -> Option<Type> {
        let (module, f, bits) = (self.module, self.f, self.bits(ty));
        if bits > Type::MAX_INT_BITS.into() || bits % 8 != 0 || bits == 0 {
            return None;
        }
        let integer = Some(Type::int(bits as u32)).filter(|&int| can_convert(module, ty, int))?;
        let mut has_whole = self.partition.slices.is_empty() && self.is_native(bits);
        for slice in self.all_slices() {
            let (begin, end) = (self.partition.begin, slice.end - self.partition.begin);
            let fits = match accessed_type(f, slice.user) {
                _ if as_access(module, f, slice.user) == Some(Access::Lifetime) => true,
                _ if end > bits / 8 => false,
                Some(accessed) => {
                    let is_whole = slice.begin == begin && end == bits / 8;
                    has_whole |= is_whole && !accessed.is_vector();
                    let converts = accessed.int_bits().map_or_else(
                        || is_whole && can_convert(module, ty, accessed),
                        |own| own % 8 == 0 && u64::from(own) <= bits,
                    );
                    converts && slice.begin >= begin && !is_volatile(f, slice.user)
                }
                None => self.is_pliable_call(slice),
            };
            if !fits {
                return None;
            }
        }
        has_whole.then_some(integer)
    }

    /// The vectors that it is accessed as, and those of the same size whose lanes it is accessed as.
    fn vector_candidates(&self) -> SmallVec<[Type; 4]> {
        let cx = self.f.cx;
        let mut found: SmallVec<[Type; 4]> =
            self.whole_types().flatten().filter(|ty| ty.is_vector()).collect();
        let Some(&first) = found.first() else { return found };
        let total = self.bits(first);
        if found.iter().any(|&other| self.bits(other) != total) {
            return SmallVec::new();
        }
        let accessed =
            self.partition.slices.iter().filter_map(|slice| accessed_type(self.f, slice.user));
        for lane in accessed.filter(|ty| ty.is_int() || ty.is_float()) {
            let bits = self.bits(lane);
            if bits != total && total.is_multiple_of(bits) && bits != self.bits(cx.scalar(first)) {
                found.push(cx.vector_type(lane, (total / bits) as u32, false));
            }
        }
        let pointers = found.iter().copied().find(|&ty| cx.scalar(ty).is_ptr());
        if let Some(pointers) = pointers {
            let is_only = found.iter().all(|&ty| ty == pointers || !cx.scalar(ty).is_ptr());
            return is_only.then_some(pointers).into_iter().collect();
        }
        if found.iter().any(|&ty| ty != first) {
            found.iter_mut().for_each(|ty| {
                *ty = cx.with_scalar(*ty, Type::int(self.bits(cx.scalar(*ty)) as u32))
            });
            found.sort_by_key(|&ty| cx.vector_len(ty));
        }
        found.dedup();
        found
    }

    fn fits_lanes(&self, vector: Type) -> bool {
        let (cx, f, &Partition { begin, end, .. }) = (self.f.cx, self.f, self.partition);
        let (lane, len) = (cx.scalar(vector), cx.vector_len(vector).map_or(0, |(len, _)| len));
        let width = self.bits(lane) / 8;
        let fits = |slice: &Slice| {
            let (from, to) = (slice.begin.max(begin) - begin, slice.end.min(end) - begin);
            if from % width != 0 || to % width != 0 || to / width > len.into() {
                return false;
            }
            let Some(accessed) = accessed_type(f, slice.user) else {
                return self.is_pliable_call(slice);
            };
            let count = ((to - from) / width) as u32;
            let part = if count == 1 { lane } else { cx.vector_type(lane, count, false) };
            let is_split = slice.begin < begin || slice.end > end;
            let accessed = if is_split { Type::int((to - from) as u32 * 8) } else { accessed };
            !is_volatile(f, slice.user) && can_convert(self.module, part, accessed)
        };
        self.bits(lane).is_multiple_of(8) && len <= u16::MAX.into() && self.all_slices().all(fits)
    }
}

/// A type for some bytes of another, if they are whole elements of it.
fn part_of(module: &Module, ty: Type, offset: u64, size: u64) -> Option<Type> {
    let (cx, size_of) = (module.cx, |ty| module.layout.alloc_size(ty).min);
    if offset == 0 && size_of(ty) == size {
        return Some(unwrapped(module, ty));
    }
    if offset.checked_add(size)? > size_of(ty) {
        return None;
    }
    match cx.type_kind(ty) {
        TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => {
            let width = Some(size_of(element)).filter(|&width| width > 0)?;
            (offset / width < cx.element_count(ty)?).then_some(())?;
            if offset % width + size <= width {
                return part_of(module, element, offset % width, size);
            }
            (offset.is_multiple_of(width) && size.is_multiple_of(width))
                .then(|| cx.array_type(element, size / width))
        }
        TypeKind::Struct { fields, packed } => {
            let offsets = &module.layout.struct_layout(ty).offsets;
            let first = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
            let inner = offset - offsets[first];
            if inner + size <= size_of(fields[first]) {
                return part_of(module, fields[first], inner, size);
            }
            let end = offsets.partition_point(|&start| start < offset + size);
            let is_clean =
                inner == 0 && offsets.get(end).is_none_or(|&start| start == offset + size);
            let part = cx.struct_type(&fields[first..end], packed);
            (is_clean && size_of(part) == size).then_some(part)
        }
        _ => None,
    }
}

/// The type inside an aggregate that has nothing else.
fn unwrapped(module: &Module, ty: Type) -> Type {
    let layout = &module.layout;
    let inner = match module.cx.type_kind(ty) {
        TypeKind::Array { element, .. } => Some(element),
        TypeKind::Struct { fields, .. } => {
            fields.iter().copied().find(|&field| layout.alloc_size(field).min > 0)
        }
        _ => None,
    };
    let fills = |&inner: &Type| {
        layout.alloc_size(inner).min >= layout.alloc_size(ty).min
            && layout.size_in_bits(inner).min >= layout.size_in_bits(ty).min
    };
    inner.filter(fills).map_or(ty, |inner| unwrapped(module, inner))
}
