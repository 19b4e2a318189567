//! A module: its globals in order, the bodies of its functions, and its named metadata.
//!
//! To change functions in parallel, take their bodies out: each thread then has `&Module` and its
//! own `&mut Function`.

mod global;
mod strip;

pub use global::{
    DllStorage, FunctionHeader, GlobalData, GlobalKind, Linkage, Sanitizers, Selection,
    ThreadLocal, UnnamedAddr, Variable, Visibility,
};

use crate::intern::lock;
use crate::{
    Attachments, AttrList, Constant, Context, DataLayout, EntityRef, Function, Global, Inst,
    Intrinsic, Metadata, Node, Symbol, Triple, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Mutex;

pub struct Module {
    pub cx: &'static Context,
    /// The `ModuleID`: the name of the file that it was read from.
    pub id: Vec<u8>,
    pub source_filename: Vec<u8>,
    pub triple: Triple,
    pub layout: DataLayout,
    /// Module-level assembly, each line ended by a newline.
    pub asm: Vec<u8>,
    pub comdats: FxHashMap<Symbol, Selection>,
    pub named_metadata: Vec<NamedMetadata>,
    globals: boxcar::Vec<GlobalData>,
    /// Also held while a global is added.
    names: Mutex<GlobalNames>,
    /// Variables, functions, aliases and ifuncs.
    order: [Vec<Global>; 4],
    bodies: Vec<Option<Box<Function>>>,
}

#[derive(Default)]
struct GlobalNames {
    table: FxHashMap<Symbol, Global>,
    last_suffix: u32,
}

#[derive(Clone)]
pub struct NamedMetadata {
    pub name: Symbol,
    pub nodes: Vec<Node>,
}

impl Default for Module {
    /// An empty module with a context of its own.
    fn default() -> Module {
        let cx = Context::new();
        Module {
            cx,
            id: Vec::new(),
            source_filename: Vec::new(),
            triple: Triple::default(),
            layout: DataLayout::new(cx),
            asm: Vec::new(),
            comdats: FxHashMap::default(),
            named_metadata: Vec::new(),
            globals: boxcar::Vec::new(),
            names: Mutex::default(),
            order: Default::default(),
            bodies: Vec::new(),
        }
    }
}

impl std::ops::Index<Global> for Module {
    type Output = GlobalData;

    #[inline]
    fn index(&self, global: Global) -> &GlobalData {
        &self.globals[global.index()]
    }
}

impl std::ops::IndexMut<Global> for Module {
    #[inline]
    fn index_mut(&mut self, global: Global) -> &mut GlobalData {
        self.globals.get_mut(global.index()).expect("a global of this module")
    }
}

/// Globals.
impl Module {
    pub fn variables(&self) -> &[Global] {
        &self.order[0]
    }

    /// Declarations and definitions.
    pub fn functions(&self) -> &[Global] {
        &self.order[1]
    }

    pub fn aliases(&self) -> &[Global] {
        &self.order[2]
    }

    pub fn ifuncs(&self) -> &[Global] {
        &self.order[3]
    }

    /// Variables, functions, aliases, then ifuncs.
    pub fn globals(&self) -> impl Iterator<Item = Global> {
        self.order.iter().flatten().copied()
    }

    /// A bound on the index of every global so far, for side tables.
    pub fn global_bound(&self) -> usize {
        self.globals.count()
    }

    /// Empty if it has none.
    #[inline]
    pub fn name(&self, global: Global) -> &'static [u8] {
        self.cx.text(self[global].name)
    }

    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<Global> {
        let name = self.cx.symbol(name);
        lock(&self.names).table.get(&name).copied()
    }

    /// The global that an alias names directly.
    pub fn aliasee(&self, alias: Global) -> Option<Global> {
        if let GlobalKind::Alias(target) = self[alias].kind { target.as_global() } else { None }
    }

    /// The intrinsic that an instruction calls.
    #[inline]
    pub fn called_intrinsic(&self, function: &Function, inst: Inst) -> Option<Intrinsic> {
        let callee = &self[function.direct_callee(inst)?];
        callee
            .intrinsic()
            .filter(|_| function.op(inst).call().is_some_and(|call| call.ty == callee.value_type))
    }

    /// The global with this name, or else a new one from `make`, which is not listed yet. An
    /// empty name always gives a new one.
    pub fn find_or_create(
        &self,
        name: &[u8],
        address_space: u32,
        make: impl FnOnce() -> GlobalData,
    ) -> Global {
        let symbol = self.cx.symbol(name);
        let mut names = lock(&self.names);
        if let Some(&global) = names.table.get(&symbol) {
            return global;
        }
        let mut data = make();
        (data.name, data.intrinsic, data.listed) = (symbol, Intrinsic::find(name), false);
        self.cx.global_types.push(Type::ptr(address_space));
        let global = Global::new(self.globals.push(data));
        if !name.is_empty() {
            names.table.insert(symbol, global);
        }
        global
    }

    /// Adds a global after the others of its kind. A name that is taken gets a number.
    pub fn add(&mut self, name: &[u8], address_space: u32, data: GlobalData) -> Global {
        let global = self.find_or_create(b"", address_space, || data);
        self.rename(global, name);
        self.list(global);
        global
    }

    /// Replaces all that is known of a global but its name, and lists it.
    pub fn define(&mut self, global: Global, mut data: GlobalData) {
        let old = &self[global];
        (data.name, data.intrinsic, data.listed) = (old.name, old.intrinsic, old.listed);
        self[global] = data;
        self.list(global);
    }

    /// Whether it is in the module's order: added or defined, and not removed.
    pub fn is_listed(&self, global: Global) -> bool {
        self[global].listed
    }

    /// Puts a global after the others of its kind, unless it is listed already.
    pub fn list(&mut self, global: Global) {
        let group = match self[global].kind {
            GlobalKind::Variable(_) => 0,
            GlobalKind::Function(_) => 1,
            GlobalKind::Alias(_) => 2,
            GlobalKind::IFunc(_) => 3,
        };
        if !std::mem::replace(&mut self[global].listed, true) {
            self.order[group].push(global);
        }
    }

    /// A name that is taken gets a number.
    pub fn rename(&mut self, global: Global, name: &[u8]) {
        let mut names = lock(&self.names);
        names.table.remove(&self[global].name);
        let mut symbol = self.cx.symbol(name);
        while names.table.contains_key(&symbol) {
            names.last_suffix += 1;
            symbol = self.cx.symbol([name, format!(".{}", names.last_suffix).as_bytes()].concat());
        }
        if !name.is_empty() {
            names.table.insert(symbol, global);
        }
        drop(names);
        self[global].name = symbol;
        self[global].intrinsic = Intrinsic::find(self.cx.text(symbol));
    }

    /// Removes globals that only metadata refers to any more; there they become null or poison. It walks all
    /// metadata, so gather them first.
    pub fn remove(&mut self, globals: &[Global]) {
        if globals.is_empty() {
            return;
        }
        for &global in globals {
            self.rename(global, b"");
            self.take_body(global);
            self[global].listed = false;
        }
        for group in &mut self.order {
            group.retain(|global| self.globals[global.index()].listed);
        }
        let (cx, gone) = (self.cx, globals.iter().copied().collect::<FxHashSet<_>>());
        let names_gone = |constant: Constant| {
            let mut parts = smallvec::SmallVec::<[_; 8]>::from_slice(&[constant]);
            while let Some(part) = parts.pop() {
                if part.as_global().is_some_and(|global| gone.contains(&global)) {
                    return true;
                }
                parts.extend(cx.constant_operands(part));
            }
            false
        };
        cx.map_node_constants(|old| if names_gone(old) { Metadata::NULL } else { old.into() });
        for body in self.bodies_mut().filter(|body| body.may_wrap_values()) {
            body.map_shared_operands(|value| {
                let stale = value.as_constant().filter(|&constant| names_gone(constant));
                stale.map_or(value, |constant| cx.poison(cx.constant_type(constant)).into())
            });
        }
    }

    /// The function with this name, declared if there is none, while `user` is being changed.
    /// A new one is listed when `user` is put back, so the order does not depend on threads.
    pub fn declare(&self, user: &mut Function, name: &[u8], ty: Type, attrs: AttrList) -> Global {
        let global = self.find_or_create(name, self.layout.program_address_space, || {
            let data = GlobalData::new(GlobalKind::Function(FunctionHeader::default()), ty);
            data.set_attrs(attrs);
            data
        });
        if !self[global].listed && !user.declared.contains(&global) {
            user.declared.push(global);
        }
        global
    }

    /// A new global of `user`'s own, named `stem.user`, which is listed like a declaration.
    pub fn add_for(&self, user: &mut Function, stem: &str, data: GlobalData) -> Global {
        let own = match self.name(user.global()) {
            [] => user.global().index().to_string().into_bytes(),
            name => name.to_vec(),
        };
        let first = [stem.as_bytes(), b".", &own].concat();
        // No other function's name ends like this, so threads do not contend for it.
        let numbered =
            (user.block_bound()..).map(|n| [&first, format!("..{n}").as_bytes()].concat());
        let mut names = [first.clone()].into_iter().chain(numbered);
        let name = names.find(|name| self.find(name).is_none()).unwrap_or_default();
        let global = self.find_or_create(&name, self.layout.globals_address_space, || data);
        user.declared.push(global);
        global
    }

    /// [`Module::declare`] for an intrinsic, with the types that it is overloaded on.
    pub fn declare_intrinsic(
        &self,
        user: &mut Function,
        id: Intrinsic,
        overloads: &[Type],
    ) -> Global {
        let ty = id.function_type(self.cx, overloads);
        self.declare(user, &id.mangled_name(self.cx, overloads), ty, id.attributes(self.cx, ty))
    }
}

/// Bodies.
impl Module {
    /// `None` for a declaration, and while the body is taken out.
    #[inline]
    pub fn body(&self, global: Global) -> Option<&Function> {
        self.bodies.get(global.index())?.as_deref()
    }

    pub fn body_mut(&mut self, global: Global) -> Option<&mut Function> {
        self.bodies.get_mut(global.index())?.as_deref_mut()
    }

    /// In the module's order.
    pub fn bodies(&self) -> impl Iterator<Item = &Function> {
        self.functions().iter().filter_map(|&global| self.body(global))
    }

    /// In no particular order.
    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.bodies.iter_mut().flatten().map(|body| &mut **body)
    }

    /// The function still counts as defined.
    pub fn take_body(&mut self, global: Global) -> Option<Box<Function>> {
        self.bodies.get_mut(global.index())?.take()
    }

    /// All of them, in the module's order.
    pub fn take_bodies(&mut self) -> Vec<Box<Function>> {
        let functions = self.order[1].iter();
        functions.filter_map(|global| self.bodies.get_mut(global.index())?.take()).collect()
    }

    /// Gives a function its body, or gives it back.
    pub fn put_body(&mut self, mut body: Box<Function>) {
        for declared in std::mem::take(&mut body.declared) {
            self.list(declared);
        }
        let global = body.global();
        if let Some(header) = self[global].as_function_mut() {
            header.has_body = true;
        }
        if self.bodies.len() <= global.index() {
            self.bodies.resize_with(global.index() + 1, || None);
        }
        self.bodies[global.index()] = Some(body);
    }
}

/// Metadata, and rewriting the whole module.
impl Module {
    /// Empty if there is no such list.
    pub fn named_nodes(&self, name: &str) -> &[Node] {
        let is_it = |named: &&NamedMetadata| self.cx.text(named.name) == name.as_bytes();
        self.named_metadata.iter().find(is_it).map_or(&[], |named| &named.nodes)
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, key: &str) -> Option<Metadata> {
        let mut flags =
            self.named_nodes("llvm.module.flags").iter().map(|&flag| self.cx.node(flag));
        let flag = flags.find(|flag| self.cx.as_text(flag.operand(1)) == Some(key.as_bytes()))?;
        Some(flag.operand(2))
    }

    /// Replaces every node that is referred to from outside metadata.
    pub fn map_nodes(&mut self, map: &impl Fn(Node) -> Node) {
        let cx = self.cx;
        for global in (0..self.global_bound()).map(Global::new) {
            let items = self[global].attachments.items(cx).iter();
            self[global].attachments =
                Attachments::new(cx, items.map(|&(kind, node)| (kind, map(node))));
        }
        for node in self.named_metadata.iter_mut().flat_map(|named| &mut named.nodes) {
            *node = map(*node);
        }
        self.bodies_mut().for_each(|body| body.map_nodes(map));
    }

    /// Replaces globals everywhere. It walks the whole module, so gather the replacements first.
    pub fn replace_globals(&mut self, replacements: &FxHashMap<Global, Constant>) {
        if replacements.is_empty() {
            return;
        }
        let cx = self.cx;
        let replace = |global| replacements.get(&global).copied().unwrap_or(global.into());
        let mut done = FxHashMap::default();
        let mut map =
            |old: Constant| *done.entry(old).or_insert_with(|| cx.map_globals(old, &replace));
        for global in (0..self.global_bound()).map(Global::new) {
            for operand in self[global].kind.operand_slots().into_iter().flatten() {
                *operand = map(*operand);
            }
        }
        cx.map_node_constants(|constant| map(constant).into());
        for body in self.bodies_mut() {
            body.map_shared_operands(|value| {
                value.as_constant().map_or(value, |old| map(old).into())
            });
        }
    }
}
