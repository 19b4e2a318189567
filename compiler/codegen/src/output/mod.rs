//! From finished machine functions and the module's globals to what [`litkit_emit`] writes.

mod code;
mod debug_info;
mod globals;
mod sections;

pub(crate) use code::PRINTER;

use crate::machine::MachineFunction;
use crate::symbols::{self, helper_variable, symbol};
use crate::target::Target;
use debug_info::Files;
use litkit_emit::{Data, DataName, Datum, Place, Section, SectionKind, SymbolId, Unit, elf};
use litkit_ir::{Global, Linkage, Module};
use rustc_hash::FxHashMap;
use sections::Sections;

/// A function, written.
pub(crate) enum Piece {
    Text(Vec<u8>),
    Object(Box<elf::Piece>),
}

/// What all functions are written with.
pub(crate) struct Output<'a> {
    pub unit: Unit,
    sections: Sections<'a>,
    files: Files,
    /// The pointers through which exception tables name personalities and types.
    pointers: FxHashMap<Global, SymbolId>,
}

/// Of a function that has a table for it to read.
fn personality(module: &Module, target: &Target, f: &MachineFunction) -> Option<Global> {
    let routine =
        module[f.global].as_function()?.personality.filter(|_| !f.exceptions.chains.is_empty())?;
    crate::data::fold(module, target, routine)?.base
}

impl<'a> Output<'a> {
    /// All that functions refer to must have a global by now. The error names a global and a construct.
    pub(crate) fn new<'f>(
        module: &'a Module,
        target: &'a Target,
        functions: impl Iterator<Item = &'f MachineFunction> + Clone,
    ) -> Result<Self, (Global, String)> {
        let unit = Unit {
            source_name: module.source_filename.clone(),
            is_apple: target.is_apple,
            asm: module.asm.clone(),
            ..Unit::default()
        };
        let mut output = Output {
            unit,
            sections: Sections::new(module, target),
            files: Files::default(),
            pointers: FxHashMap::default(),
        };
        globals::add(module, target, &output.sections, &mut output.unit)?;
        for f in functions.clone() {
            symbols::group(module, target, f.global);
            personality(module, target, f)
                .filter(|_| !target.is_apple)
                .inspect(|&routine| output.add_pointer(module, target, routine, true));
            f.exceptions
                .types
                .iter()
                .flatten()
                .for_each(|&ty| output.add_pointer(module, target, ty, false));
        }
        output.unit.symbols = symbols::table(module, target);
        functions.clone().zip(0..).for_each(|(f, number)| {
            output.unit.symbols[symbol(f.global).0 as usize].number = number
        });
        output.files = debug_info::describe(module, functions, &mut output.unit);
        Ok(output)
    }

    /// All objects share one pointer to a personality.
    fn add_pointer(
        &mut self,
        module: &Module,
        target: &Target,
        global: Global,
        is_personality: bool,
    ) {
        if self.pointers.contains_key(&global) {
            return;
        }
        let pointer = match is_personality && !module[global].linkage.is_local() {
            true => helper_variable(
                module,
                &[b"DW.ref.", module.name(global)].concat(),
                Linkage::LinkOnceOdr,
            ),
            false => helper_variable(
                module,
                format!("DW.stub.{}", self.pointers.len()).as_bytes(),
                Linkage::Private,
            ),
        };
        let section = match symbols::group(module, target, pointer) {
            None => Section::named(
                if target.is_apple { "__DATA,__const" } else { ".data.rel.ro" },
                SectionKind::Data,
            ),
            group => Section {
                name: [b".data.", module.name(pointer)].concat().into(),
                group,
                ..Section::named("", SectionKind::Data)
            },
        };
        let contents = vec![Datum::address(8, Place::Symbol(symbol(global)))];
        self.unit.data.push(Data {
            name: DataName::Symbol(symbol(pointer)),
            section,
            align_log2: 3,
            contents,
        });
        self.pointers.insert(global, symbol(pointer));
    }
}
