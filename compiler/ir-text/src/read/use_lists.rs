//! `uselistorder`. It takes effect on local values; constants have no use lists to order, so for
//! them it is only checked.

use super::lexer::Token;
use super::{Id, Reader, Result, check, error};
use litkit_ir::{Constant, Function, Value};
use rustc_hash::FxHashSet;

impl Reader<'_> {
    pub(super) fn use_list_order(&mut self) -> Result<()> {
        let at = self.lex.start;
        self.lex.expect_word("uselistorder", "expected uselistorder directive")?;
        let value = self.typed_value_then_comma("expected comma in uselistorder directive")?;
        let order = self.permutation()?;
        match value.as_constant() {
            None => reorder(&mut self.f, value, &order, at),
            Some(constant) if constant.as_global().is_some() => {
                self.found.orders_global_uses = true;
                check_count(self.count_uses(constant), &order, at)
            }
            Some(_) => Ok(()),
        }
    }

    pub(super) fn block_use_list_order(&mut self) -> Result<()> {
        let at = self.lex.start;
        self.lex.advance();
        let (function_at, function) = (self.lex.start, self.id());
        check(
            matches!(self.lex.token, Token::Global | Token::NumberedGlobal),
            function_at,
            "expected function name in uselistorder_bb",
        )?;
        self.lex.advance();
        self.lex.expect(b',', "expected comma in uselistorder_bb directive")?;
        let (label_at, label_token, label) = (self.lex.start, self.lex.token, self.lex.unescaped());
        self.lex.advance();
        self.lex.expect(b',', "expected comma in uselistorder_bb directive")?;
        let order = self.permutation()?;

        let global = match function {
            Id::Name(name) => self.module.find(self.cx.text(name)),
            Id::Number(number) => self.found.numbered_globals.get(&number).copied(),
        };
        let Some(&index) = global.and_then(|global| self.found.defined.get(&global)) else {
            return error(function_at, "invalid function forward reference in uselistorder_bb");
        };
        let definition = &mut self.found.definitions[index];
        check(
            definition.data.as_function().is_some(),
            function_at,
            "expected function name in uselistorder_bb",
        )?;
        let Some(body) = &mut definition.body else {
            return error(function_at, "invalid declaration in uselistorder_bb");
        };
        check(
            label_token != Token::NumberedLocal,
            label_at,
            "invalid numeric label in uselistorder_bb",
        )?;
        check(
            label_token == Token::Local,
            label_at,
            "expected basic block name in uselistorder_bb",
        )?;
        let Some(block) = body.find_name(&label) else {
            return error(label_at, "invalid basic block in uselistorder_bb");
        };
        check(block.as_block().is_some(), label_at, "expected basic block in uselistorder_bb")?;
        reorder(body, block, &order, at)
    }

    /// The new position of each use.
    fn permutation(&mut self) -> Result<Vec<u32>> {
        let (at, mut order) = (self.lex.start, Vec::new());
        self.lex.expect(b'{', "expected '{' here")?;
        check(
            !self.lex.at(b'}'),
            self.lex.start,
            "expected non-empty list of uselistorder indexes",
        )?;
        self.list_until(b'}', "expected '}' here", |r| r.lex.u32().map(|index| order.push(index)))?;
        check(order.len() >= 2, at, "expected >= 2 uselistorder indexes")?;
        let mut sorted = order.clone();
        sorted.sort_unstable();
        let complete = sorted.iter().copied().eq(0..order.len() as u32);
        check(complete, at, "expected distinct uselistorder indexes in range [0, size)")?;
        check(sorted != order, at, "expected uselistorder indexes to change the order")
            .map(|()| order)
    }

    /// How often what has been read so far has `wanted` as an operand.
    fn count_uses(&self, wanted: Constant) -> usize {
        let definitions = &self.found.definitions;
        let bodies = definitions
            .iter()
            .filter_map(|definition| definition.body.as_deref())
            .chain([&*self.f]);
        let operands = bodies.flat_map(|f| f.all_insts().flat_map(|inst| f.operands(inst)));
        let mut stack: Vec<Constant> =
            operands.filter_map(|operand| operand.as_constant()).collect();
        stack.extend(definitions.iter().flat_map(|definition| definition.data.operands()));
        let (mut seen, mut count) = (FxHashSet::default(), 0);
        while let Some(constant) = stack.pop() {
            count += usize::from(constant == wanted);
            let counts_as_user =
                !matches!(self.cx.constant(constant), litkit_ir::ConstantKind::BlockAddress(..));
            if counts_as_user && seen.insert(constant) {
                stack.extend(self.cx.constant_operands(constant));
            }
        }
        count
    }
}

fn check_count(uses: usize, order: &[u32], at: usize) -> Result<()> {
    match uses {
        0 => error(at, "value has no uses"),
        1 => error(at, "value only has one use"),
        _ if uses != order.len() => error(at, format!("wrong number of indexes, expected {uses}")),
        _ => Ok(()),
    }
}

fn reorder(f: &mut Function, value: Value, order: &[u32], at: usize) -> Result<()> {
    let mut uses: Vec<_> =
        f.uses(value).zip(order.iter().copied().chain(std::iter::repeat(0))).collect();
    // A `blockaddress` is a use in LLVM, and none here.
    let by_address = value.as_block().is_some_and(|block| f.is_address_taken(block));
    check_count(uses.len() + usize::from(by_address), order, at)?;
    uses.sort_by_key(|&(_, position)| position);
    f.order_uses(&uses.into_iter().map(|(operand, _)| operand).collect::<Vec<_>>());
    Ok(())
}
