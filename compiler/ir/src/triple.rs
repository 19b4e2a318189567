//! Target triples, and the data layout that each implies.

/// `arch-vendor-os-environment`, as written: parts are known by position only.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Triple(pub String);

const DARWINS: &[&str] =
    &["darwin", "macos", "ios", "tvos", "watchos", "xros", "visionos", "bridgeos", "driverkit"];
const OTHER_SYSTEMS: &[&str] = &[
    "linux",
    "windows",
    "win32",
    "mingw32",
    "cygwin",
    "freebsd",
    "netbsd",
    "openbsd",
    "dragonfly",
    "fuchsia",
    "solaris",
    "aix",
    "zos",
    "haiku",
    "hurd",
    "rtems",
    "uefi",
    "ps4",
    "ps5",
    "elfiamcu",
    "cuda",
    "amdhsa",
    "amdpal",
    "mesa3d",
    "wasi",
    "emscripten",
    "vulkan",
    "shadermodel",
];
const ENVIRONMENTS: &[&str] = &[
    "gnu",
    "eabi",
    "musl",
    "android",
    "msvc",
    "itanium",
    "cygnus",
    "simulator",
    "macabi",
    "ohos",
    "pauthtest",
    "elf",
    "macho",
    "coff",
];

/// The layouts of the architectures that have just one.
const FIXED_LAYOUTS: &[(&str, &str)] = &[
    (
        "amdgcn",
        "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9",
    ),
    ("avr", "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8"),
    ("bpf bpfel loongarch64 riscv64", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ("bpfeb", "E-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    (
        "hexagon",
        "e-m:e-p:32:32:32-a:0-n16:32-i64:64:64-i32:32:32-i16:16:16-i1:8:8-f32:32:32-f64:64:64-v32:32:32-v64:64:64-v512:512:512-v1024:1024:1024-v2048:2048:2048",
    ),
    ("loongarch32 riscv32", "e-m:e-p:32:32-i64:64-n32-S128"),
    ("mips", "E-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64"),
    ("mipsel", "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64"),
    ("mips64", "E-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    ("mips64el", "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    ("msp430", "e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16"),
    ("nvptx", "e-p:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"),
    ("nvptx64", "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"),
    (
        "r600",
        "e-m:e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1",
    ),
    ("s390x systemz", "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
    ("sparc", "E-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64"),
    ("sparcv9 sparc64", "E-m:e-i64:64-i128:128-n32:64-S128"),
    (
        "spir64 spirv64",
        "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32:64-G1",
    ),
    ("wasm32", "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"),
    ("wasm64", "e-m:e-p:64:64-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"),
];

/// Architectures whose modules must bring their own layout.
const OTHER_ARCHITECTURES: &[&str] = &[
    "amdil",
    "arc",
    "csky",
    "dxil",
    "hsail",
    "kalimba",
    "lanai",
    "m68k",
    "mips",
    "renderscript",
    "riscv",
    "shave",
    "sparcel",
    "spir",
    "tce",
    "ve",
    "xcore",
    "xscale",
    "xtensa",
];

/// The address spaces of Windows' `__ptr32` and `__ptr64`.
const MIXED_POINTERS: &str = "-p270:32:32-p271:32:32-p272:64:64";

fn starts_with_any(part: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| part.starts_with(prefix))
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

impl Triple {
    /// With each part that is recognised moved to its position: `aarch64-linux-gnu` becomes
    /// `aarch64-unknown-linux-gnu`.
    pub fn normalized(text: &str) -> Triple {
        let mut parts: Vec<&str> = text.split('-').collect();
        let is_system =
            |part: &str| starts_with_any(part, DARWINS) || starts_with_any(part, OTHER_SYSTEMS);
        let is_environment = |part: &str| starts_with_any(part, ENVIRONMENTS) && !is_system(part);
        if parts.len() == 3 && is_environment(parts[1]) && is_system(parts[2]) {
            parts.swap(1, 2);
        }
        if parts.get(1).is_some_and(|&part| is_system(part)) {
            parts.insert(1, "");
        }
        if let Some(at @ 1..=2) = parts.iter().position(|part| is_environment(part)) {
            parts.splice(at..at, std::iter::repeat_n("", 3 - at));
        }
        if let [_, "none", ""] | [_, "none", "", _] = parts[..] {
            parts.swap(1, 2);
        }
        let implied = match parts.get(2).copied() {
            Some("mingw32") => Some("gnu"),
            Some("cygwin") => Some("cygnus"),
            Some("win32" | "windows") => Some(parts.get(3).copied().unwrap_or("msvc")),
            _ => None,
        };
        if let Some(environment) = implied {
            parts.splice(2..parts.len().min(4), ["windows", environment]);
        }
        let parts = parts.iter().map(|&part| if part.is_empty() { "unknown" } else { part });
        Triple(parts.collect::<Vec<_>>().join("-"))
    }

    fn part(&self, index: usize) -> &str {
        self.0.splitn(4, '-').nth(index).unwrap_or_default()
    }

    pub fn arch(&self) -> &str {
        self.part(0)
    }

    pub fn os(&self) -> &str {
        self.part(2)
    }

    pub fn environment(&self) -> &str {
        self.part(3)
    }

    pub fn has_known_arch(&self) -> bool {
        self.data_layout().is_some() || starts_with_any(self.arch(), OTHER_ARCHITECTURES)
    }

    pub fn is_aarch64(&self) -> bool {
        starts_with_any(self.arch(), &["aarch64", "arm64"])
    }

    pub fn is_x86_64(&self) -> bool {
        matches!(self.arch(), "x86_64" | "x86_64h" | "amd64")
    }

    pub fn is_x86_32(&self) -> bool {
        matches!(self.arch().as_bytes(), [b'i', b'3'..=b'9', b'8', b'6'])
    }

    pub(crate) fn is_darwin(&self) -> bool {
        starts_with_any(self.os(), DARWINS)
    }

    pub fn is_windows(&self) -> bool {
        starts_with_any(self.os(), &["windows", "win32"])
    }

    pub fn is_mach_o(&self) -> bool {
        self.environment().ends_with("macho")
            || self.is_darwin() && !self.environment().ends_with("elf")
    }

    pub fn is_coff(&self) -> bool {
        let other = self.environment().ends_with("elf") || self.is_mach_o();
        self.environment().ends_with("coff") || (self.is_windows() || self.os() == "uefi") && !other
    }

    /// The letter for the object format's mangling.
    fn mangling(&self) -> char {
        match () {
            _ if self.is_mach_o() => 'o',
            _ if self.is_coff() && self.is_x86_32() => 'x',
            _ if self.is_coff() => 'w',
            _ if self.os().starts_with("aix") => 'a',
            _ => 'e',
        }
    }

    /// The target's data layout, if the architecture is known.
    pub fn data_layout(&self) -> Option<String> {
        let arch = self.arch();
        match () {
            _ if self.is_aarch64() => Some(self.aarch64_layout()),
            _ if self.is_x86_64() || self.is_x86_32() => Some(self.x86_layout()),
            _ if starts_with_any(arch, &["arm", "thumb"]) => Some(self.arm_layout()),
            _ if starts_with_any(arch, &["powerpc", "ppc"]) => Some(self.powerpc_layout()),
            _ => {
                let row =
                    FIXED_LAYOUTS.iter().find(|row| row.0.split(' ').any(|name| name == arch));
                row.map(|row| row.1.to_owned())
            }
        }
    }

    fn aarch64_layout(&self) -> String {
        let endian = if self.arch() == "aarch64_be" { 'E' } else { 'e' };
        let narrow = self.arch().ends_with("_32") || self.environment().starts_with("gnu_ilp32");
        let (mangling, pointer) = (self.mangling(), when(narrow, "-p:32:32"));
        let small = match mangling {
            'o' => "",
            'w' => "-p:64:64-i32:32",
            _ => "-i8:8:32-i16:16:32",
        };
        format!(
            "{endian}-m:{mangling}{pointer}{MIXED_POINTERS}{small}-i64:64-i128:128-n32:64-S128-Fn32"
        )
    }

    fn x86_layout(&self) -> String {
        let (wide, windows, mcu) = (self.is_x86_64(), self.is_windows(), self.os() == "elfiamcu");
        let msvc =
            windows && (self.environment().is_empty() || self.environment().starts_with("msvc"));
        let pointer = when(!wide || self.environment().ends_with("x32"), "-p:32:32");
        let numbers = match () {
            _ if mcu && !wide => "-i64:32-f64:32-f128:32",
            _ if wide || msvc => "-i64:64-i128:128-f80:128",
            _ if windows => "-i64:64-i128:128-f80:32",
            _ if self.is_darwin() => "-i128:128-f64:32:64-f80:128",
            _ => "-i128:128-f64:32:64-f80:32",
        };
        let stack = if !wide && (windows || mcu) { "-a:0:32-S32" } else { "-S128" };
        let (mangling, registers) = (self.mangling(), when(wide, ":64"));
        format!("e-m:{mangling}{pointer}{MIXED_POINTERS}{numbers}-n8:16:32{registers}{stack}")
    }

    fn arm_layout(&self) -> String {
        let arch = self.arch();
        let endian = if arch.contains("eb") { 'E' } else { 'e' };
        let embedded =
            arch.ends_with('m') && arch != "arm" || self.environment().starts_with("eabi");
        let old_abi =
            self.is_darwin() && !embedded || self.os() == "netbsd" && self.environment().is_empty();
        let rest = match () {
            _ if arch.ends_with("v7k") && self.is_mach_o() => "i64:64-a:0:32-n32-S128",
            _ if old_abi => "f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32",
            _ => "i64:64-v128:64:128-a:0:32-n32-S64",
        };
        format!("{endian}-m:{}-p:32:32-Fi8-{rest}", self.mangling())
    }

    fn powerpc_layout(&self) -> String {
        let (wide, little) = (self.arch().contains("64"), self.arch().ends_with("le"));
        let aix = self.os().starts_with("aix");
        let new_abi =
            little || self.os().ends_with("bsd") || self.environment().starts_with("musl");
        let middle = match (wide, aix || wide && !new_abi) {
            (true, true) => "Fi64-i64:64-i128:128-n32:64",
            (true, false) => "Fn32-i64:64-i128:128-n32:64",
            (false, true) => "p:32:32-Fi32-i64:64-n32",
            (false, false) => "p:32:32-Fn32-i64:64-n32",
        };
        let vectors =
            when(wide && (aix || self.os() == "linux"), "-S128-v256:256:256-v512:512:512");
        let (endian, doubles) = (if little { 'e' } else { 'E' }, when(aix, "-f64:32:64"));
        format!("{endian}-m:{}-{middle}{doubles}{vectors}", self.mangling())
    }
}
