//! Reads cat expressions.

use super::lexer::{Parser, Result};
use super::{Comparison, Definitions, Expr, Form, Operator, Pattern, Unary};

/// The infix operators, from the loosest.
const OPERATORS: [(Operator, &str); 6] = [
    (Operator::Union, "|"),
    (Operator::Add, "++"),
    (Operator::Sequence, ";"),
    (Operator::Difference, "\\"),
    (Operator::Intersection, "&"),
    (Operator::Product, "*"),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| parser.infix(0))
    }

    /// The next infix operator, with its position in [`OPERATORS`].
    fn operator(&mut self) -> Option<usize> {
        self.text.peek();
        let rest = self.text.rest();
        OPERATORS
            .iter()
            .position(|(_, token)| rest.starts_with(token))
            .filter(|_| !rest.starts_with("||"))
    }

    fn infix(&mut self, loosest: usize) -> Result<Expr> {
        let start = self.text.start();
        let mut left = self.prefix()?;
        while let Some(level) = self.operator().filter(|&level| level >= loosest) {
            let (operator, token) = OPERATORS[level];
            let mut operands = vec![left];
            while self.operator() == Some(level) {
                self.text.eat(token);
                operands.push(self.infix(level + 1)?);
            }
            left = self.expr(start, Form::Chain(operator, operands));
        }
        Ok(left)
    }

    fn prefix(&mut self) -> Result<Expr> {
        let start = self.text.start();
        let form = if self.text.eat("~") {
            Form::Unary(Unary::Complement, Box::new(self.nested(Self::prefix)?))
        } else if self.keyword("fun") {
            let pattern = self.pattern()?;
            self.text.expect("->")?;
            Form::Function(pattern, Box::new(self.expression()?))
        } else if self.keyword("let") {
            let definitions = self.definitions()?;
            self.expect_keyword("in")?;
            Form::Let(definitions, Box::new(self.expression()?))
        } else if self.keyword("try") {
            let attempt = self.expression()?;
            self.expect_keyword("with")?;
            Form::Try(Box::new([attempt, self.expression()?]))
        } else if self.keyword("if") {
            return self.conditional(start);
        } else {
            return self.nested(Self::postfix);
        };
        Ok(self.expr(start, form))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let start = self.text.start();
        let mut value = self.atom()?;
        let callable = matches!(
            value.form,
            Form::Name(_) | Form::Apply(_) | Form::Function(..)
        );
        while callable && self.sees_atom() {
            self.text.deepen()?;
            let argument = self.atom()?;
            value = self.expr(start, Form::Apply(Box::new([value, argument])));
        }
        loop {
            let operator = if self.text.eat("^-1") {
                Unary::Inverse
            } else if self.text.eat("?") {
                Unary::Optional
            } else if self.text.eat("^+") || !self.text.sees("++") && self.text.eat("+") {
                Unary::Closure
            } else if self.text.eat("^*") || self.postfix_star() {
                Unary::ReflexiveClosure
            } else {
                return Ok(value);
            };
            self.text.deepen()?;
            value = self.expr(start, Form::Unary(operator, Box::new(value)));
        }
    }

    /// Consumes a `*` that no operand follows, and that is therefore no product.
    fn postfix_star(&mut self) -> bool {
        let before = self.text.clone();
        if !self.text.eat("*") {
            return false;
        }
        let after = self.text.clone();
        while self.text.eat("~") {}
        let is_product = self.sees_atom();
        self.text = if is_product { before } else { after };
        !is_product
    }

    fn sees_atom(&mut self) -> bool {
        self.text
            .peek()
            .is_some_and(|byte| b"([{0'".contains(&byte))
            || self.sees_name()
            || self.peek_word() == "begin"
    }

    pub fn atom(&mut self) -> Result<Expr> {
        let start = self.text.start();
        let form = if self.text.eat("(") {
            match <[Expr; 1]>::try_from(self.list(")", Self::expression)?) {
                Ok([only]) => return Ok(only),
                Err(parts) => Form::Tuple(parts),
            }
        } else if self.text.eat("[") {
            let set = self.expression()?;
            self.text.expect("]")?;
            Form::Unary(Unary::Identity, Box::new(set))
        } else if self.text.eat("{") {
            Form::Explicit(self.list("}", Self::expression)?)
        } else if self.text.eat("0") {
            Form::Empty
        } else if self.text.sees("'") {
            Form::Tag(self.tag()?)
        } else if self.keyword("_") {
            Form::Universe
        } else if self.keyword("begin") {
            let inner = self.expression()?;
            return self.expect_keyword("end").map(|()| inner);
        } else if self.keyword("match") {
            self.matching()?
        } else if self.sees_name() {
            Form::Name(self.symbol()?)
        } else {
            return Err(self.text.expected("an expression"));
        };
        Ok(self.expr(start, form))
    }

    fn conditional(&mut self, start: usize) -> Result<Expr> {
        let results = |parser: &mut Self| {
            parser.expect_keyword("then")?;
            let yes = parser.expression()?;
            parser.expect_keyword("else")?;
            Ok((yes, parser.expression()?))
        };
        if self.sees_variants() {
            let holds = self.variant_condition()?;
            return results(self).map(|(yes, no)| if holds { yes } else { no });
        }
        let left = self.expression()?;
        let comparison = match () {
            () if self.text.eat("=") => Comparison::Equal,
            () if self.keyword("subset") => Comparison::Subset,
            () if self.keyword("in") => Comparison::Member,
            () => return Err(self.text.expected("`=`, `subset` or `in`")),
        };
        let right = self.expression()?;
        let (yes, no) = results(self)?;
        Ok(self.expr(
            start,
            Form::If(comparison, Box::new([left, right, yes, no])),
        ))
    }

    fn result(&mut self) -> Result<Expr> {
        self.text.expect("->")?;
        self.expression()
    }

    fn matching(&mut self) -> Result<Form> {
        let subject = self.expression()?;
        self.expect_keyword("with")?;
        self.text.eat("||");
        let form = if self.text.sees("'") || self.peek_word() == "_" {
            let mut clauses = Vec::new();
            while clauses.is_empty() || self.text.eat("||") {
                let tag = if self.keyword("_") {
                    None
                } else {
                    Some(self.tag()?)
                };
                clauses.push((tag, self.result()?));
            }
            Form::MatchTag(Box::new(subject), clauses)
        } else {
            let empty = |parser: &mut Self| {
                parser
                    .text
                    .expect("{")
                    .and_then(|()| parser.text.expect("}"))
                    .and_then(|()| parser.result())
            };
            let early = if self.text.sees("{") {
                Some(empty(self).and_then(|e| self.text.expect("||").map(|()| e))?)
            } else {
                None
            };
            let element = self.symbol()?;
            self.text.expect("++")?;
            let (rest, otherwise) = (self.symbol()?, self.result()?);
            let if_empty = match early {
                Some(result) => result,
                None => self.text.expect("||").and_then(|()| empty(self))?,
            };
            Form::MatchSet(Box::new([subject, if_empty, otherwise]), [element, rest])
        };
        self.expect_keyword("end").map(|()| form)
    }

    /// What follows `let`.
    pub fn definitions(&mut self) -> Result<Definitions> {
        let mut definitions = Definitions {
            recursive: self.keyword("rec"),
            each: Vec::new(),
        };
        while definitions.each.is_empty() || self.keyword("and") {
            let mut pattern = self.pattern()?;
            while self.text.eat(",") {
                let mut names = match pattern {
                    Pattern::Name(name) => vec![name],
                    Pattern::Tuple(names) => names,
                };
                names.push(self.symbol()?);
                pattern = Pattern::Tuple(names);
            }
            definitions
                .each
                .push((pattern, self.nested(Self::defined_value)?));
        }
        Ok(definitions)
    }

    /// `= value`, after any parameters.
    fn defined_value(&mut self) -> Result<Expr> {
        if !self.text.sees("(") && !self.sees_name() {
            self.text.expect("=")?;
            return self.expression();
        }
        let start = self.text.start();
        let (parameter, body) = (self.pattern()?, self.nested(Self::defined_value)?);
        Ok(self.expr(start, Form::Function(parameter, Box::new(body))))
    }
}
