//! What happens at the end of the text: definitions are put in place, whatever is still undefined
//! is reported, and nodes that turned out equal are merged.

use super::attributes::Groups;
use super::node_table::NodeTable;
use super::{Id, ReadOptions, Result, check, error, lossy, merge, upgrade};
use litkit_ir::{
    Attachments, Attr, AttrList, AttrSet, Block, Function, Global, GlobalData, Inst, MdKind,
    Module, NamedMetadata, Node, Selection, Symbol,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Definition {
    pub(super) global: Global,
    pub(super) data: GlobalData,
    pub(super) groups: Groups,
    pub(super) body: Option<Box<Function>>,
    pub(super) call_groups: Vec<(Inst, u32)>,
}

impl Definition {
    pub(super) fn new(global: Global, data: GlobalData, groups: Groups) -> Definition {
        Definition { global, data, groups, body: None, call_groups: Vec::new() }
    }
}

/// What a reader has found. The numbers beside names are offsets in the text.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) definitions: Vec<Definition>,
    /// Indices into `definitions`.
    pub(super) defined: FxHashMap<Global, usize>,
    pub(super) numbered_globals: FxHashMap<u32, Global>,
    /// At least the first use of each.
    pub(super) global_uses: Vec<(Global, Id, usize)>,
    pub(super) dso_local_equivalents: Vec<(Global, usize)>,
    /// The labels that were named in functions that are yet to be read.
    pub(super) block_addresses: FxHashMap<Global, Vec<(Id, usize)>>,
    pub(super) promised_blocks: FxHashMap<(Global, Id), Block>,
    pub(super) comdats: FxHashMap<Symbol, Selection>,
    pub(super) comdat_uses: Vec<(Symbol, usize)>,
    pub(super) groups: FxHashMap<u32, AttrSet>,
    pub(super) asm: Vec<u8>,
    pub(super) named_metadata: Vec<NamedMetadata>,
    /// The attachments of instructions, as they were written and as they are interned.
    pub(super) attachments: FxHashMap<SmallVec<[(MdKind, Node); 4]>, Attachments>,
    /// Each with the earlier node that has the same content.
    pub(super) duplicates: Vec<(Node, Node)>,
    /// The composite types that have an `identifier`.
    pub(super) identified_types: Vec<Node>,
    /// The nodes that may be members of such a type.
    pub(super) members: Vec<Node>,
    /// The kinds of attachment that are not fixed, in the order in which they were first read.
    pub(super) custom_kinds: Vec<MdKind>,
    pub(super) orders_global_uses: bool,
    pub(super) has_records: bool,
    pub(super) has_debug_intrinsics: bool,
}

pub(super) fn finish(
    module: &mut Module,
    mut found: Findings,
    nodes: &NodeTable,
    options: &ReadOptions,
) -> Result<()> {
    let cx = module.cx;
    install(module, &mut found);
    if let Some(at) = found.block_addresses.values().flatten().map(|&(_, at)| at).min() {
        return error(at, "expected function name in blockaddress");
    }
    for &(global, at) in &found.dso_local_equivalents {
        if !module.is_listed(global) {
            return error(
                at,
                format!(
                    "unknown function '{}' referenced by dso_local_equivalent",
                    lossy(module.name(global))
                ),
            );
        }
        check(
            module[global].value_type.is_function(),
            at,
            "expected a function, alias to function, or ifunc in dso_local_equivalent",
        )?;
    }
    let missing = found.comdat_uses.iter().filter(|(name, _)| !module.comdats.contains_key(name));
    if let Some(&(name, at)) = missing.min_by_key(|&&(name, at)| (cx.text(name), at)) {
        return error(at, format!("use of undefined comdat '${}'", lossy(cx.text(name))));
    }
    resolve_undefined_globals(module, std::mem::take(&mut found.global_uses), options)?;
    let mut undefined = nodes.undefined();
    if options.allow_incomplete && !undefined.is_empty() {
        upgrade::drop_undefined_nodes(module, &mut undefined);
    }
    if let Some(&(number, _, at)) = undefined.iter().min() {
        return error(at, format!("use of undefined metadata '!{number}'"));
    }
    merge::merge_nodes(module, &found);
    let tags =
        found.attachments.values().filter_map(|attachments| attachments.get(cx, MdKind::TBAA));
    upgrade::upgrade(module, tags);
    Ok(())
}

/// Moves the findings into the module.
fn install(module: &mut Module, found: &mut Findings) {
    let cx = module.cx;
    let mut merged = FxHashMap::default();
    let mut with_group = |list: AttrList, number: u32| {
        *merged.entry((list, number)).or_insert_with(|| {
            let group = found.groups.get(&number).copied().unwrap_or_default();
            list.with_function(cx, list.function(cx).with(cx, group.items(cx).iter().copied()))
        })
    };
    for Definition { global, mut data, groups, body, call_groups } in found.definitions.drain(..) {
        let mut attrs = groups.into_iter().fold(data.attrs(), &mut with_group);
        if let (Some(align), Some(_)) = (attrs.function(cx).align(cx), data.as_function()) {
            data.align = Some(align);
            attrs = attrs.with_function(cx, attrs.function(cx).without(cx, Attr::Align));
        }
        data.set_attrs(attrs);
        module.define(global, data);
        let Some(mut body) = body else { continue };
        for (inst, group) in call_groups {
            if let Some(call) = body.op_mut(inst).call_mut() {
                call.attrs = with_group(call.attrs, group);
            }
        }
        module.put_body(body);
    }
    (module.asm, module.comdats) =
        (std::mem::take(&mut found.asm), std::mem::take(&mut found.comdats));
    let mut positions = FxHashMap::default();
    for list in found.named_metadata.drain(..) {
        let position = *positions.entry(list.name).or_insert(module.named_metadata.len());
        match module.named_metadata.get_mut(position) {
            Some(earlier) => earlier.nodes.extend(list.nodes),
            None => module.named_metadata.push(list),
        }
    }
}

fn resolve_undefined_globals(
    module: &mut Module,
    mut uses: Vec<(Global, Id, usize)>,
    options: &ReadOptions,
) -> Result<()> {
    let cx = module.cx;
    uses.retain(|&(global, ..)| !module.is_listed(global));
    uses.sort_by_key(|&(_, id, at)| (id.sort_key(cx), at));
    uses.dedup_by_key(|&mut (global, ..)| global);
    let is_declarable = |&(global, id, _): &(Global, Id, usize)| {
        matches!(id, Id::Name(_))
            && (options.allow_incomplete || module.name(global).starts_with(b"llvm."))
    };
    let (declarable, undefined): (Vec<_>, Vec<_>) = uses.into_iter().partition(is_declarable);
    upgrade::declare_implicitly(
        module,
        &declarable.iter().map(|&(global, _, at)| (global, at)).collect::<Vec<_>>(),
    )?;
    match undefined.first() {
        Some(&(_, id, at)) => error(at, format!("use of undefined value '@{}'", id.show(cx))),
        None => Ok(()),
    }
}
