//! The table of debug-info nodes, from which they are read, printed and queried.

use super::dwarf::{self, Names};
use crate::Metadata;
use smallvec::{SmallVec, smallvec};

keywords! {
    Field {
        Align = "align", Allocated = "allocated", Annotations = "annotations",
        Apinotes = "apinotes", Arg = "arg", Associated = "associated", AtomGroup = "atomGroup",
        AtomRank = "atomRank", Attributes = "attributes", BaseType = "baseType", Bias = "bias",
        BitStride = "bitStride", Cc = "cc", Checksum = "checksum", ChecksumKind = "checksumkind",
        Column = "column", ConfigMacros = "configMacros", ContainingType = "containingType",
        CoroSuspendIdx = "coroSuspendIdx", Count = "count", DataLocation = "dataLocation",
        DataSize = "dataSize", DebugInfoForProfiling = "debugInfoForProfiling",
        Declaration = "declaration", Defaulted = "defaulted", Denominator = "denominator",
        Directory = "directory", Discriminator = "discriminator",
        DwarfAddressSpace = "dwarfAddressSpace", DwoId = "dwoId", Elements = "elements",
        EmissionKind = "emissionKind", Encoding = "encoding", Entity = "entity",
        EnumKind = "enumKind", Enums = "enums", ExportSymbols = "exportSymbols", Expr = "expr",
        ExtraData = "extraData", Factor = "factor", File = "file", Filename = "filename",
        Flags = "flags", Getter = "getter", Globals = "globals", Header = "header",
        Identifier = "identifier", Imports = "imports", IncludePath = "includePath",
        InlinedAt = "inlinedAt", IsArtificial = "isArtificial", IsDecl = "isDecl",
        IsDefinition = "isDefinition", IsImplicitCode = "isImplicitCode", IsLocal = "isLocal",
        IsOptimized = "isOptimized", IsUnsigned = "isUnsigned",
        KeyInstructions = "keyInstructions", Kind = "kind", Language = "language", Line = "line",
        LinkageName = "linkageName", LowerBound = "lowerBound", Macros = "macros", Name = "name",
        NameTableKind = "nameTableKind", Nodes = "nodes",
        NumExtraInhabitants = "num_extra_inhabitants", Numerator = "numerator", Offset = "offset",
        Operands = "operands", Producer = "producer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthIsaPointer = "ptrAuthIsaPointer", PtrAuthKey = "ptrAuthKey",
        RangesBaseAddress = "rangesBaseAddress", Rank = "rank", RetainedNodes = "retainedNodes",
        RetainedTypes = "retainedTypes", RuntimeLang = "runtimeLang",
        RuntimeVersion = "runtimeVersion", Scope = "scope", ScopeLine = "scopeLine", Sdk = "sdk",
        Setter = "setter", Size = "size", Source = "source",
        SourceLanguageName = "sourceLanguageName", SourceLanguageVersion = "sourceLanguageVersion",
        Specification = "specification", SpFlags = "spFlags",
        SplitDebugFilename = "splitDebugFilename", SplitDebugInlining = "splitDebugInlining",
        Stride = "stride", StringLength = "stringLength",
        StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression", Sysroot = "sysroot", Tag = "tag",
        TargetFuncName = "targetFuncName", TemplateParams = "templateParams",
        ThisAdjustment = "thisAdjustment", ThrownTypes = "thrownTypes", Type = "type",
        Types = "types", Unit = "unit", UpperBound = "upperBound", Value = "value", Var = "var",
        VirtualIndex = "virtualIndex", VtableHolder = "vtableHolder",
    }
}

/// How a field is written, and what its [`Metadata`] word holds.
#[derive(Clone, Copy, Debug)]
pub enum FieldType {
    /// A number, with its limit.
    Unsigned(u64),
    /// A number: the bits of an `i64`.
    I32,
    /// A number.
    Bool,
    /// A number that may be written as a word.
    Named(&'static Names),
    /// A number: [`dwarf::FLAGS`].
    Flags,
    /// A number: [`dwarf::SUBPROGRAM_FLAGS`].
    SubprogramFlags,
    /// A string; null if it is empty.
    Text,
    NonEmptyText,
    /// A string, which may be empty, or null.
    OptionalText,
    /// Any metadata, or null.
    Any,
    /// Any metadata.
    Ref,
    /// The last field: it and all operands after it.
    List,
    /// Any metadata; a signed integer stands for an `i64` constant.
    Bound,
    /// As `Bound`, but a constant prints with its type.
    ConstantBound,
    /// Any metadata; a signed integer stands for a `DIExpression` that pushes it.
    ExprBound,
    /// Any metadata; an unsigned integer stands for an `i64` constant, and 0 for null.
    Size,
    /// An integer constant of any width.
    BigInt,
    /// An `i64` constant, or null.
    OptionalU32,
    /// An `i64` constant from [`dwarf::ENUM_KIND`], or null.
    OptionalEnumKind,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    pub field: Field,
    pub ty: FieldType,
    pub required: bool,
    /// It is printed even if it has its default.
    pub always: bool,
    /// The number that it holds if it is not written.
    pub default: u32,
}

impl FieldSpec {
    const fn of(ty: FieldType) -> FieldSpec {
        FieldSpec { field: Field::Tag, ty, required: false, always: false, default: 0 }
    }

    const fn required(self) -> FieldSpec {
        FieldSpec { required: true, ..self }
    }

    const fn always(self) -> FieldSpec {
        FieldSpec { always: true, ..self }
    }

    const fn default(self, default: u32) -> FieldSpec {
        FieldSpec { default, ..self }
    }
}

const U8: FieldSpec = FieldSpec::of(FieldType::Unsigned(u8::MAX as u64));
const U16: FieldSpec = FieldSpec::of(FieldType::Unsigned(u16::MAX as u64));
const U32: FieldSpec = FieldSpec::of(FieldType::Unsigned(u32::MAX as u64));
const U64: FieldSpec = FieldSpec::of(FieldType::Unsigned(u64::MAX));
const PTR_AUTH_KEY: FieldSpec = FieldSpec::of(FieldType::Unsigned(7));
const TAG: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::TAG));
const ENCODING: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::ENCODING));
const FIXED_POINT: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::FIXED_POINT));
const LANGUAGE: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::LANGUAGE));
const LANGUAGE_NAME: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::LANGUAGE_NAME));
const CONVENTION: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::CONVENTION));
const CHECKSUM: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::CHECKSUM));
const EMISSION: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::EMISSION));
const NAME_TABLE: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::NAME_TABLE));
const MACINFO: FieldSpec = FieldSpec::of(FieldType::Named(&dwarf::MACINFO));
const I32: FieldSpec = FieldSpec::of(FieldType::I32);
const BOOL: FieldSpec = FieldSpec::of(FieldType::Bool);
const TEXT: FieldSpec = FieldSpec::of(FieldType::Text);
const NON_EMPTY_TEXT: FieldSpec = FieldSpec::of(FieldType::NonEmptyText);
const OPTIONAL_TEXT: FieldSpec = FieldSpec::of(FieldType::OptionalText);
const ANY: FieldSpec = FieldSpec::of(FieldType::Any);
const REF: FieldSpec = FieldSpec::of(FieldType::Ref);
const LIST: FieldSpec = FieldSpec::of(FieldType::List);
const BOUND: FieldSpec = FieldSpec::of(FieldType::Bound);
const EXPR_BOUND: FieldSpec = FieldSpec::of(FieldType::ExprBound);
const CONSTANT_BOUND: FieldSpec = FieldSpec::of(FieldType::ConstantBound);
const SIZE: FieldSpec = FieldSpec::of(FieldType::Size);
const BIG_INT: FieldSpec = FieldSpec::of(FieldType::BigInt);
const FLAGS: FieldSpec = FieldSpec::of(FieldType::Flags);
const SUBPROGRAM_FLAGS: FieldSpec = FieldSpec::of(FieldType::SubprogramFlags);
const OPTIONAL_U32: FieldSpec = FieldSpec::of(FieldType::OptionalU32);
const OPTIONAL_ENUM_KIND: FieldSpec = FieldSpec::of(FieldType::OptionalEnumKind);

/// Where each field is stored, by [`Field`]; `ABSENT` for those that a kind lacks.
type Slots = [u8; Field::ALL.len()];
const ABSENT: u8 = u8::MAX;

const fn assign_slots(first: &[Field], all: &[Field]) -> Slots {
    let mut slots = [ABSENT; Field::ALL.len()];
    let (mut seen, mut next) = (0, 0);
    while seen < first.len() + all.len() {
        let field = if seen < first.len() { first[seen] } else { all[seen - first.len()] };
        if slots[field as usize] == ABSENT {
            slots[field as usize] = next;
            next += 1;
        }
        seen += 1;
    }
    slots
}

/// Fields are listed in printing order. They are stored, and the nodes in them numbered, in the
/// same order, except that those in `first(…)` come first.
macro_rules! nodes {
    ($($kind:ident $name:literal tag($tag:literal) first($($first:ident)*) {
        $($field:ident: $spec:expr,)*
    })*) => {
        keywords! {
            NodeKind { $($kind = $name,)* }
        }

        impl NodeKind {
            /// In printing order. A tuple and an expression have none.
            #[inline]
            pub fn fields(self) -> &'static [FieldSpec] {
                static FIELDS: &[&[FieldSpec]] =
                    &[$(&[$(FieldSpec { field: Field::$field, ..$spec },)*],)*];
                FIELDS[self as usize]
            }

            /// The index of the operand that holds a field.
            #[inline]
            pub fn slot(self, field: Field) -> Option<usize> {
                static SLOTS: [Slots; NodeKind::ALL.len()] =
                    [$(assign_slots(&[$(Field::$first,)*], &[$(Field::$field,)*]),)*];
                let slot = SLOTS[self as usize][field as usize];
                (slot != ABSENT).then_some(slot.into())
            }

            pub(super) fn implied_tag(self) -> Option<u64> {
                Some(match self { $(NodeKind::$kind => $tag,)* }).filter(|&tag| tag != 0)
            }
        }
    };
}

nodes! {
    Tuple "" tag(0) first() {}
    Expression "DIExpression" tag(0) first() {}
    AssignId "DIAssignID" tag(0) first() {}
    Location "DILocation" tag(0) first(Scope InlinedAt) {
        Line: U32.always(), Column: U16, Scope: REF.required().always(), InlinedAt: ANY,
        IsImplicitCode: BOOL, AtomGroup: U64, AtomRank: U8,
    }
    Generic "GenericDINode" tag(0) first() {
        Tag: TAG.required().always(), Header: TEXT, Operands: LIST,
    }
    Subrange "DISubrange" tag(0x21) first() {
        Count: BOUND, LowerBound: BOUND, UpperBound: BOUND, Stride: BOUND,
    }
    GenericSubrange "DIGenericSubrange" tag(0x45) first() {
        Count: EXPR_BOUND, LowerBound: EXPR_BOUND, UpperBound: EXPR_BOUND, Stride: EXPR_BOUND,
    }
    Enumerator "DIEnumerator" tag(0x28) first() {
        Name: TEXT.required().always(), Value: BIG_INT.required().always(), IsUnsigned: BOOL,
    }
    BasicType "DIBasicType" tag(0) first() {
        Tag: TAG.default(0x24), Name: TEXT, Size: SIZE, Align: U32, DataSize: U32,
        Encoding: ENCODING, NumExtraInhabitants: U32, Flags: FLAGS,
    }
    FixedPointType "DIFixedPointType" tag(0) first() {
        Tag: TAG.default(0x24), Name: TEXT, Size: SIZE, Align: U32, Encoding: ENCODING,
        Flags: FLAGS, Kind: FIXED_POINT.always(), Factor: I32, Numerator: BIG_INT,
        Denominator: BIG_INT,
    }
    StringType "DIStringType" tag(0) first(Size) {
        Tag: TAG.default(0x12), Name: TEXT, StringLength: ANY, StringLengthExpression: ANY,
        StringLocationExpression: ANY, Size: SIZE, Align: U32, Encoding: ENCODING,
    }
    DerivedType "DIDerivedType" tag(0) first(File Scope Size Offset) {
        Tag: TAG.required().always(), Name: TEXT, Scope: ANY, File: ANY, Line: U32,
        BaseType: ANY.required().always(), Size: SIZE, Align: U32, Offset: SIZE, Flags: FLAGS,
        ExtraData: ANY, DwarfAddressSpace: OPTIONAL_U32, Annotations: ANY, PtrAuthKey: PTR_AUTH_KEY,
        PtrAuthIsAddressDiscriminated: BOOL, PtrAuthExtraDiscriminator: U16,
        PtrAuthIsaPointer: BOOL, PtrAuthAuthenticatesNullValues: BOOL,
    }
    SubrangeType "DISubrangeType" tag(0x21) first(File Scope) {
        Name: TEXT, Scope: ANY, File: ANY, Line: U32, Size: SIZE, Align: U32, Flags: FLAGS,
        BaseType: ANY, LowerBound: CONSTANT_BOUND, UpperBound: CONSTANT_BOUND,
        Stride: CONSTANT_BOUND, Bias: CONSTANT_BOUND,
    }
    CompositeType "DICompositeType" tag(0) first(File Scope Size Offset) {
        Tag: TAG.required().always(), Name: TEXT, Scope: ANY, File: ANY, Line: U32, BaseType: ANY,
        Size: SIZE, Align: U32, Offset: SIZE, NumExtraInhabitants: U32, Flags: FLAGS,
        Elements: ANY, RuntimeLang: LANGUAGE, VtableHolder: ANY, TemplateParams: ANY,
        Identifier: TEXT, Discriminator: ANY, DataLocation: ANY, Associated: ANY, Allocated: ANY,
        Rank: BOUND, Annotations: ANY, Specification: ANY, EnumKind: OPTIONAL_ENUM_KIND,
        BitStride: ANY,
    }
    SubroutineType "DISubroutineType" tag(0x15) first() {
        Flags: FLAGS, Cc: CONVENTION, Types: ANY.required().always(),
    }
    File "DIFile" tag(0x29) first() {
        Filename: TEXT.required().always(), Directory: TEXT.required().always(),
        ChecksumKind: CHECKSUM, Checksum: OPTIONAL_TEXT, Source: OPTIONAL_TEXT,
    }
    CompileUnit "DICompileUnit" tag(0x11) first() {
        Language: LANGUAGE, SourceLanguageName: LANGUAGE_NAME, SourceLanguageVersion: U32,
        File: REF.required().always(), Producer: TEXT, IsOptimized: BOOL.always(), Flags: TEXT,
        RuntimeVersion: U32.always(), SplitDebugFilename: TEXT, EmissionKind: EMISSION.always(),
        Enums: ANY, RetainedTypes: ANY, Globals: ANY, Imports: ANY, Macros: ANY, DwoId: U64,
        SplitDebugInlining: BOOL.default(1), DebugInfoForProfiling: BOOL,
        NameTableKind: NAME_TABLE, RangesBaseAddress: BOOL, Sysroot: TEXT, Sdk: TEXT,
    }
    Subprogram "DISubprogram" tag(0x2e)
    first(File Scope Type Unit Declaration RetainedNodes ContainingType) {
        Name: TEXT, LinkageName: TEXT, Scope: ANY.always(), File: ANY, Line: U32, Type: ANY,
        ScopeLine: U32, ContainingType: ANY, VirtualIndex: U32, ThisAdjustment: I32, Flags: FLAGS,
        SpFlags: SUBPROGRAM_FLAGS.always(), Unit: ANY, TemplateParams: ANY, Declaration: ANY,
        RetainedNodes: ANY, ThrownTypes: ANY, Annotations: ANY, TargetFuncName: TEXT,
        KeyInstructions: BOOL,
    }
    LexicalBlock "DILexicalBlock" tag(0xb) first(File) {
        Scope: REF.required().always(), File: ANY, Line: U32, Column: U16,
    }
    LexicalBlockFile "DILexicalBlockFile" tag(0xb) first(File) {
        Scope: REF.required().always(), File: ANY, Discriminator: U32.required().always(),
    }
    Namespace "DINamespace" tag(0x39) first() {
        Name: TEXT, Scope: ANY.required().always(), ExportSymbols: BOOL,
    }
    CommonBlock "DICommonBlock" tag(0x1a) first() {
        Scope: ANY.required().always(), Declaration: ANY.always(), Name: TEXT, File: ANY,
        Line: U32,
    }
    Macro "DIMacro" tag(0) first() {
        Type: MACINFO.required().always(), Line: U32, Name: TEXT.required(), Value: TEXT,
    }
    MacroFile "DIMacroFile" tag(0) first() {
        Type: MACINFO.default(3), Line: U32, File: ANY.required().always(), Nodes: ANY,
    }
    Module "DIModule" tag(0x1e) first(File) {
        Scope: ANY.required().always(), Name: TEXT.required(), ConfigMacros: TEXT,
        IncludePath: TEXT, Apinotes: TEXT, File: ANY, Line: U32, IsDecl: BOOL,
    }
    TemplateTypeParameter "DITemplateTypeParameter" tag(0x2f) first() {
        Name: TEXT, Type: ANY.required().always(), Defaulted: BOOL,
    }
    TemplateValueParameter "DITemplateValueParameter" tag(0) first() {
        Tag: TAG.default(0x30), Name: TEXT, Type: ANY, Defaulted: BOOL,
        Value: ANY.required().always(),
    }
    GlobalVariable "DIGlobalVariable" tag(0x34) first() {
        Name: NON_EMPTY_TEXT, LinkageName: TEXT, Scope: ANY.always(), File: ANY, Line: U32,
        Type: ANY, IsLocal: BOOL.always(), IsDefinition: BOOL.always().default(1),
        Declaration: ANY, TemplateParams: ANY, Align: U32, Annotations: ANY,
    }
    LocalVariable "DILocalVariable" tag(0x34) first() {
        Name: TEXT, Arg: U16, Scope: REF.required().always(), File: ANY, Line: U32, Type: ANY,
        Flags: FLAGS, Align: U32, Annotations: ANY,
    }
    Label "DILabel" tag(0xa) first() {
        Scope: REF.required().always(), Name: TEXT.required(), File: ANY.required(),
        Line: U32.required(), Column: U16, IsArtificial: BOOL, CoroSuspendIdx: OPTIONAL_U32,
    }
    GlobalVariableExpression "DIGlobalVariableExpression" tag(0) first() {
        Var: ANY.required(), Expr: ANY.required(),
    }
    ObjCProperty "DIObjCProperty" tag(0x4200) first() {
        Name: TEXT, File: ANY, Line: U32, Setter: TEXT, Getter: TEXT, Attributes: U32, Type: ANY,
    }
    ImportedEntity "DIImportedEntity" tag(0) first() {
        Tag: TAG.required().always(), Name: TEXT, Scope: ANY.required().always(), Entity: ANY,
        File: ANY, Line: U32, Elements: ANY,
    }
}

impl NodeKind {
    /// The operands of a node that has these fields, and null in all others.
    pub fn row(self, fields: &[(Field, Metadata)]) -> SmallVec<[Metadata; 8]> {
        let mut row = smallvec![Metadata::NULL; self.fields().len()];
        for &(field, value) in fields {
            row[self.slot(field).expect("a field of this kind of node")] = value;
        }
        row
    }

    pub fn is_type(self) -> bool {
        (NodeKind::BasicType..=NodeKind::SubroutineType).contains(&self)
    }

    pub fn is_local_scope(self) -> bool {
        (NodeKind::Subprogram..=NodeKind::LexicalBlockFile).contains(&self)
    }

    pub fn is_scope(self) -> bool {
        (NodeKind::BasicType..=NodeKind::CommonBlock).contains(&self) || self == NodeKind::Module
    }
}
