//! The right side of a rule, as calls of the rewriter.

use crate::syntax::{Error, Tree, flags, kind};
use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};

/// The names that a pattern may give to a `Kind` or a `Predicate`.
const VARIABLE_HEADS: [&str; 6] = ["op", "op1", "op2", "p", "p1", "p2"];

/// All Rust in a result runs before anything is built, so that an abandoned rule leaves nothing.
struct Writer<'a> {
    rewriter: &'a TokenTree,
    conditions: Vec<TokenStream>,
    building: Vec<TokenStream>,
}

pub(crate) fn generate(tree: &Tree, rewriter: &TokenTree) -> Result<TokenStream, Error> {
    let mut writer = Writer { rewriter, conditions: Vec::new(), building: Vec::new() };
    let result = writer.operand(tree)?;
    let Writer { conditions, building, .. } = writer;
    Ok(quote! {
        if true #(&& #conditions)* {
            #(#building)*
            return Some(#rewriter.query().resolve(#result, ty, ty));
        }
    })
}

impl Writer<'_> {
    fn evaluate(&mut self, expression: TokenStream) -> TokenStream {
        let name = format_ident!("__given{}", self.conditions.len());
        let rewriter = self.rewriter;
        self.conditions.push(quote!(let Some(#name) = { let q = #rewriter.query(); #expression }));
        quote!(#name)
    }

    fn operand(&mut self, tree: &Tree) -> Result<TokenStream, Error> {
        let [head] = &tree.heads[..] else {
            return Err(Error::at(&tree.heads, "a result has no alternatives"));
        };
        let rust = |token: &TokenTree| match token {
            TokenTree::Group(group) => Some(quote!(#group)),
            _ => None,
        };
        let written = rust(head).unwrap_or_else(|| quote!(#head));
        if tree.operands.is_empty() {
            return Ok(tree
                .literal()
                .unwrap_or_else(|| self.evaluate(quote!(Outcome::operand(#written)))));
        }
        let kind = match rust(head).is_some() || VARIABLE_HEADS.contains(&tree.name().as_str()) {
            true => self.evaluate(quote!(Some(Kind::from(#written)))),
            false => kind(head),
        };
        let marks = tree.marks.iter().map(|mark| match rust(mark) {
            Some(flags) => self.evaluate(quote!(Some(#flags))),
            None => flags(mark),
        });
        let marks: Vec<_> = marks.collect();
        let operands = tree.operands.iter().map(|operand| self.operand(operand));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let (name, rewriter) = (format_ident!("__made{}", self.building.len()), self.rewriter);
        self.building.push(quote! {
            let #name = #rewriter.make(ty, #kind, Flags::empty() #(| #marks)*, &[#(#operands),*]);
        });
        Ok(quote!(Operand::Value(#name)))
    }
}
