//! Rewrite rules, written as they read.

mod pattern;
mod result;
mod syntax;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syntax::{Error, Tree, is_punct};

/// Defines functions that try rules in order, and return the result of the first that applies.
///
/// ```text
/// rules! {
///     fn shifts(c: &mut Combiner) {
///         lshr(shl.nuw(x, a), a) => x;
///         lshr(shl.one(x, C), C) if C.amount() < bits => and(x, { Int::ones(bits).lshr(C) });
///     }
/// }
/// ```
///
/// This is `fn shifts(c: &mut Combiner, root: &Term) -> Option<Value>`. Guards and `{…}` are Rust,
/// and also see `q` (a `Query`), `ty` (the root's type) and `bits` (the width of its lanes).
///
/// | In a pattern | Matches |
/// | --- | --- |
/// | `x`, `_` | Any value. A name that stands twice is one value. `x.bool` has lanes of `i1`. |
/// | `C`, `C1` | An integer, or a vector of equal ones: an `Int`. |
/// | `K`, `K1` | Any constant that is made of numbers: a `Value`. |
/// | `0`, `-1`, `1.0`, `true`, `undef`, `poison` | That constant. `0` is also `null`. |
/// | `MIN`, `MAX`, `TOP` | The least and greatest signed number, and the index of the sign bit. |
/// | `add(…)`, `umin(…)`, `ult(…)` | An instruction, an intrinsic, a comparison; in either order if it commutes. |
/// | `not(x)`, `neg(x)`, `land(a, b)`, `lor(a, b)` | `x ^ -1`, `0 - x`, and `&&` and `\|\|` with or without a `select`. |
/// | `add.nsw.one(…)` | With that flag, and one use. `.fixed` tries only the written order. |
/// | `op:and\|or(…)`, `p:icmp(…)` | One of several. The name is its `Kind`, or its `Predicate`. |
/// | `v @ add(…)` | Names the value. |
///
/// A result is written the same way. `{…}` may stand for an operand, an operation or flags, and
/// abandons the rule if it is `None`. A cast is to the root's type, or to that of its second operand.
/// A literal has the type of the operand beside it.
#[proc_macro]
pub fn rules(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let tokens: Vec<_> = TokenStream::from(input).into_iter().collect();
    let is_body = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    let functions: Result<TokenStream, _> = tokens.split_inclusive(is_body).map(function).collect();
    functions.unwrap_or_else(Error::into_tokens).into()
}

fn function(tokens: &[TokenTree]) -> Result<TokenStream, Error> {
    let [header @ .., TokenTree::Group(parameters), TokenTree::Group(body)] = tokens else {
        return Err(Error::at(tokens, "expected `fn name(rewriter: Type) { rules }`"));
    };
    let parameters: Vec<_> = parameters.stream().into_iter().collect();
    let comma = parameters.iter().position(|token| is_punct(token, ','));
    let (first, others) = parameters.split_at(comma.unwrap_or(parameters.len()));
    let rewriter = first.first().cloned();
    let rewriter = rewriter.ok_or_else(|| Error::at(tokens, "expected a parameter"))?;
    let body: Vec<_> = body.stream().into_iter().collect();
    let rules = body.split(|token| is_punct(token, ';')).filter(|rule| !rule.is_empty());
    let rules: TokenStream =
        rules.map(|tokens| rule(tokens, &rewriter)).collect::<Result<_, _>>()?;
    Ok(quote! {
        #[allow(non_snake_case, irrefutable_let_patterns, unused_braces, unused_variables, clippy::all)]
        #(#header)* (#(#first)*, root: &Term #(#others)*) -> Option<Value> {
            let (ty, q) = (root.ty, #rewriter.query());
            let bits = q.bits_of(ty);
            let __operands = q.operand_terms(root);
            #rules
            None
        }
    })
}

fn rule(tokens: &[TokenTree], rewriter: &TokenTree) -> Result<TokenStream, Error> {
    let arrow =
        tokens.windows(2).position(|pair| is_punct(&pair[0], '=') && is_punct(&pair[1], '>'));
    let arrow = arrow.ok_or_else(|| Error::at(tokens, "expected `=>`"))?;
    let (left, right) = (&tokens[..arrow], &tokens[arrow + 2..]);
    let mut action = result::generate(&Tree::parse(right)?, rewriter)?;
    let guard =
        left.iter().position(|token| matches!(token, TokenTree::Ident(word) if word == "if"));
    let (left, guard) = left.split_at(guard.unwrap_or(left.len()));
    if !guard.is_empty() {
        action = quote! { #(#guard)* { #action } };
    }
    let matching = pattern::generate(&Tree::parse(left)?, rewriter, action)?;
    Ok(quote! { { let q = #rewriter.query(); #matching } })
}
