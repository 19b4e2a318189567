//! The tree that both sides of a rule are read into, and the names of operations.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

pub(crate) struct Error(Span, &'static str);

impl Error {
    pub(crate) fn at(tokens: &[TokenTree], message: &'static str) -> Error {
        Error(tokens.first().map_or_else(Span::call_site, TokenTree::span), message)
    }

    pub(crate) fn into_tokens(self) -> TokenStream {
        let Error(span, message) = self;
        quote_spanned! { span => compile_error!(#message); }
    }
}

pub(crate) fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// `value @ kind: head|head.mark.mark(operand, …)`, in which all but one head is optional.
pub(crate) struct Tree {
    pub(crate) value: Option<TokenTree>,
    pub(crate) kind: Option<TokenTree>,
    /// Names, a literal, or Rust in braces.
    pub(crate) heads: Vec<TokenTree>,
    pub(crate) is_negative: bool,
    pub(crate) marks: Vec<TokenTree>,
    pub(crate) operands: Vec<Tree>,
}

impl Tree {
    pub(crate) fn parse(whole: &[TokenTree]) -> Result<Tree, Error> {
        let mut tokens = whole;
        let mut label = |separator| match tokens {
            [name, after, rest @ ..] if is_punct(after, separator) => {
                tokens = rest;
                Some(name.clone())
            }
            _ => None,
        };
        let (value, kind) = (label('@'), label(':'));
        let is_negative = tokens.first().is_some_and(|token| is_punct(token, '-'));
        let (mut heads, mut marks, mut operands) = (Vec::new(), Vec::new(), Vec::new());
        let Some((first, mut rest)) = tokens[usize::from(is_negative)..].split_first() else {
            return Err(Error::at(whole, "expected a pattern or a result"));
        };
        heads.push(first.clone());
        while let [separator, word, after @ ..] = rest {
            match () {
                _ if is_punct(separator, '|') => heads.push(word.clone()),
                _ if is_punct(separator, '.') => marks.push(word.clone()),
                _ => return Err(Error::at(rest, "expected `|`, `.` or operands")),
            }
            rest = after;
        }
        match rest {
            [] => {}
            [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                let each = inner.split(|token| is_punct(token, ','));
                operands = each.map(Tree::parse).collect::<Result<_, _>>()?;
            }
            _ => return Err(Error::at(rest, "expected operands in parentheses")),
        }
        let mut tree = Tree { value, kind, heads, is_negative, marks, operands };
        tree.expand_shorthand()?;
        Ok(tree)
    }

    fn expand_shorthand(&mut self) -> Result<(), Error> {
        let (head, index, literal) = match self.name().as_str() {
            "not" => ("xor", 1, quote!(-1)),
            "neg" => ("sub", 0, quote!(0)),
            _ => return Ok(()),
        };
        self.heads[0] = Ident::new(head, self.heads[0].span()).into();
        self.operands.insert(index, Tree::parse(&literal.into_iter().collect::<Vec<_>>())?);
        Ok(())
    }

    pub(crate) fn name(&self) -> String {
        self.heads[0].to_string()
    }

    /// The `Operand` that a literal or one of the named constants stands for.
    pub(crate) fn literal(&self) -> Option<TokenStream> {
        let (head, sign) = (&self.heads[0], self.is_negative.then(|| quote!(-)));
        Some(match (head, self.name().as_str()) {
            (TokenTree::Literal(_), text) if text.contains('.') => {
                quote!(Operand::Float(#sign #head))
            }
            (TokenTree::Literal(_), _) => quote!(Operand::Literal(#sign #head)),
            (_, "true" | "false") => quote!(Operand::Int(Int::bool(#head))),
            (_, "MIN") => quote!(Operand::SignedMin),
            (_, "MAX") => quote!(Operand::SignedMax),
            (_, "TOP") => quote!(Operand::SignIndex),
            (_, "undef") => quote!(Operand::Undef),
            (_, "poison") => quote!(Operand::Poison),
            _ => return None,
        })
    }
}

const OPCODES: &str = "FNeg Add FAdd Sub FSub Mul FMul UDiv SDiv FDiv URem SRem FRem Shl LShr AShr And \
    Or Xor Trunc ZExt SExt FpToUi FpToSi UiToFp SiToFp FpTrunc FpExt PtrToInt IntToPtr BitCast \
    AddrSpaceCast Select Freeze ExtractElement InsertElement Phi Load";
const PREDICATES: &str = "Eq Ne Ugt Uge Ult Ule Sgt Sge Slt Sle";
const FLOAT_PREDICATES: &str = "Oeq Ogt Oge Olt Ole One Ord Uno Ueq Une";
const COMMUTATIVE: &str = "add fadd mul fmul and or xor land lor icmp fcmp smin smax umin umax minnum \
    maxnum minimum maximum uadd_sat sadd_sat uadd_with_overflow sadd_with_overflow \
    umul_with_overflow smul_with_overflow";

fn find(list: &str, name: &str) -> Option<Ident> {
    list.split(' ').find(|entry| entry.eq_ignore_ascii_case(name)).map(|it| format_ident!("{it}"))
}

pub(crate) fn is_comparison(name: &str) -> bool {
    matches!(name, "icmp" | "fcmp")
        || find(PREDICATES, name).or(find(FLOAT_PREDICATES, name)).is_some()
}

pub(crate) fn commutes(name: &str) -> bool {
    is_comparison(name) || find(COMMUTATIVE, name).is_some()
}

/// The `Kind` with this name. What is no instruction is taken for an intrinsic.
pub(crate) fn kind(head: &TokenTree) -> TokenStream {
    let name = head.to_string();
    match (find(OPCODES, &name), find(PREDICATES, &name), find(FLOAT_PREDICATES, &name)) {
        _ if name == "icmp" => quote!(Kind::ICmp(_)),
        _ if name == "fcmp" => quote!(Kind::FCmp(_)),
        (Some(opcode), ..) => quote!(Kind::Op(Opcode::#opcode)),
        (_, Some(predicate), _) => quote!(Kind::ICmp(Predicate::#predicate)),
        (.., Some(predicate)) => quote!(Kind::FCmp(Predicate::#predicate)),
        _ => {
            let words = name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
            let intrinsic = Ident::new(&words.collect::<String>(), head.span());
            quote!(Kind::Call(Intrinsic::#intrinsic))
        }
    }
}

/// The `Flags` that a mark names.
pub(crate) fn flags(mark: &TokenTree) -> TokenStream {
    let name = Ident::new(&mark.to_string().to_uppercase(), mark.span());
    quote!(Flags::#name)
}
