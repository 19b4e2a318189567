//! Old forms of type-based alias tags, module flags and section names.

use litkit_ir::{Context, MdKind, Metadata, Module, Node, Type};

fn is_old_tag(cx: &'static Context, tag: Node) -> bool {
    let tag = cx.node(tag);
    !tag.is_empty() && (tag.len() < 3 || tag.operand(0).as_node().is_none())
}

/// A tag was once just a scalar type; now it is a base type, an access type and an offset.
pub(super) fn upgrade_tbaa(module: &mut Module, mut tags: impl Iterator<Item = Node>) {
    let cx = module.cx;
    if !tags.any(|tag| is_old_tag(cx, tag)) {
        return;
    }
    let zero = Metadata::from(cx.zero(Type::I64));
    for f in module.bodies_mut() {
        for inst in f.all_insts().collect::<Vec<_>>() {
            let Some(old) = f.attachment(inst, MdKind::TBAA).filter(|&tag| is_old_tag(cx, tag))
            else {
                continue;
            };
            let new = match cx.node(old).operands().collect::<Vec<_>>()[..] {
                [name, parent, constant] => {
                    let scalar = cx.tuple(&[name, parent]).into();
                    cx.tuple(&[scalar, scalar, zero, constant])
                }
                _ => cx.tuple(&[old.into(), old.into(), zero]),
            };
            f.set_attachment(inst, MdKind::TBAA, Some(new));
        }
    }
}

const ERROR: u64 = 1;
const OVERRIDE: i64 = 4;
const MAX: i64 = 7;
const MIN: i64 = 8;

pub(super) fn upgrade_module_flags(module: &mut Module) {
    let cx = module.cx;
    let lacks_class_properties = module.flag("Objective-C Image Info Version").is_some()
        && module.flag("Objective-C Class Properties").is_none();
    let Some(flags) =
        module.named_metadata.iter_mut().find(|named| cx.text(named.name) == b"llvm.module.flags")
    else {
        return;
    };
    let int = |ty, value| Metadata::from(cx.int(ty, value));
    let flag = |behaviour, key: &str, value| {
        cx.tuple(&[int(Type::I32, behaviour), cx.symbol(key).into(), value])
    };
    let mut added = Vec::from_iter(
        lacks_class_properties
            .then(|| flag(OVERRIDE, "Objective-C Class Properties", int(Type::I32, 0))),
    );
    for node in &mut flags.nodes {
        let [mut behaviour, mut key, mut value] = cx.node(*node).operands().collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let number = |operand: Metadata| cx.as_u64(operand.as_constant()?);
        match (cx.as_text(key).unwrap_or_default(), number(behaviour)) {
            (b"PIC Level", Some(ERROR | 7)) => behaviour = int(Type::I32, MIN),
            (b"PIE Level", Some(ERROR)) => behaviour = int(Type::I32, MAX),
            (name, Some(ERROR))
                if name == b"branch-target-enforcement"
                    || name.starts_with(b"sign-return-address") =>
            {
                behaviour = int(Type::I32, MIN)
            }
            (b"amdgpu_code_object_version", _) => {
                key = cx.symbol("amdhsa_code_object_version").into()
            }
            (b"Objective-C Image Info Section", _) => {
                let Some(text) = cx.as_text(value) else { continue };
                value = cx
                    .symbol(text.iter().copied().filter(|&byte| byte != b' ').collect::<Vec<_>>())
                    .into();
            }
            (b"Objective-C Garbage Collection", _)
                if value.as_constant().is_some_and(|old| cx.constant_type(old) != Type::I8) =>
            {
                // The upper bytes once held Swift's versions.
                let Some(packed) = number(value).map(|packed| packed as i64) else { continue };
                if packed > 0xff {
                    added.push(flag(1, "Swift ABI Version", int(Type::I32, packed >> 8 & 0xff)));
                    added.push(flag(1, "Swift Major Version", int(Type::I8, packed >> 24)));
                    added.push(flag(1, "Swift Minor Version", int(Type::I8, packed >> 16)));
                }
                (behaviour, value) = (int(Type::I32, 1), int(Type::I8, packed));
            }
            _ => continue,
        }
        *node = cx.tuple(&[behaviour, key, value]);
    }
    flags.nodes.extend(added);
}

/// The parts of this section's name once had spaces between them.
pub(super) fn upgrade_sections(module: &mut Module) {
    let cx = module.cx;
    for global in module.variables().to_vec() {
        let section = cx.text(module[global].section);
        if section.starts_with(b"__DATA, __objc_catlist") {
            let parts: Vec<_> =
                section.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).collect();
            module[global].section = cx.symbol(parts.join(&b','));
        }
    }
}
