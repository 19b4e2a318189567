//! Where arguments and results are passed: the procedure-call standard, and Apple's variant.

use crate::machine::Class;
use crate::shape::{Lanes, leaf_parts, leaves, width};
use litkit_aarch64::{Reg, Size};
use litkit_ir::{Attr, AttrSet, CallingConv, Module, Type};
use smallvec::SmallVec;

/// Has the address for a result that does not fit into registers.
pub(crate) const RESULT_ADDRESS: Reg = Reg::x(8);
pub(crate) const ARGUMENT_REGISTERS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Location {
    Reg(Reg),
    /// So much, at an offset from the caller's stack pointer.
    Stack(Size, u32),
    /// The bytes that a `byval` pointer points to: how many, and at which offset.
    Copied(u64, u32),
}

/// One for each register that holds the value.
pub(crate) type Locations = SmallVec<[Location; 4]>;

pub(crate) struct Assigner<'a> {
    module: &'a Module,
    is_apple: bool,
    general: &'static [u32],
    floats: &'static [u32],
    /// How many of each are taken.
    pub used: [usize; 2],
    pub stack: u32,
}

impl<'a> Assigner<'a> {
    /// The error names the convention.
    pub(crate) fn new(
        module: &'a Module,
        is_apple: bool,
        convention: CallingConv,
    ) -> Result<Self, String> {
        use CallingConv as C;
        const FIRST: &[u32] = &[0, 1, 2, 3, 4, 5, 6, 7];
        let (general, floats): (&[u32], &[u32]) = match convention {
            C::C | C::FAST | C::COLD | C::SWIFT | C::TAIL | C::SWIFTTAIL | C::CXX_FAST_TLS => {
                (FIRST, FIRST)
            }
            C::PRESERVE_MOST | C::PRESERVE_ALL | C::AARCH64_VECTOR_PCS => (FIRST, FIRST),
            C::PRESERVE_NONE => (
                &[
                    20, 21, 22, 23, 24, 25, 26, 27, 28, 0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14,
                    9,
                ],
                FIRST,
            ),
            _ => {
                let name =
                    convention.name().map_or_else(|| format!("cc{}", convention.0), String::from);
                return Err(format!("the calling convention {name}"));
            }
        };
        Ok(Assigner { module, is_apple, general, floats, used: [0, 0], stack: 0 })
    }

    /// `None` if it is returned in memory.
    pub(crate) fn result(module: &Module, ty: Type) -> Option<Locations> {
        let mut assigner = Assigner::new(module, true, CallingConv::C).ok()?;
        let locations = assigner.argument(ty, AttrSet::default(), false);
        (assigner.stack == 0).then_some(locations)
    }

    fn on_stack(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.stack.next_multiple_of(align);
        self.stack = offset.saturating_add(bytes);
        offset
    }

    pub(crate) fn argument(&mut self, ty: Type, attrs: AttrSet, is_variadic: bool) -> Locations {
        let (cx, layout, mut locations) = (self.module.cx, &self.module.layout, Locations::new());
        let mut stack_align = 0;
        if !attrs.is_empty() {
            stack_align = attrs.int(cx, Attr::AlignStack).unwrap_or(0).min(16) as u32;
            let special = [
                (Attr::StructRet, 8),
                (Attr::Nest, 15),
                (Attr::SwiftSelf, 20),
                (Attr::SwiftAsync, 22),
            ];
            if let Some(&(_, number)) = special.iter().find(|(attr, _)| attrs.has(cx, *attr)) {
                return Locations::from_elem(Location::Reg(Reg::x(number)), 1);
            }
            if let Some(pointee) = attrs.ty(cx, Attr::ByVal) {
                let (size, align) = (
                    layout.alloc_size(pointee).min,
                    attrs.align(cx).unwrap_or(layout.abi_align(pointee)),
                );
                let offset = self.on_stack(
                    size.next_multiple_of(8).min(u32::MAX.into()) as u32,
                    align.bytes().clamp(8, 16) as u32,
                );
                return Locations::from_elem(Location::Copied(size, offset), 1);
            }
        }
        let mut members = SmallVec::<[Type; 4]>::new();
        if ty.is_aggregate() || ty.is_vector() {
            leaves(cx, layout, ty, 0, &mut |leaf, _| members.push(leaf))
        } else {
            members.extend((ty != Type::VOID).then_some(ty))
        }
        let is_in_memory = is_variadic && self.is_apple;
        // An array of one type stands for a C struct, which is all in registers or all on the stack.
        if ty.is_array() && members.windows(2).all(|pair| pair[0] == pair[1]) {
            members.first().inspect(|&&member| {
                self.block(member, members.len(), stack_align, is_in_memory, &mut locations)
            });
        } else {
            members.iter().for_each(|&member| self.single(member, is_in_memory, &mut locations));
        }
        locations
    }

    /// The class of a leaf's parts, their number, and the size of each in memory.
    fn parts(&self, leaf: Type) -> (Class, usize, Size) {
        let (class, count) = leaf_parts(self.module.cx, leaf);
        let size = match Lanes::of(self.module.cx, leaf) {
            Some(lanes) => {
                if lanes.bytes() > 8 {
                    Size::Q
                } else {
                    Size::D
                }
            }
            None => Size::of_bits(width(leaf).min(if class == Class::General { 64 } else { 128 })),
        };
        (class, count, size)
    }

    /// Takes that many registers, or else none from now on.
    fn registers(&mut self, class: Class, count: usize, locations: &mut Locations) -> bool {
        let is_float = class != Class::General;
        let (all, used) = (
            if is_float { self.floats } else { self.general },
            &mut self.used[usize::from(is_float)],
        );
        let taken = all.get(*used..*used + count);
        *used = (*used + count).min(all.len());
        let reg = if is_float { Reg::v } else { Reg::x };
        locations.extend(taken.into_iter().flatten().map(|&number| Location::Reg(reg(number))));
        taken.is_some()
    }

    fn single(&mut self, leaf: Type, is_in_memory: bool, locations: &mut Locations) {
        let (class, count, size) = self.parts(leaf);
        if class == Class::General && count > 1 {
            self.used[0] = self.used[0]
                .next_multiple_of(if self.is_apple { 1 } else { 2 })
                .min(self.general.len());
            if count == 2 {
                return self.block(leaf, 1, 16, is_in_memory, locations);
            }
        }
        for _ in 0..count {
            if is_in_memory || !self.registers(class, 1, locations) {
                let room =
                    if self.is_apple && !is_in_memory { size.bytes() } else { size.bytes().max(8) };
                let size = if class == Class::General { Size::of_bits(8 * room) } else { size };
                locations.push(Location::Stack(size, self.on_stack(room, room)));
            }
        }
    }

    fn block(
        &mut self,
        member: Type,
        members: usize,
        align: u32,
        is_in_memory: bool,
        locations: &mut Locations,
    ) {
        let (class, count, size) = self.parts(member);
        if is_in_memory || !self.registers(class, count * members, locations) {
            let least = if self.is_apple && !is_in_memory { 1 } else { 8 };
            self.on_stack(0, align.max(least).max(size.bytes()));
            for _ in 0..count * members {
                locations.push(Location::Stack(size, self.on_stack(size.bytes(), 1)));
            }
            self.on_stack(0, least);
        }
    }
}
