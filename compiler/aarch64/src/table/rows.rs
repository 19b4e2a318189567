//! Each instruction: its name, its mnemonic, its fixed bits, its operands, its sizes and its effects.
//! Where two rows give the same word, decoding takes the first.

use super::forms::*;
use super::{Effects, Row};

macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident $mnemonic:literal $bits:literal $form:expr, $sizes:ident [$($effect:ident)*];)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum Op {
            $($(#[$doc])* $name,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$name,)*];
        }

        pub(super) static ROWS: [Row; Op::ALL.len()] = [$(Row {
            mnemonic: $mnemonic,
            bits: $bits,
            form: $form,
            sizes: $sizes,
            effects: Effects::empty()$(.union(Effects::$effect))*,
        },)*];
    };
}

rows! {
    // Integers.
    AddImm "add" 0x11000000 ADD_IMM, WIDTH [];
    SubImm "sub" 0x51000000 ADD_IMM, WIDTH [];
    AddsImm "adds" 0x31000000 ADDS_IMM, WIDTH [SETS_FLAGS];
    SubsImm "subs" 0x71000000 ADDS_IMM, WIDTH [SETS_FLAGS];
    Add "add" 0x0b000000 ADD_REG, WIDTH [];
    Sub "sub" 0x4b000000 ADD_REG, WIDTH [];
    Adds "adds" 0x2b000000 ADD_REG, WIDTH [SETS_FLAGS];
    Subs "subs" 0x6b000000 ADD_REG, WIDTH [SETS_FLAGS];
    AddExt "add" 0x0b200000 ADD_EXT, WIDTH [];
    SubExt "sub" 0x4b200000 ADD_EXT, WIDTH [];
    AddsExt "adds" 0x2b200000 ADDS_EXT, WIDTH [SETS_FLAGS];
    SubsExt "subs" 0x6b200000 ADDS_EXT, WIDTH [SETS_FLAGS];
    Adc "adc" 0x1a000000 R3, WIDTH [READS_FLAGS];
    Sbc "sbc" 0x5a000000 R3, WIDTH [READS_FLAGS];
    Adcs "adcs" 0x3a000000 R3, WIDTH [READS_FLAGS SETS_FLAGS];
    Sbcs "sbcs" 0x7a000000 R3, WIDTH [READS_FLAGS SETS_FLAGS];
    AndImm "and" 0x12000000 AND_IMM, WIDTH [];
    OrrImm "orr" 0x32000000 AND_IMM, WIDTH [];
    EorImm "eor" 0x52000000 AND_IMM, WIDTH [];
    AndsImm "ands" 0x72000000 ANDS_IMM, WIDTH [SETS_FLAGS];
    And "and" 0x0a000000 AND_REG, WIDTH [];
    Bic "bic" 0x0a200000 AND_REG, WIDTH [];
    Orr "orr" 0x2a000000 AND_REG, WIDTH [];
    Orn "orn" 0x2a200000 AND_REG, WIDTH [];
    Eor "eor" 0x4a000000 AND_REG, WIDTH [];
    Eon "eon" 0x4a200000 AND_REG, WIDTH [];
    Ands "ands" 0x6a000000 AND_REG, WIDTH [SETS_FLAGS];
    Bics "bics" 0x6a200000 AND_REG, WIDTH [SETS_FLAGS];
    Movn "movn" 0x12800000 MOVE_HALF, WIDTH [];
    Movz "movz" 0x52800000 MOVE_HALF, WIDTH [];
    Movk "movk" 0x72800000 KEEP_HALF, WIDTH [];
    Adr "adr" 0x10000000 ADR, ONLY_X [];
    Adrp "adrp" 0x90000000 ADRP, ONLY_X [];
    Sbfm "sbfm" 0x13000000 BIT_FIELD, WIDTH_N [];
    Ubfm "ubfm" 0x53000000 BIT_FIELD, WIDTH_N [];
    Bfm "bfm" 0x33000000 BIT_INSERT, WIDTH_N [];
    Extr "extr" 0x13800000 EXTRACT, WIDTH_N [];
    Udiv "udiv" 0x1ac00800 R3, WIDTH [];
    Sdiv "sdiv" 0x1ac00c00 R3, WIDTH [];
    Lsl "lsl" 0x1ac02000 R3, WIDTH [];
    Lsr "lsr" 0x1ac02400 R3, WIDTH [];
    Asr "asr" 0x1ac02800 R3, WIDTH [];
    Ror "ror" 0x1ac02c00 R3, WIDTH [];
    Rbit "rbit" 0x5ac00000 R2, WIDTH [];
    Rev16 "rev16" 0x5ac00400 R2, WIDTH [];
    Clz "clz" 0x5ac01000 R2, WIDTH [];
    Cls "cls" 0x5ac01400 R2, WIDTH [];
    RevW "rev" 0x5ac00800 R2, ONLY_W [];
    RevX "rev" 0xdac00c00 R2, ONLY_X [];
    Rev32 "rev32" 0xdac00800 R2, ONLY_X [];
    Madd "madd" 0x1b000000 R4, WIDTH [];
    Msub "msub" 0x1b008000 R4, WIDTH [];
    Smaddl "smaddl" 0x9b200000 R4_LONG, ONLY_X [];
    Smsubl "smsubl" 0x9b208000 R4_LONG, ONLY_X [];
    Umaddl "umaddl" 0x9ba00000 R4_LONG, ONLY_X [];
    Umsubl "umsubl" 0x9ba08000 R4_LONG, ONLY_X [];
    Smulh "smulh" 0x9b407c00 R3, ONLY_X [];
    Umulh "umulh" 0x9bc07c00 R3, ONLY_X [];
    Csel "csel" 0x1a800000 SELECT, WIDTH [READS_FLAGS];
    Csinc "csinc" 0x1a800400 SELECT, WIDTH [READS_FLAGS];
    Csinv "csinv" 0x5a800000 SELECT, WIDTH [READS_FLAGS];
    Csneg "csneg" 0x5a800400 SELECT, WIDTH [READS_FLAGS];
    Ccmn "ccmn" 0x3a400000 COMPARE_IF, WIDTH [READS_FLAGS SETS_FLAGS];
    Ccmp "ccmp" 0x7a400000 COMPARE_IF, WIDTH [READS_FLAGS SETS_FLAGS];
    CcmnImm "ccmn" 0x3a400800 COMPARE_IMM_IF, WIDTH [READS_FLAGS SETS_FLAGS];
    CcmpImm "ccmp" 0x7a400800 COMPARE_IMM_IF, WIDTH [READS_FLAGS SETS_FLAGS];
    Crc32b "crc32b" 0x1ac04000 CHECKSUM, ONLY_W [];
    Crc32h "crc32h" 0x1ac04400 CHECKSUM, ONLY_W [];
    Crc32w "crc32w" 0x1ac04800 CHECKSUM, ONLY_W [];
    Crc32cb "crc32cb" 0x1ac05000 CHECKSUM, ONLY_W [];
    Crc32ch "crc32ch" 0x1ac05400 CHECKSUM, ONLY_W [];
    Crc32cw "crc32cw" 0x1ac05800 CHECKSUM, ONLY_W [];
    Crc32x "crc32x" 0x9ac04c00 CHECKSUM, ONLY_X [];
    Crc32cx "crc32cx" 0x9ac05c00 CHECKSUM, ONLY_X [];

    // Control.
    B "b" 0x14000000 JUMP, ONLY_X [BRANCHES ENDS];
    BCond "b.$0" 0x54000000 JUMP_IF, ONLY_X [BRANCHES READS_FLAGS];
    Cbz "cbz" 0x34000000 JUMP_IF_ZERO, WIDTH [BRANCHES];
    Cbnz "cbnz" 0x35000000 JUMP_IF_ZERO, WIDTH [BRANCHES];
    Tbz "tbz" 0x36000000 JUMP_IF_BIT, W_OR_X [BRANCHES];
    Tbnz "tbnz" 0x37000000 JUMP_IF_BIT, W_OR_X [BRANCHES];
    Bl "bl" 0x94000000 JUMP, ONLY_X [OTHER];
    Blr "blr" 0xd63f0000 JUMP_TO, ONLY_X [OTHER];
    Br "br" 0xd61f0000 JUMP_TO, ONLY_X [BRANCHES ENDS];
    Ret "ret" 0xd65f0000 JUMP_TO, ONLY_X [BRANCHES ENDS];
    Retaa "retaa" 0xd65f0bff NONE, ONLY_X [BRANCHES ENDS];
    Retab "retab" 0xd65f0fff NONE, ONLY_X [BRANCHES ENDS];
    Brk "brk" 0xd4200000 TRAP, ONLY_X [OTHER];
    Hlt "hlt" 0xd4400000 TRAP, ONLY_X [OTHER];
    Svc "svc" 0xd4000001 TRAP, ONLY_X [OTHER];
    Udf "udf" 0x00000000 UNDEFINED, ONLY_X [OTHER];
    Nop "nop" 0xd503201f NONE, ONLY_X [OTHER];
    Yield "yield" 0xd503203f NONE, ONLY_X [OTHER];
    Wfe "wfe" 0xd503205f NONE, ONLY_X [OTHER];
    Wfi "wfi" 0xd503207f NONE, ONLY_X [OTHER];
    Sev "sev" 0xd503209f NONE, ONLY_X [OTHER];
    Sevl "sevl" 0xd50320bf NONE, ONLY_X [OTHER];
    Xpaclri "xpaclri" 0xd50320ff NONE, ONLY_X [OTHER];
    Paciasp "paciasp" 0xd503233f NONE, ONLY_X [OTHER];
    Pacibsp "pacibsp" 0xd503237f NONE, ONLY_X [OTHER];
    Autiasp "autiasp" 0xd50323bf NONE, ONLY_X [OTHER];
    Autibsp "autibsp" 0xd50323ff NONE, ONLY_X [OTHER];
    BtiC "bti c" 0xd503245f NONE, ONLY_X [OTHER];
    BtiJ "bti j" 0xd503249f NONE, ONLY_X [OTHER];
    BtiJc "bti jc" 0xd50324df NONE, ONLY_X [OTHER];
    Hint "hint" 0xd503201f HINT, ONLY_X [OTHER];
    Dmb "dmb" 0xd50330bf BARRIER, ONLY_X [OTHER];
    Dsb "dsb" 0xd503309f BARRIER, ONLY_X [OTHER];
    Isb "isb" 0xd5033fdf NONE, ONLY_X [OTHER];
    Clrex "clrex" 0xd5033f5f NONE, ONLY_X [OTHER];
    Sb "sb" 0xd50330ff NONE, ONLY_X [OTHER];
    Mrs "mrs" 0xd5300000 READ_SYSTEM, ONLY_X [OTHER];
    Msr "msr" 0xd5100000 WRITE_SYSTEM, ONLY_X [OTHER];

    // Loads and stores of one register, each in the order of `Addressing`.
    Ldr "ldr?" 0x39400000 LOAD[0], ACCESS [LOADS];
    Ldur "ldur?" 0x38400000 LOAD[1], ACCESS [LOADS];
    LdrIndexed "ldr?" 0x38600800 LOAD[2], ACCESS [LOADS];
    LdrPre "ldr?" 0x38400c00 LOAD[3], ACCESS [LOADS];
    LdrPost "ldr?" 0x38400400 LOAD[4], ACCESS [LOADS];
    LdrSignedW "ldrs!" 0x39c00000 LOAD_W[0], ACCESS_BH [LOADS];
    LdurSignedW "ldurs!" 0x38c00000 LOAD_W[1], ACCESS_BH [LOADS];
    LdrSignedWIndexed "ldrs!" 0x38e00800 LOAD_W[2], ACCESS_BH [LOADS];
    LdrSignedWPre "ldrs!" 0x38c00c00 LOAD_W[3], ACCESS_BH [LOADS];
    LdrSignedWPost "ldrs!" 0x38c00400 LOAD_W[4], ACCESS_BH [LOADS];
    LdrSignedX "ldrs!" 0x39800000 LOAD_X[0], ACCESS_BHW [LOADS];
    LdurSignedX "ldurs!" 0x38800000 LOAD_X[1], ACCESS_BHW [LOADS];
    LdrSignedXIndexed "ldrs!" 0x38a00800 LOAD_X[2], ACCESS_BHW [LOADS];
    LdrSignedXPre "ldrs!" 0x38800c00 LOAD_X[3], ACCESS_BHW [LOADS];
    LdrSignedXPost "ldrs!" 0x38800400 LOAD_X[4], ACCESS_BHW [LOADS];
    Str "str?" 0x39000000 STORE[0], ACCESS [STORES];
    Stur "stur?" 0x38000000 STORE[1], ACCESS [STORES];
    StrIndexed "str?" 0x38200800 STORE[2], ACCESS [STORES];
    StrPre "str?" 0x38000c00 STORE[3], ACCESS [STORES];
    StrPost "str?" 0x38000400 STORE[4], ACCESS [STORES];
    LdrFp "ldr" 0x3d400000 LOAD_FP[0], ACCESS_FP [LOADS];
    LdurFp "ldur" 0x3c400000 LOAD_FP[1], ACCESS_FP [LOADS];
    LdrFpIndexed "ldr" 0x3c600800 LOAD_FP[2], ACCESS_FP [LOADS];
    LdrFpPre "ldr" 0x3c400c00 LOAD_FP[3], ACCESS_FP [LOADS];
    LdrFpPost "ldr" 0x3c400400 LOAD_FP[4], ACCESS_FP [LOADS];
    StrFp "str" 0x3d000000 STORE_FP[0], ACCESS_FP [STORES];
    SturFp "stur" 0x3c000000 STORE_FP[1], ACCESS_FP [STORES];
    StrFpIndexed "str" 0x3c200800 STORE_FP[2], ACCESS_FP [STORES];
    StrFpPre "str" 0x3c000c00 STORE_FP[3], ACCESS_FP [STORES];
    StrFpPost "str" 0x3c000400 STORE_FP[4], ACCESS_FP [STORES];

    // Other accesses to memory.
    Ldp "ldp" 0x29400000 LOAD_PAIR[0], WIDTH [LOADS];
    LdpPre "ldp" 0x29c00000 LOAD_PAIR[1], WIDTH [LOADS];
    LdpPost "ldp" 0x28c00000 LOAD_PAIR[2], WIDTH [LOADS];
    Ldpsw "ldpsw" 0x69400000 LOAD_PAIR_X[0], ONLY_W [LOADS];
    LdpswPre "ldpsw" 0x69c00000 LOAD_PAIR_X[1], ONLY_W [LOADS];
    LdpswPost "ldpsw" 0x68c00000 LOAD_PAIR_X[2], ONLY_W [LOADS];
    Stp "stp" 0x29000000 STORE_PAIR[0], WIDTH [STORES];
    StpPre "stp" 0x29800000 STORE_PAIR[1], WIDTH [STORES];
    StpPost "stp" 0x28800000 STORE_PAIR[2], WIDTH [STORES];
    LdpFp "ldp" 0x2d400000 LOAD_PAIR_FP[0], PAIR_FP [LOADS];
    LdpFpPre "ldp" 0x2dc00000 LOAD_PAIR_FP[1], PAIR_FP [LOADS];
    LdpFpPost "ldp" 0x2cc00000 LOAD_PAIR_FP[2], PAIR_FP [LOADS];
    StpFp "stp" 0x2d000000 STORE_PAIR_FP[0], PAIR_FP [STORES];
    StpFpPre "stp" 0x2d800000 STORE_PAIR_FP[1], PAIR_FP [STORES];
    StpFpPost "stp" 0x2c800000 STORE_PAIR_FP[2], PAIR_FP [STORES];
    Prfm "prfm" 0xf9800000 PREFETCH, ONLY_X [OTHER];
    LdrLiteralW "ldr" 0x18000000 LITERAL, ONLY_W [LOADS];
    LdrLiteralX "ldr" 0x58000000 LITERAL, ONLY_X [LOADS];
    LdrLiteralSigned "ldrsw" 0x98000000 LITERAL, ONLY_X [LOADS];
    LdrLiteralS "ldr" 0x1c000000 LITERAL_FP, ONLY_W [LOADS];
    LdrLiteralD "ldr" 0x5c000000 LITERAL_FP, ONLY_X [LOADS];
    LdrLiteralQ "ldr" 0x9c000000 LITERAL_FP, ONLY_Q [LOADS];
    Ldxr "ldxr?" 0x085f7c00 LOAD_BASE, ACCESS [LOADS OTHER];
    Ldaxr "ldaxr?" 0x085ffc00 LOAD_BASE, ACCESS [LOADS OTHER];
    Ldar "ldar?" 0x08dffc00 LOAD_BASE, ACCESS [LOADS OTHER];
    Stlr "stlr?" 0x089ffc00 STORE_BASE, ACCESS [STORES OTHER];
    Stxr "stxr?" 0x08007c00 STORE_EXCLUSIVE, ACCESS [STORES OTHER];
    Stlxr "stlxr?" 0x0800fc00 STORE_EXCLUSIVE, ACCESS [STORES OTHER];
    Ldxp "ldxp" 0xc87f0000 LOAD_EXCLUSIVE_PAIR, ONLY_X [LOADS OTHER];
    Ldaxp "ldaxp" 0xc87f8000 LOAD_EXCLUSIVE_PAIR, ONLY_X [LOADS OTHER];
    Stxp "stxp" 0xc8200000 STORE_EXCLUSIVE_PAIR, ONLY_X [STORES OTHER];
    Stlxp "stlxp" 0xc8208000 STORE_EXCLUSIVE_PAIR, ONLY_X [STORES OTHER];
    Ldadd "ldadd$3?" 0x38200000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldclr "ldclr$3?" 0x38201000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldeor "ldeor$3?" 0x38202000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldset "ldset$3?" 0x38203000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldsmax "ldsmax$3?" 0x38204000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldsmin "ldsmin$3?" 0x38205000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldumax "ldumax$3?" 0x38206000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Ldumin "ldumin$3?" 0x38207000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Swp "swp$3?" 0x38208000 ATOMIC, ACCESS [LOADS STORES OTHER];
    Cas "cas$3?" 0x08a07c00 CAS, ACCESS [LOADS STORES OTHER];
    Casp "casp$3" 0x48207c00 CAS_PAIR, ONLY_X [LOADS STORES OTHER];
    Ld1r "ld1r" 0x0d40c000 LOAD_LIST[0], LIST [LOADS];
    Ld1 "ld1" 0x0c407000 LOAD_LIST[0], LIST [LOADS];
    Ld2 "ld2" 0x0c408000 LOAD_LIST[1], LIST [LOADS];
    Ld3 "ld3" 0x0c404000 LOAD_LIST[2], LIST [LOADS];
    Ld4 "ld4" 0x0c400000 LOAD_LIST[3], LIST [LOADS];
    St1 "st1" 0x0c007000 STORE_LIST[0], LIST [STORES];
    St2 "st2" 0x0c008000 STORE_LIST[1], LIST [STORES];
    St3 "st3" 0x0c004000 STORE_LIST[2], LIST [STORES];
    St4 "st4" 0x0c000000 STORE_LIST[3], LIST [STORES];

    // Floating point.
    Fmul "fmul" 0x1e200800 F3, FLOAT [];
    Fdiv "fdiv" 0x1e201800 F3, FLOAT [];
    Fadd "fadd" 0x1e202800 F3, FLOAT [];
    Fsub "fsub" 0x1e203800 F3, FLOAT [];
    Fmax "fmax" 0x1e204800 F3, FLOAT [];
    Fmin "fmin" 0x1e205800 F3, FLOAT [];
    Fmaxnm "fmaxnm" 0x1e206800 F3, FLOAT [];
    Fminnm "fminnm" 0x1e207800 F3, FLOAT [];
    Fnmul "fnmul" 0x1e208800 F3, FLOAT [];
    Fmov "fmov" 0x1e204000 F2, FLOAT [];
    Fabs "fabs" 0x1e20c000 F2, FLOAT [];
    Fneg "fneg" 0x1e214000 F2, FLOAT [];
    Fsqrt "fsqrt" 0x1e21c000 F2, FLOAT [];
    Frintn "frintn" 0x1e244000 F2, FLOAT [];
    Frintp "frintp" 0x1e24c000 F2, FLOAT [];
    Frintm "frintm" 0x1e254000 F2, FLOAT [];
    Frintz "frintz" 0x1e25c000 F2, FLOAT [];
    Frinta "frinta" 0x1e264000 F2, FLOAT [];
    Frintx "frintx" 0x1e274000 F2, FLOAT [];
    Frinti "frinti" 0x1e27c000 F2, FLOAT [];
    Fmadd "fmadd" 0x1f000000 F4, FLOAT [];
    Fmsub "fmsub" 0x1f008000 F4, FLOAT [];
    Fnmadd "fnmadd" 0x1f200000 F4, FLOAT [];
    Fnmsub "fnmsub" 0x1f208000 F4, FLOAT [];
    Fcmp "fcmp" 0x1e202000 F_COMPARE, FLOAT [SETS_FLAGS];
    Fcmpe "fcmpe" 0x1e202010 F_COMPARE, FLOAT [SETS_FLAGS];
    FcmpZero "fcmp" 0x1e202008 F_COMPARE_ZERO, FLOAT [SETS_FLAGS];
    Fccmp "fccmp" 0x1e200400 F_COMPARE_IF, FLOAT [READS_FLAGS SETS_FLAGS];
    Fcsel "fcsel" 0x1e200c00 F_SELECT, FLOAT [READS_FLAGS];
    FmovImm "fmov" 0x1e201000 F_IMM, FLOAT [];
    FmovToGeneral "fmov" 0x1e260000 F_TO_R, WIDTH_N [];
    FmovFromGeneral "fmov" 0x1e270000 R_TO_F, WIDTH_N [];
    FcvtToH "fcvt" 0x1e23c000 F_TO_H, NOT_H [];
    FcvtToS "fcvt" 0x1e224000 F_TO_S, NOT_S [];
    FcvtToD "fcvt" 0x1e22c000 F_TO_D, NOT_D [];
    ScvtfW "scvtf" 0x1e220000 W_TO_F, FLOAT [];
    ScvtfX "scvtf" 0x9e220000 X_TO_F, FLOAT [];
    UcvtfW "ucvtf" 0x1e230000 W_TO_F, FLOAT [];
    UcvtfX "ucvtf" 0x9e230000 X_TO_F, FLOAT [];
    FcvtzsW "fcvtzs" 0x1e380000 F_TO_W, FLOAT [];
    FcvtzsX "fcvtzs" 0x9e380000 F_TO_X, FLOAT [];
    FcvtzuW "fcvtzu" 0x1e390000 F_TO_W, FLOAT [];
    FcvtzuX "fcvtzu" 0x9e390000 F_TO_X, FLOAT [];
    FcvtasW "fcvtas" 0x1e240000 F_TO_W, FLOAT [];
    FcvtasX "fcvtas" 0x9e240000 F_TO_X, FLOAT [];
    FcvtmsW "fcvtms" 0x1e300000 F_TO_W, FLOAT [];
    FcvtmsX "fcvtms" 0x9e300000 F_TO_X, FLOAT [];
    FcvtpsW "fcvtps" 0x1e280000 F_TO_W, FLOAT [];
    FcvtpsX "fcvtps" 0x9e280000 F_TO_X, FLOAT [];
    FcvtnsW "fcvtns" 0x1e200000 F_TO_W, FLOAT [];
    FcvtnsX "fcvtns" 0x9e200000 F_TO_X, FLOAT [];

    // Vectors.
    VAdd "add" 0x0e208400 V3, LANES [];
    VSub "sub" 0x2e208400 V3, LANES [];
    VSqadd "sqadd" 0x0e200c00 V3, LANES [];
    VUqadd "uqadd" 0x2e200c00 V3, LANES [];
    VSqsub "sqsub" 0x0e202c00 V3, LANES [];
    VUqsub "uqsub" 0x2e202c00 V3, LANES [];
    VCmgt "cmgt" 0x0e203400 V3, LANES [];
    VCmhi "cmhi" 0x2e203400 V3, LANES [];
    VCmge "cmge" 0x0e203c00 V3, LANES [];
    VCmhs "cmhs" 0x2e203c00 V3, LANES [];
    VCmtst "cmtst" 0x0e208c00 V3, LANES [];
    VCmeq "cmeq" 0x2e208c00 V3, LANES [];
    VSshl "sshl" 0x0e204400 V3, LANES [];
    VUshl "ushl" 0x2e204400 V3, LANES [];
    VSqshl "sqshl" 0x0e204c00 V3, LANES [];
    VUqshl "uqshl" 0x2e204c00 V3, LANES [];
    VSrshl "srshl" 0x0e205400 V3, LANES [];
    VUrshl "urshl" 0x2e205400 V3, LANES [];
    VAddp "addp" 0x0e20bc00 V3, LANES [];
    VMul "mul" 0x0e209c00 V3, BHS [];
    VShadd "shadd" 0x0e200400 V3, BHS [];
    VUhadd "uhadd" 0x2e200400 V3, BHS [];
    VSrhadd "srhadd" 0x0e201400 V3, BHS [];
    VUrhadd "urhadd" 0x2e201400 V3, BHS [];
    VShsub "shsub" 0x0e202400 V3, BHS [];
    VUhsub "uhsub" 0x2e202400 V3, BHS [];
    VSmax "smax" 0x0e206400 V3, BHS [];
    VUmax "umax" 0x2e206400 V3, BHS [];
    VSmin "smin" 0x0e206c00 V3, BHS [];
    VUmin "umin" 0x2e206c00 V3, BHS [];
    VSabd "sabd" 0x0e207400 V3, BHS [];
    VUabd "uabd" 0x2e207400 V3, BHS [];
    VSmaxp "smaxp" 0x0e20a400 V3, BHS [];
    VUmaxp "umaxp" 0x2e20a400 V3, BHS [];
    VSminp "sminp" 0x0e20ac00 V3, BHS [];
    VUminp "uminp" 0x2e20ac00 V3, BHS [];
    VSqdmulh "sqdmulh" 0x0e20b400 V3, HS [];
    VSqrdmulh "sqrdmulh" 0x2e20b400 V3, HS [];
    VMla "mla" 0x0e209400 V3_INTO, BHS [];
    VMls "mls" 0x2e209400 V3_INTO, BHS [];
    VAnd "and" 0x0e201c00 V3, BYTES [];
    VBic "bic" 0x0e601c00 V3, BYTES [];
    VOrr "orr" 0x0ea01c00 V3, BYTES [];
    VOrn "orn" 0x0ee01c00 V3, BYTES [];
    VEor "eor" 0x2e201c00 V3, BYTES [];
    VPmul "pmul" 0x2e209c00 V3, BYTES [];
    VBsl "bsl" 0x2e601c00 V3_INTO, BYTES [];
    VBit "bit" 0x2ea01c00 V3_INTO, BYTES [];
    VBif "bif" 0x2ee01c00 V3_INTO, BYTES [];
    VFadd "fadd" 0x0e20d400 V3, FLOATS [];
    VFsub "fsub" 0x0ea0d400 V3, FLOATS [];
    VFmul "fmul" 0x2e20dc00 V3, FLOATS [];
    VFdiv "fdiv" 0x2e20fc00 V3, FLOATS [];
    VFmax "fmax" 0x0e20f400 V3, FLOATS [];
    VFmin "fmin" 0x0ea0f400 V3, FLOATS [];
    VFmaxnm "fmaxnm" 0x0e20c400 V3, FLOATS [];
    VFminnm "fminnm" 0x0ea0c400 V3, FLOATS [];
    VFcmeq "fcmeq" 0x0e20e400 V3, FLOATS [];
    VFcmge "fcmge" 0x2e20e400 V3, FLOATS [];
    VFcmgt "fcmgt" 0x2ea0e400 V3, FLOATS [];
    VFaddp "faddp" 0x2e20d400 V3, FLOATS [];
    VFabd "fabd" 0x2ea0d400 V3, FLOATS [];
    VFrecps "frecps" 0x0e20fc00 V3, FLOATS [];
    VFrsqrts "frsqrts" 0x0ea0fc00 V3, FLOATS [];
    VFmla "fmla" 0x0e20cc00 V3_INTO, FLOATS [];
    VFmls "fmls" 0x0ea0cc00 V3_INTO, FLOATS [];
    VFabs "fabs" 0x0ea0f800 V2, FLOATS [];
    VFneg "fneg" 0x2ea0f800 V2, FLOATS [];
    VFsqrt "fsqrt" 0x2ea1f800 V2, FLOATS [];
    VFrintn "frintn" 0x0e218800 V2, FLOATS [];
    VFrintp "frintp" 0x0ea18800 V2, FLOATS [];
    VFrintm "frintm" 0x0e219800 V2, FLOATS [];
    VFrintz "frintz" 0x0ea19800 V2, FLOATS [];
    VFrinta "frinta" 0x2e218800 V2, FLOATS [];
    VFrintx "frintx" 0x2e219800 V2, FLOATS [];
    VFrinti "frinti" 0x2ea19800 V2, FLOATS [];
    VScvtf "scvtf" 0x0e21d800 V2, FLOATS [];
    VUcvtf "ucvtf" 0x2e21d800 V2, FLOATS [];
    VFcvtzs "fcvtzs" 0x0ea1b800 V2, FLOATS [];
    VFcvtzu "fcvtzu" 0x2ea1b800 V2, FLOATS [];
    VFcvtns "fcvtns" 0x0e21a800 V2, FLOATS [];
    VFcvtas "fcvtas" 0x0e21c800 V2, FLOATS [];
    VFrecpe "frecpe" 0x0ea1d800 V2, FLOATS [];
    VFrsqrte "frsqrte" 0x2ea1d800 V2, FLOATS [];
    VAbs "abs" 0x0e20b800 V2, LANES [];
    VNeg "neg" 0x2e20b800 V2, LANES [];
    VSqabs "sqabs" 0x0e207800 V2, LANES [];
    VSqneg "sqneg" 0x2e207800 V2, LANES [];
    VRev64 "rev64" 0x0e200800 V2, BHS [];
    VCls "cls" 0x0e204800 V2, BHS [];
    VClz "clz" 0x2e204800 V2, BHS [];
    VRev32 "rev32" 0x2e200800 V2, BH [];
    VRev16 "rev16" 0x0e201800 V2, BYTES [];
    VCnt "cnt" 0x0e205800 V2, BYTES [];
    VMvn "mvn" 0x2e205800 V2, BYTES [];
    VRbit "rbit" 0x2e605800 V2, BYTES [];
    VCmgtZero "cmgt" 0x0e208800 V_ZERO, LANES [];
    VCmgeZero "cmge" 0x2e208800 V_ZERO, LANES [];
    VCmeqZero "cmeq" 0x0e209800 V_ZERO, LANES [];
    VCmleZero "cmle" 0x2e209800 V_ZERO, LANES [];
    VCmltZero "cmlt" 0x0e20a800 V_ZERO, LANES [];
    VSaddlp "saddlp" 0x0e202800 V_PAIRWISE, BHS [];
    VUaddlp "uaddlp" 0x2e202800 V_PAIRWISE, BHS [];
    VXtn "xtn" 0x0e212800 V_NARROW, NARROW [];
    VSqxtun "sqxtun" 0x2e212800 V_NARROW, NARROW [];
    VSqxtn "sqxtn" 0x0e214800 V_NARROW, NARROW [];
    VUqxtn "uqxtn" 0x2e214800 V_NARROW, NARROW [];
    VFcvtn "fcvtn" 0x0e216800 V_NARROW, NARROW_FLOATS [];
    VFcvtl "fcvtl^" 0x0e217800 V_WIDEN, LONG_FLOATS [];
    VAddv "addv" 0x0e31b800 V_ACROSS, ACROSS [];
    VSmaxv "smaxv" 0x0e30a800 V_ACROSS, ACROSS [];
    VUmaxv "umaxv" 0x2e30a800 V_ACROSS, ACROSS [];
    VSminv "sminv" 0x0e31a800 V_ACROSS, ACROSS [];
    VUminv "uminv" 0x2e31a800 V_ACROSS, ACROSS [];
    VSaddlv "saddlv" 0x0e303800 V_ACROSS_LONG, ACROSS [];
    VUaddlv "uaddlv" 0x2e303800 V_ACROSS_LONG, ACROSS [];
    VSaddl "saddl^" 0x0e200000 V_LONG, BHS [];
    VUaddl "uaddl^" 0x2e200000 V_LONG, BHS [];
    VSsubl "ssubl^" 0x0e202000 V_LONG, BHS [];
    VUsubl "usubl^" 0x2e202000 V_LONG, BHS [];
    VSabdl "sabdl^" 0x0e207000 V_LONG, BHS [];
    VUabdl "uabdl^" 0x2e207000 V_LONG, BHS [];
    VSmull "smull^" 0x0e20c000 V_LONG, BHS [];
    VUmull "umull^" 0x2e20c000 V_LONG, BHS [];
    VSmlal "smlal^" 0x0e208000 V_LONG_INTO, BHS [];
    VUmlal "umlal^" 0x2e208000 V_LONG_INTO, BHS [];
    VSmlsl "smlsl^" 0x0e20a000 V_LONG_INTO, BHS [];
    VUmlsl "umlsl^" 0x2e20a000 V_LONG_INTO, BHS [];
    VSaddw "saddw^" 0x0e201000 V_WIDE, BHS [];
    VUaddw "uaddw^" 0x2e201000 V_WIDE, BHS [];
    VSsubw "ssubw^" 0x0e203000 V_WIDE, BHS [];
    VUsubw "usubw^" 0x2e203000 V_WIDE, BHS [];
    VShl "shl" 0x0f005400 V_LEFT, ANY_LANES [];
    VSli "sli" 0x2f005400 V_LEFT_INTO, ANY_LANES [];
    VSshll "sshll^" 0x0f00a400 V_LEFT_LONG, LONG_SHIFT [];
    VUshll "ushll^" 0x2f00a400 V_LEFT_LONG, LONG_SHIFT [];
    VSshr "sshr" 0x0f000400 V_RIGHT, ANY_LANES [];
    VUshr "ushr" 0x2f000400 V_RIGHT, ANY_LANES [];
    VSrshr "srshr" 0x0f002400 V_RIGHT, ANY_LANES [];
    VUrshr "urshr" 0x2f002400 V_RIGHT, ANY_LANES [];
    VSsra "ssra" 0x0f001400 V_RIGHT_INTO, ANY_LANES [];
    VUsra "usra" 0x2f001400 V_RIGHT_INTO, ANY_LANES [];
    VSri "sri" 0x2f004400 V_RIGHT_INTO, ANY_LANES [];
    VShrn "shrn" 0x0f008400 V_RIGHT_NARROW, NARROW_SHIFT [];
    VSqshrun "sqshrun" 0x2f008400 V_RIGHT_NARROW, NARROW_SHIFT [];
    VRshrn "rshrn" 0x0f008c00 V_RIGHT_NARROW, NARROW_SHIFT [];
    VSqrshrun "sqrshrun" 0x2f008c00 V_RIGHT_NARROW, NARROW_SHIFT [];
    VSqshrn "sqshrn" 0x0f009400 V_RIGHT_NARROW, NARROW_SHIFT [];
    VUqshrn "uqshrn" 0x2f009400 V_RIGHT_NARROW, NARROW_SHIFT [];
    VSqrshrn "sqrshrn" 0x0f009c00 V_RIGHT_NARROW, NARROW_SHIFT [];
    VUqrshrn "uqrshrn" 0x2f009c00 V_RIGHT_NARROW, NARROW_SHIFT [];
    VDupLane "dup" 0x0e000400 V_FROM_LANE, ANY_LANES [];
    VDup "dup" 0x0e000c00 V_FROM_R, ANY_LANES [];
    Umov "umov" 0x0e003c00 R_FROM_LANE, TO_GENERAL [];
    Smov "smov" 0x0e002c00 W_FROM_LANE, NARROW_ELEMENTS [];
    MovFromLane "mov" 0x5e000400 F_FROM_LANE, ELEMENTS [];
    Ins "mov" 0x4e001c00 LANE_FROM_R, ELEMENTS [];
    InsLane "mov" 0x6e000400 LANE_FROM_LANE, ELEMENTS [];
    VUzp1 "uzp1" 0x0e001800 V3, LANES [];
    VUzp2 "uzp2" 0x0e005800 V3, LANES [];
    VTrn1 "trn1" 0x0e002800 V3, LANES [];
    VTrn2 "trn2" 0x0e006800 V3, LANES [];
    VZip1 "zip1" 0x0e003800 V3, LANES [];
    VZip2 "zip2" 0x0e007800 V3, LANES [];
    VExt "ext" 0x2e000000 V_EXTRACT, BYTES [];
    VTbl "tbl" 0x0e000000 V_TABLE, BYTES [];
    VTbx "tbx" 0x0e001000 V_TABLE_INTO, BYTES [];
    MoviBytes "movi" 0x0f00e400 V_BYTE, BYTES [];
    MoviMask "movi" 0x6f00e400 V_BYTE_MASK, ONLY_2D [];
    Movi "movi" 0x0f000400 V_SHIFTED_BYTE, HALVES_WORDS [];
    Mvni "mvni" 0x2f000400 V_SHIFTED_BYTE, HALVES_WORDS [];
    VFmovS "fmov" 0x0f00f400 V_FLOAT, WORDS [];
    VFmovD "fmov" 0x6f00f400 V_FLOAT, ONLY_2D [];

    // What a compiler has in the place of instructions.
    /// Between registers of one file, or to or from a slot.
    Copy "COPY" 0x00000000 R2, SCALARS [PSEUDO];
    /// Gives a register any value.
    Undefined "UNDEFINED" 0x00000000 DEFINE, SCALARS [PSEUDO];
    /// Stands where an instruction was.
    Nothing "NOTHING" 0x00000000 NONE, SCALARS [PSEUDO];
    /// Any 64 bits, in three parts.
    Constant "CONSTANT" 0x00000000 CONSTANT, SCALARS [PSEUDO];
    /// `adrp` and `add`.
    Address "ADDRESS" 0x00000000 DEFINE_AS, SCALARS [PSEUDO];
    /// `adrp` and `ldr`.
    GotAddress "GOT_ADDRESS" 0x00000000 DEFINE_AS, SCALARS [PSEUDO];
    /// `adrp` and `ldr`, of data that never changes.
    LoadConstant "LOAD_CONSTANT" 0x00000000 DEFINE_FP_AS, SCALARS [PSEUDO];
    /// `mrs` of a register that never changes.
    ThreadPointer "THREAD_POINTER" 0x00000000 DEFINE, SCALARS [PSEUDO];
    /// Of an address or a register.
    Call "CALL" 0x00000000 CALL, SCALARS [PSEUDO IMPLICIT LOADS STORES SETS_FLAGS OTHER];
    /// The same as a jump.
    TailCall "TAIL_CALL" 0x00000000 CALL, SCALARS [PSEUDO IMPLICIT LOADS STORES SETS_FLAGS OTHER BRANCHES ENDS];
    /// `ret`, with the registers of the result.
    Return "RETURN" 0x00000000 NONE, SCALARS [PSEUDO IMPLICIT BRANCHES ENDS];
    /// Inline assembly, by its number.
    Asm "ASM" 0x00000000 NUMBERED, SCALARS [PSEUDO IMPLICIT LOADS STORES SETS_FLAGS OTHER];
    /// Instructions that stay together, by their number.
    Bundle "BUNDLE" 0x00000000 NUMBERED, SCALARS [PSEUDO IMPLICIT LOADS STORES SETS_FLAGS OTHER];
    /// By the address of a table, an index, and the number of the table.
    TableJump "TABLE_JUMP" 0x00000000 TABLE_JUMP, SCALARS [PSEUDO BRANCHES ENDS];
    /// Ends a block whose end is never reached.
    Unreachable "UNREACHABLE" 0x00000000 NONE, SCALARS [PSEUDO BRANCHES ENDS];
    /// Something to tell the assembler, by its number.
    Directive "DIRECTIVE" 0x00000000 NUMBERED, SCALARS [PSEUDO OTHER];
}
