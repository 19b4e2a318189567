//! The words for the numbers in debug-info nodes: DWARF's constants and LLVM's flags.

/// Words for numbers, as runs of consecutive values.
#[derive(Debug)]
pub struct Names {
    pub prefix: &'static str,
    /// What an error calls one.
    pub what: &'static str,
    pub max: u64,
    runs: &'static [(u64, &'static [&'static str])],
}

impl Names {
    /// Without the prefix.
    pub fn name(&self, value: u64) -> Option<&'static str> {
        let in_run = |&(start, words): &(u64, &[&'static str])| {
            words.get(usize::try_from(value.checked_sub(start)?).ok()?).copied()
        };
        self.runs.iter().find_map(in_run)
    }

    /// With the prefix.
    pub fn value(&self, word: &[u8]) -> Option<u64> {
        let word = word.strip_prefix(self.prefix.as_bytes())?;
        self.runs.iter().find_map(|&(start, words)| {
            Some(start + words.iter().position(|other| other.as_bytes() == word)? as u64)
        })
    }

    /// The value of a word that is known to exist, without its prefix: for `const` items.
    pub const fn of(&self, word: &str) -> u64 {
        let (mut run, mut index) = (0, 0);
        loop {
            let (start, words) = self.runs[run];
            if words[index].eq_ignore_ascii_case(word) {
                return start + index as u64;
            }
            (run, index) = if index + 1 < words.len() { (run, index + 1) } else { (run + 1, 0) };
        }
    }
}

macro_rules! names {
    ($name:ident $prefix:literal $what:literal max $max:literal; $($start:literal: $($word:ident)+;)*) => {
        pub const $name: Names = Names {
            prefix: $prefix,
            what: $what,
            max: $max,
            runs: &[$(($start, &[$(stringify!($word),)+]),)*],
        };
    };
}

names! {
    TAG "DW_TAG_" "DWARF tag" max 0xffff;
    0: null array_type class_type entry_point enumeration_type formal_parameter;
    0x08: imported_declaration;
    0x0a: label lexical_block;
    0x0d: member;
    0x0f: pointer_type reference_type compile_unit string_type structure_type;
    0x15:
        subroutine_type typedef union_type unspecified_parameters variant common_block
        common_inclusion inheritance inlined_subroutine module ptr_to_member_type set_type
        subrange_type with_stmt access_declaration base_type catch_block const_type constant
        enumerator file_type friend namelist namelist_item packed_type subprogram
        template_type_parameter template_value_parameter thrown_type try_block variant_part
        variable volatile_type dwarf_procedure restrict_type interface_type namespace
        imported_module unspecified_type partial_unit imported_unit;
    0x3f:
        condition shared_type type_unit rvalue_reference_type template_alias coarray_type
        generic_subrange dynamic_type atomic_type call_site call_site_parameter skeleton_unit
        immutable_type;
    0x4081: MIPS_loop;
    0x4101:
        format_label function_template class_template GNU_BINCL GNU_EINCL
        GNU_template_template_param GNU_template_parameter_pack GNU_formal_parameter_pack
        GNU_call_site GNU_call_site_parameter;
    0x4200: APPLE_property;
    0x4300: LLVM_ptrauth_type;
    0x6000: LLVM_annotation;
}

names! {
    ENCODING "DW_ATE_" "DWARF type attribute encoding" max 0xff;
    1:
        address boolean complex_float float signed signed_char unsigned unsigned_char
        imaginary_float packed_decimal numeric_string edited signed_fixed unsigned_fixed
        decimal_float UTF UCS ASCII;
    0x81:
        HP_complex_float HP_float128 HP_complex_float128 HP_floathpintel HP_imaginary_float90
        HP_imaginary_float128;
}

names! {
    VIRTUALITY "DW_VIRTUALITY_" "DWARF virtuality code" max 2;
    0: none virtual pure_virtual;
}

names! {
    LANGUAGE "DW_LANG_" "DWARF language" max 0xffff;
    1:
        C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95
        Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell C_plus_plus_03
        C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 Fortran08
        RenderScript BLISS Kotlin Zig Crystal;
    0x2a:
        C_plus_plus_17 C_plus_plus_20 C17 Fortran18 Ada2005 Ada2012 HIP Assembly C_sharp Mojo GLSL
        GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL;
    0x3d: Metal;
    0x40: Ruby Move Hylo;
    0x8001: Mips_Assembler;
    0x8e57: GOOGLE_RenderScript;
    0xb000: BORLAND_Delphi;
}

names! {
    LANGUAGE_NAME "DW_LNAME_" "DWARF source language name" max 0xffffffff;
    1:
        Ada BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2
        Modula3 ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC
        Zig Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby Move Hylo;
    0x2c: Metal;
}

names! {
    CONVENTION "DW_CC_" "DWARF calling convention" max 0xff;
    1: normal program nocall pass_by_reference pass_by_value;
    0x40: GNU_renesas_sh GNU_borland_fastcall_i386;
    0xb0:
        BORLAND_safecall BORLAND_stdcall BORLAND_pascal BORLAND_msfastcall BORLAND_msreturn
        BORLAND_thiscall BORLAND_fastcall;
    0xc0:
        LLVM_vectorcall LLVM_Win64 LLVM_X86_64SysV LLVM_AAPCS LLVM_AAPCS_VFP LLVM_IntelOclBicc
        LLVM_SpirFunction LLVM_DeviceKernel LLVM_Swift LLVM_PreserveMost LLVM_PreserveAll
        LLVM_X86RegCall LLVM_M68kRTD LLVM_PreserveNone LLVM_RISCVVectorCall LLVM_SwiftTail
        LLVM_RISCVVLSCall;
    0xff: GDB_IBM_OpenCL;
}

names! {
    MACINFO "DW_MACINFO_" "DWARF macinfo type" max 0xff;
    1: define undef start_file end_file;
    0xff: vendor_ext;
}

names! {
    ENUM_KIND "DW_APPLE_ENUM_KIND_" "DWARF enum kind code" max 1;
    0: Closed Open;
}

names! {
    CHECKSUM "CSK_" "checksum kind" max 3;
    1: MD5 SHA1 SHA256;
}

names! {
    EMISSION "" "emission kind" max 3;
    0: NoDebug FullDebug LineTablesOnly DebugDirectivesOnly;
}

names! {
    NAME_TABLE "" "nameTable kind" max 3;
    0: Default GNU None Apple;
}

names! {
    FIXED_POINT "" "fixed-point kind" max 2;
    0: Binary Decimal Rational;
}

names! {
    OPERATION "DW_OP_" "DWARF op" max 0xffff;
    0x03: addr;
    0x06: deref;
    0x08:
        const1u const1s const2u const2s const4u const4s const8u const8s constu consts dup drop over
        pick swap rot xderef abs and div minus mod mul neg not or plus plus_uconst shl shr shra xor
        bra eq ge gt le lt ne skip lit0 lit1 lit2 lit3 lit4 lit5 lit6 lit7 lit8 lit9 lit10 lit11
        lit12 lit13 lit14 lit15 lit16 lit17 lit18 lit19 lit20 lit21 lit22 lit23 lit24 lit25 lit26
        lit27 lit28 lit29 lit30 lit31 reg0 reg1 reg2 reg3 reg4 reg5 reg6 reg7 reg8 reg9 reg10 reg11
        reg12 reg13 reg14 reg15 reg16 reg17 reg18 reg19 reg20 reg21 reg22 reg23 reg24 reg25 reg26
        reg27 reg28 reg29 reg30 reg31 breg0 breg1 breg2 breg3 breg4 breg5 breg6 breg7 breg8 breg9
        breg10 breg11 breg12 breg13 breg14 breg15 breg16 breg17 breg18 breg19 breg20 breg21 breg22
        breg23 breg24 breg25 breg26 breg27 breg28 breg29 breg30 breg31 regx fbreg bregx piece
        deref_size xderef_size nop push_object_address call2 call4 call_ref form_tls_address
        call_frame_cfa bit_piece implicit_value stack_value implicit_pointer addrx constx
        entry_value const_type regval_type deref_type xderef_type convert reinterpret;
    0xe0: GNU_push_tls_address;
    0xed: WASM_location;
    0xf2: GNU_implicit_pointer GNU_entry_value;
    0xfb: GNU_addr_index GNU_const_index;
    0x1000:
        LLVM_fragment LLVM_convert LLVM_tag_offset LLVM_entry_value LLVM_implicit_pointer LLVM_arg
        LLVM_extract_bits_sext LLVM_extract_bits_zext;
}

/// The `DIFlag…` words, in printing order. A word comes before those that it implies.
pub const FLAGS: &[(&str, u32)] = &[
    ("Public", 3),
    ("Private", 1),
    ("Protected", 2),
    ("VirtualInheritance", 3 << 16),
    ("SingleInheritance", 1 << 16),
    ("MultipleInheritance", 2 << 16),
    ("IndirectVirtualBase", 1 << 2 | 1 << 5),
    ("FwdDecl", 1 << 2),
    ("AppleBlock", 1 << 3),
    ("ReservedBit4", 1 << 4),
    ("Virtual", 1 << 5),
    ("Artificial", 1 << 6),
    ("Explicit", 1 << 7),
    ("Prototyped", 1 << 8),
    ("ObjcClassComplete", 1 << 9),
    ("ObjectPointer", 1 << 10),
    ("Vector", 1 << 11),
    ("StaticMember", 1 << 12),
    ("LValueReference", 1 << 13),
    ("RValueReference", 1 << 14),
    ("ExportSymbols", 1 << 15),
    ("IntroducedVirtual", 1 << 18),
    ("BitField", 1 << 19),
    ("NoReturn", 1 << 20),
    ("TypePassByValue", 1 << 22),
    ("TypePassByReference", 1 << 23),
    ("EnumClass", 1 << 24),
    ("Thunk", 1 << 25),
    ("NonTrivial", 1 << 26),
    ("BigEndian", 1 << 27),
    ("LittleEndian", 1 << 28),
    ("AllCallsDescribed", 1 << 29),
];

/// The `DISPFlag…` words, in printing order.
pub const SUBPROGRAM_FLAGS: &[(&str, u32)] = &[
    ("Virtual", 1),
    ("PureVirtual", 1 << 1),
    ("LocalToUnit", 1 << 2),
    ("Definition", 1 << 3),
    ("Optimized", 1 << 4),
    ("Pure", 1 << 5),
    ("Elemental", 1 << 6),
    ("Recursive", 1 << 7),
    ("MainSubprogram", 1 << 8),
    ("Deleted", 1 << 9),
    ("ObjCDirect", 1 << 11),
];

pub const FLAG_FORWARD_DECLARATION: u64 = 1 << 2;
pub const SUBPROGRAM_VIRTUALITY: u64 = 3;
pub const SUBPROGRAM_LOCAL: u64 = 1 << 2;
pub const SUBPROGRAM_DEFINITION: u64 = 1 << 3;
pub const SUBPROGRAM_OPTIMIZED: u64 = 1 << 4;

/// The operations of a `DIExpression`.
pub mod op {
    use super::OPERATION;

    pub const DEREF: u64 = OPERATION.of("deref");
    pub const CONSTU: u64 = OPERATION.of("constu");
    pub const CONSTS: u64 = OPERATION.of("consts");
    pub const PLUS_UCONST: u64 = OPERATION.of("plus_uconst");
    pub const STACK_VALUE: u64 = OPERATION.of("stack_value");
    pub const FRAGMENT: u64 = OPERATION.of("LLVM_fragment");
    pub const CONVERT: u64 = OPERATION.of("LLVM_convert");
    pub const ENTRY_VALUE: u64 = OPERATION.of("LLVM_entry_value");
    pub const ARG: u64 = OPERATION.of("LLVM_arg");

    /// How many arguments follow an operation.
    pub(crate) fn argument_count(op: u64) -> usize {
        match OPERATION.name(op).unwrap_or_default() {
            "LLVM_convert" | "LLVM_fragment" | "bregx" => 2,
            "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" => 2,
            "constu" | "consts" | "deref_size" | "plus_uconst" | "regx" => 1,
            "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg" => 1,
            name => name.starts_with("breg").into(),
        }
    }

    /// Each operation with its arguments. The last may be cut short.
    pub fn split(mut elements: &[u64]) -> impl Iterator<Item = &[u64]> {
        std::iter::from_fn(move || {
            let len = 1 + argument_count(*elements.first()?);
            elements.split_off(..len.min(elements.len()))
        })
    }

    /// Whether an expression is well formed.
    pub fn is_valid(elements: &[u64]) -> bool {
        let mut start = 0;
        for operation in split(elements) {
            let rest = &elements[start + operation.len()..];
            let name = OPERATION.name(operation[0]).unwrap_or_default();
            let names_register = name.starts_with("reg") || name.starts_with("breg");
            let valid =
                match name {
                    _ if operation.len() <= argument_count(operation[0]) => false,
                    "regx" | "bregx" => true,
                    _ if names_register && name != "regval_type" => return true,
                    "LLVM_fragment" => rest.is_empty(),
                    "stack_value" => matches!(rest, [] | [FRAGMENT, ..]),
                    "swap" => elements.len() > 1,
                    "LLVM_entry_value" => {
                        return matches!(elements[..start], [] | [ARG, 0]) && operation[1] == 1;
                    }
                    "constu" | "consts" | "plus_uconst" | "plus" | "minus" | "mul" | "div"
                    | "mod" => true,
                    "or" | "and" | "xor" | "shl" | "shr" | "shra" | "not" | "neg" | "abs" => true,
                    "deref" | "deref_size" | "xderef" | "lit0" | "dup" | "over" | "rot"
                    | "drop" => true,
                    "eq" | "ne" | "gt" | "ge" | "lt" | "le" | "push_object_address" => true,
                    _ => name.starts_with("LLVM_"),
                };
            if !valid {
                return false;
            }
            start += operation.len();
        }
        true
    }
}
