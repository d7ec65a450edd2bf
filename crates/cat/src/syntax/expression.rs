//! Reads cat expressions.

use super::lexer::{Parser, Result};
use super::{
    Comparison, Conditional, Definition, Definitions, Expr, Form, Operator, Pattern, SetMatch,
    TagClause, Unary,
};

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

    /// The position in [`OPERATORS`] of the operator that comes next, if one does.
    fn operator(&mut self) -> Option<usize> {
        // This moves past any space and comments.
        self.text.peek();
        let rest = self.text.rest();
        // This separates the clauses of a `match`, and is no union.
        if rest.starts_with("||") {
            return None;
        }
        OPERATORS
            .iter()
            .position(|(_, token)| rest.starts_with(token))
    }

    /// An expression whose infix operators are no looser than the one at this position of
    /// [`OPERATORS`].
    fn infix(&mut self, loosest: usize) -> Result<Expr> {
        let start = self.text.start();
        let mut left = self.prefix()?;
        while let Some(level) = self.operator()
            && level >= loosest
        {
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

    /// An operand of an infix operator.
    fn prefix(&mut self) -> Result<Expr> {
        let start = self.text.start();
        let form = if self.text.eat("~") {
            let operand = self.nested(Self::prefix)?;
            Form::Unary(Unary::Complement, Box::new(operand))
        } else if self.keyword("fun") {
            let parameter = self.pattern()?;
            let body = Box::new(self.result()?);
            Form::Function { parameter, body }
        } else if self.keyword("let") {
            let definitions = self.definitions()?;
            self.expect_keyword("in")?;
            let body = Box::new(self.expression()?);
            Form::Let { definitions, body }
        } else if self.keyword("try") {
            let attempt = Box::new(self.expression()?);
            self.expect_keyword("with")?;
            let fallback = Box::new(self.expression()?);
            Form::Try { attempt, fallback }
        } else if self.keyword("if") {
            return self.conditional(start);
        } else {
            return self.nested(Self::postfix);
        };
        Ok(self.expr(start, form))
    }

    /// An atom, then any arguments, then any postfix operators. Each of those makes the tree one
    /// level deeper, and so counts towards the limit on nesting.
    fn postfix(&mut self) -> Result<Expr> {
        let start = self.text.start();
        let mut value = self.atom()?;
        let is_callable = matches!(
            value.form,
            Form::Name(_) | Form::Apply { .. } | Form::Function { .. }
        );
        while is_callable && self.sees_atom() {
            self.text.deepen()?;
            let function = Box::new(value);
            let argument = Box::new(self.atom()?);
            value = self.expr(start, Form::Apply { function, argument });
        }
        while let Some(operator) = self.postfix_operator() {
            self.text.deepen()?;
            value = self.expr(start, Form::Unary(operator, Box::new(value)));
        }
        Ok(value)
    }

    /// Consumes a postfix operator, if one comes next.
    fn postfix_operator(&mut self) -> Option<Unary> {
        if self.text.sees("++") {
            None
        } else if self.text.eat("^-1") {
            Some(Unary::Inverse)
        } else if self.text.eat("?") {
            Some(Unary::Optional)
        } else if self.text.eat("^+") || self.text.eat("+") {
            Some(Unary::Closure)
        } else if self.text.eat("^*") || self.postfix_star() {
            Some(Unary::ReflexiveClosure)
        } else {
            None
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
        let starts_atom = |byte: u8| b"([{0'".contains(&byte);
        self.text.peek().is_some_and(starts_atom) || self.sees_name() || self.peek_word() == "begin"
    }

    /// An expression that needs no brackets to be an argument.
    pub fn atom(&mut self) -> Result<Expr> {
        let start = self.text.start();
        let form = if self.text.eat("(") {
            let mut parts = self.list(")", Self::expression)?;
            if parts.len() == 1 {
                return Ok(parts.remove(0));
            }
            Form::Tuple(parts)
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
            self.expect_keyword("end")?;
            return Ok(inner);
        } else if self.keyword("match") {
            self.matching()?
        } else if self.sees_name() {
            Form::Name(self.symbol()?)
        } else {
            return Err(self.text.expected("an expression"));
        };
        Ok(self.expr(start, form))
    }

    /// What follows an `if` that began at `start`. One on variants is settled here.
    fn conditional(&mut self, start: usize) -> Result<Expr> {
        if self.sees_variants() {
            let holds = self.variant_condition()?;
            let if_true = self.expression_after("then")?;
            let if_false = self.expression_after("else")?;
            return Ok(if holds { if_true } else { if_false });
        }
        let conditional = Conditional {
            left: self.expression()?,
            comparison: self.comparison()?,
            right: self.expression()?,
            if_true: self.expression_after("then")?,
            if_false: self.expression_after("else")?,
        };
        Ok(self.expr(start, Form::If(Box::new(conditional))))
    }

    fn comparison(&mut self) -> Result<Comparison> {
        if self.text.eat("=") {
            Ok(Comparison::Equal)
        } else if self.keyword("subset") {
            Ok(Comparison::Subset)
        } else if self.keyword("in") {
            Ok(Comparison::Member)
        } else {
            Err(self.text.expected("`=`, `subset` or `in`"))
        }
    }

    fn expression_after(&mut self, keyword: &str) -> Result<Expr> {
        self.expect_keyword(keyword)?;
        self.expression()
    }

    /// `-> result`
    fn result(&mut self) -> Result<Expr> {
        self.text.expect("->")?;
        self.expression()
    }

    /// What follows `match`.
    fn matching(&mut self) -> Result<Form> {
        let subject = self.expression()?;
        self.expect_keyword("with")?;
        self.text.eat("||");
        let is_on_tags = self.text.sees("'") || self.peek_word() == "_";
        let form = if is_on_tags {
            Form::MatchTag {
                subject: Box::new(subject),
                clauses: self.tag_clauses()?,
            }
        } else {
            Form::MatchSet(Box::new(self.set_clauses(subject)?))
        };
        self.expect_keyword("end")?;
        Ok(form)
    }

    fn tag_clauses(&mut self) -> Result<Vec<TagClause>> {
        let mut clauses = Vec::new();
        loop {
            let tag = if self.keyword("_") {
                None
            } else {
                Some(self.tag()?)
            };
            let result = self.result()?;
            clauses.push(TagClause { tag, result });
            if !self.text.eat("||") {
                return Ok(clauses);
            }
        }
    }

    /// The two clauses of a match on a set, which may come in either order.
    fn set_clauses(&mut self, set: Expr) -> Result<SetMatch> {
        let mut if_empty = None;
        if self.text.sees("{") {
            if_empty = Some(self.empty_clause()?);
            self.text.expect("||")?;
        }
        let element = self.symbol()?;
        self.text.expect("++")?;
        let rest = self.symbol()?;
        let otherwise = self.result()?;
        let if_empty = match if_empty {
            Some(result) => result,
            None => {
                self.text.expect("||")?;
                self.empty_clause()?
            }
        };
        Ok(SetMatch {
            set,
            if_empty,
            element,
            rest,
            otherwise,
        })
    }

    /// `{} -> result`
    fn empty_clause(&mut self) -> Result<Expr> {
        self.text.expect("{")?;
        self.text.expect("}")?;
        self.result()
    }

    /// What follows `let`.
    pub fn definitions(&mut self) -> Result<Definitions> {
        let recursive = self.keyword("rec");
        let mut each = vec![self.definition()?];
        while self.keyword("and") {
            each.push(self.definition()?);
        }
        Ok(Definitions { recursive, each })
    }

    fn definition(&mut self) -> Result<Definition> {
        let mut pattern = self.pattern()?;
        // Here a tuple needs no brackets.
        while self.text.eat(",") {
            let mut names = match pattern {
                Pattern::Name(name) => vec![name],
                Pattern::Tuple(names) => names,
            };
            names.push(self.symbol()?);
            pattern = Pattern::Tuple(names);
        }
        let value = self.nested(Self::defined_value)?;
        Ok(Definition { pattern, value })
    }

    /// `= value`, after any parameters.
    fn defined_value(&mut self) -> Result<Expr> {
        if !self.text.sees("(") && !self.sees_name() {
            self.text.expect("=")?;
            return self.expression();
        }
        let start = self.text.start();
        let parameter = self.pattern()?;
        let body = Box::new(self.nested(Self::defined_value)?);
        Ok(self.expr(start, Form::Function { parameter, body }))
    }
}
