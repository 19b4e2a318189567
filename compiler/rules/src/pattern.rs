//! The left side of a rule, as tests and loops nested around its action.

use crate::syntax::{Error, Tree, commutes, flags, is_comparison, kind};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// A line of the generated code, with all later ones inside it.
enum Step {
    Statement(TokenStream),
    Opening(TokenStream),
    /// Tries both orders of two operands.
    Loop(Ident),
}

#[derive(Default)]
struct Matcher {
    steps: Vec<Step>,
    bound: Vec<String>,
    /// The rule is about a `select`, which can hide a poison lane of what it does not choose.
    is_select: bool,
}

pub(crate) fn generate(
    tree: &Tree,
    rewriter: &TokenTree,
    action: TokenStream,
) -> Result<TokenStream, Error> {
    let is_select = matches!(tree.name().as_str(), "select" | "land" | "lor");
    let mut matcher = Matcher { is_select, ..Matcher::default() };
    match tree.operands.is_empty() {
        true if tree.name() == "_" => {}
        true => return Err(Error::at(&tree.heads, "expected an operation or `_`")),
        false => matcher.operation(tree, quote!(root), 0),
    }
    Ok(matcher.steps.into_iter().rev().fold(action, |inner, step| match step {
        Step::Statement(statement) => quote!(#statement #inner),
        Step::Opening(opening) => quote!(#opening { #inner }),
        // The last turn may have changed the function and then given up.
        Step::Loop(flip) => quote!(for #flip in 0..2usize { let q = #rewriter.query(); #inner }),
    }))
}

fn is_constant(tree: &Tree) -> bool {
    tree.operands.is_empty() && (tree.literal().is_some() || tree.name().starts_with(['C', 'K']))
}

impl Matcher {
    fn require(&mut self, condition: TokenStream) {
        self.steps.push(Step::Opening(quote!(if #condition)));
    }

    fn bind(&mut self, name: &TokenTree, to: &TokenStream) {
        if self.bound.contains(&name.to_string()) {
            return self.require(quote!(#name == #to));
        }
        self.bound.push(name.to_string());
        self.steps.push(Step::Statement(quote!(let #name = #to;)));
    }

    fn leaf(&mut self, tree: &Tree, value: &TokenStream, depth: usize) {
        let (name, lenient) = (tree.name(), !self.is_select || depth < 2);
        if let Some(literal) = tree.literal() {
            self.require(quote!(q.is_literal(#value, #literal, #lenient)));
        } else if name.starts_with('C') {
            self.require(quote!(let Some(__int) = q.int_lanes(#value, #lenient)));
            self.bind(&tree.heads[0], &quote!(__int));
        } else if name != "_" {
            if name.starts_with('K') {
                self.require(quote!(q.is_immediate(#value)));
            }
            self.bind(&tree.heads[0], value);
        }
        for mark in &tree.marks {
            let test = format_ident!("is_{}", mark.to_string(), span = mark.span());
            self.require(quote!(q.#test(#value)));
        }
    }

    fn operation(&mut self, tree: &Tree, source: TokenStream, depth: usize) {
        let id = self.steps.len();
        let (term, flip) = (format_ident!("__term{id}"), format_ident!("__flip{id}"));
        let name = tree.name();
        let is_logical = matches!(name.as_str(), "land" | "lor");
        if is_logical {
            let is_and = name == "land";
            self.require(quote!(let Some(#term) = q.as_logical(#source, #is_and)));
        } else {
            self.steps.push(Step::Statement(quote!(let #term = #source;)));
        }
        let (kinds, is_compare) = (tree.heads.iter().map(kind), is_comparison(&name));
        let kinds = quote!(#(#kinds)|*);
        match () {
            _ if is_logical => {}
            _ if is_compare => self.require(quote!(#term.kind.predicate().is_some())),
            _ => self.require(quote!(matches!(#term.kind, #kinds))),
        }
        let mut may_flip = tree.heads.iter().all(|head| commutes(&head.to_string()))
            && !tree.operands.get(1).is_some_and(is_constant);
        for mark in &tree.marks {
            match mark.to_string().as_str() {
                "fixed" => may_flip = false,
                "one" => self.require(quote!(q.is_one(#term.value))),
                "bool" => self.require(quote!(q.bits_of(#term.ty) == 1)),
                _ => {
                    let flags = flags(mark);
                    self.require(quote!(#term.flags.contains(#flags)));
                }
            }
        }
        self.steps.push(match may_flip {
            true => Step::Loop(flip.clone()),
            false => Step::Statement(quote!(let #flip = 0usize;)),
        });
        let mut found = quote!(#term.kind);
        if is_compare {
            self.require(quote!(matches!(#found.flipped(#flip), #kinds)));
            found = quote!(#found.flipped(#flip).compared());
        }
        if let Some(name) = &tree.kind {
            self.bind(name, &found);
        }
        for (index, operand) in tree.operands.iter().enumerate() {
            let index = quote!(#index ^ #flip);
            let value = quote!(#term.args[#index]);
            match () {
                _ if operand.operands.is_empty() => self.leaf(operand, &value, depth + 1),
                _ if depth == 0 && !is_logical => {
                    self.operation(operand, quote!(&__operands[#index]), 1)
                }
                _ => self.operation(operand, quote!(&q.term(#value)), depth + 1),
            }
            if let Some(name) = &operand.value {
                self.bind(name, &value);
            }
        }
    }
}
