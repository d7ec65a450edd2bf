//! Reads expressions, by precedence climbing.

use super::Parser;
use crate::lex::TokenKind;
use crate::syntax::{
    Assignment, Call, Designator, Expr, Form, Identifier, Infix, IntegerType, Measured, Member,
    Number, Prefix,
};
use crate::{Result, literal};
use litmuskit_format::Name;

/// An infix operator, and how tightly it binds: the higher, the tighter.
#[derive(Clone, Copy)]
struct Operator {
    op: Infix,
    binding: u8,
}

/// The binding of the operator that binds least.
const LOOSEST: u8 = 1;

impl Operator {
    fn written(token: &str) -> Option<Self> {
        let (op, binding) = match token {
            "||" => (Infix::Or, LOOSEST),
            "&&" => (Infix::And, 2),
            "|" => (Infix::BitOr, 3),
            "^" => (Infix::BitXor, 4),
            "&" => (Infix::BitAnd, 5),
            "==" => (Infix::Equal, 6),
            "!=" => (Infix::NotEqual, 6),
            "<" => (Infix::Less, 7),
            "<=" => (Infix::LessOrEqual, 7),
            ">" => (Infix::Greater, 7),
            ">=" => (Infix::GreaterOrEqual, 7),
            "<<" => (Infix::ShiftLeft, 8),
            ">>" => (Infix::ShiftRight, 8),
            "+" => (Infix::Add, 9),
            "-" => (Infix::Sub, 9),
            "*" => (Infix::Mul, 10),
            "/" => (Infix::Div, 10),
            "%" => (Infix::Rem, 10),
            _ => return None,
        };
        Some(Self { op, binding })
    }
}

fn prefix_written(token: &str) -> Option<Prefix> {
    use Prefix::{AddressOf, Deref, Invert, Minus, Not, Plus};
    let mut all = [Deref, AddressOf, Plus, Minus, Invert, Not].into_iter();
    all.find(|op| op.token() == token)
}

impl Parser<'_> {
    /// An expression whose first token was at `start`, and whose last has just been read.
    pub(super) fn expr_since(&mut self, start: usize, form: Form) -> Expr {
        Expr {
            id: self.id_since(start),
            span: self.since(start),
            form,
        }
    }

    /// Reads all the tokens, as one expression.
    pub(crate) fn whole_expression(mut self) -> Result<Expr> {
        let expr = self.expression()?;
        if !self.is_at_end() {
            return Err(self.expected("an operator"));
        }
        Ok(expr)
    }

    /// Reads an expression in round brackets.
    pub(super) fn bracketed(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let expr = self.expression()?;
        self.expect(")")?;
        Ok(expr)
    }

    /// Reads an expression if there is one, and then `close`.
    pub(super) fn optional_before(&mut self, close: &str) -> Result<Option<Expr>> {
        if self.eat(close) {
            return Ok(None);
        }
        let expr = self.expression()?;
        self.expect(close)?;
        Ok(Some(expr))
    }

    /// Reads an expression, which may have commas.
    fn expression(&mut self) -> Result<Expr> {
        let start = self.position;
        let outer_depth = self.depth;
        let mut left = self.assignment()?;
        while self.eat(",") {
            self.deepen()?;
            let right = self.assignment()?;
            left = self.expr_since(start, Form::Comma(Box::new([left, right])));
        }
        self.depth = outer_depth;
        Ok(left)
    }

    /// Reads an expression without commas, which may be a conditional or an assignment.
    pub fn assignment(&mut self) -> Result<Expr> {
        self.nested(|this| {
            let start = this.position;
            let left = this.infix(LOOSEST)?;
            if this.eat("?") {
                let then = this.expression()?;
                this.expect(":")?;
                let otherwise = this.assignment()?;
                let form = Form::Conditional(Box::new([left, then, otherwise]));
                return Ok(this.expr_since(start, form));
            }
            // Every comparison that ends in `=` has been read by now.
            let Some(before_sign) = this.next_text().strip_suffix('=') else {
                return Ok(left);
            };
            this.position += 1;
            let assignment = Assignment {
                target: left,
                op: Operator::written(before_sign).map(|operator| operator.op),
                source: this.assignment()?,
                gives_old_value: false,
            };
            Ok(this.expr_since(start, Form::Assign(Box::new(assignment))))
        })
    }

    /// Reads operands joined by operators that bind at least as tightly as `loosest`.
    fn infix(&mut self, loosest: u8) -> Result<Expr> {
        let start = self.position;
        let mut left = self.prefixed()?;
        while let Some(operator) = Operator::written(self.next_text())
            && operator.binding >= loosest
        {
            self.position += 1;
            self.deepen()?;
            // Only tighter operators join the right side, so equal ones group from the left.
            let right = self.infix(operator.binding + 1)?;
            left = self.expr_since(start, Form::Infix(operator.op, Box::new([left, right])));
        }
        Ok(left)
    }

    /// Reads `++` or `--`, if one comes next, and gives the operator that it applies.
    fn increment(&mut self) -> Option<Infix> {
        if self.eat("++") {
            Some(Infix::Add)
        } else if self.eat("--") {
            Some(Infix::Sub)
        } else {
            None
        }
    }

    /// `target op= 1`, whose first token was at `start`.
    fn stepping(&mut self, start: usize, target: Expr, op: Infix, gives_old_value: bool) -> Form {
        let one = Form::Number(Number {
            bits: 1,
            ty: IntegerType::INT,
        });
        Form::Assign(Box::new(Assignment {
            target,
            op: Some(op),
            source: self.expr_since(start, one),
            gives_old_value,
        }))
    }

    /// Reads an operand with any prefix operators and casts.
    fn prefixed(&mut self) -> Result<Expr> {
        self.nested(|this| {
            this.eat("__extension__");
            let start = this.position;
            let form = if let Some(op) = this.increment() {
                let target = this.prefixed()?;
                this.stepping(start, target, op, false)
            } else if let Some(op) = prefix_written(this.next_text()) {
                this.position += 1;
                Form::Prefix(op, Box::new(this.prefixed()?))
            } else if this.eat("sizeof") {
                Form::SizeOf(this.measured()?)
            } else if this.eat("_Alignof") || this.eat("__alignof__") {
                Form::AlignOf(this.measured()?)
            } else if this.sees_bracketed_type() {
                return this.cast_or_literal();
            } else {
                let operand = this.primary()?;
                return this.postfixed(start, operand);
            };
            Ok(this.expr_since(start, form))
        })
    }

    /// Reads the operand of `sizeof`.
    fn measured(&mut self) -> Result<Box<Measured>> {
        if self.sees_bracketed_type() {
            self.bracketed_operand()
        } else {
            Ok(Box::new(Measured::Expr(self.prefixed()?)))
        }
    }

    /// Reads a type in brackets, and what it is the type of.
    fn cast_or_literal(&mut self) -> Result<Expr> {
        let start = self.position;
        let ty = self.bracketed_type()?;
        if !self.sees("{") {
            let operand = Box::new(self.prefixed()?);
            return Ok(self.expr_since(start, Form::Cast(ty, operand)));
        }
        let initialiser = Box::new(self.initialiser()?);
        let literal = self.expr_since(start, Form::Literal(ty, initialiser));
        self.postfixed(start, literal)
    }

    /// Reads any indices, members, arguments and postfix operators after an `operand`.
    fn postfixed(&mut self, start: usize, mut operand: Expr) -> Result<Expr> {
        loop {
            let is_primitive =
                matches!(&operand.form, Form::Name(own) if own.name.starts_with("__"));
            let form = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Form::Index(Box::new([operand, index]))
            } else if let Some(op) = self.increment() {
                self.stepping(start, operand, op, true)
            } else if self.eat(".") || self.eat("->") {
                Form::Member(Box::new(Member {
                    of: operand,
                    is_through_pointer: self.last().is("->"),
                    name: self.expect_word("a member")?,
                }))
            } else if self.sees("(") || (is_primitive && self.sees("{")) {
                self.call(operand)?
            } else {
                return Ok(operand);
            };
            self.deepen()?;
            operand = self.expr_since(start, form);
        }
    }

    /// Reads an expression in brackets, a constant or a name.
    fn primary(&mut self) -> Result<Expr> {
        let start = self.position;
        let Some(token) = self.peek() else {
            return Err(self.expected("an expression"));
        };
        self.position += 1;
        let form = match token.kind {
            TokenKind::Number => Form::Number(literal::number(token)?),
            TokenKind::Character => Form::Number(literal::character(token)?),
            TokenKind::String => {
                let mut bytes = literal::bytes_of(token);
                while let Some(next) = self.peek().filter(|next| next.kind == TokenKind::String) {
                    bytes.extend(literal::bytes_of(next));
                    self.position += 1;
                }
                Form::String(bytes)
            }
            TokenKind::Word if token.is("__builtin_offsetof") => self.offset_of()?,
            TokenKind::Word if token.is("_Generic") => {
                self.position = start;
                return Err(self.unsupported("`_Generic`"));
            }
            TokenKind::Word => Form::Name(Identifier {
                name: token.text.clone(),
                spelling: token.spelling,
            }),
            TokenKind::Punctuator if token.is("(") => return self.after_bracket(start),
            TokenKind::Punctuator => {
                self.position = start;
                return Err(self.expected("an expression"));
            }
        };
        Ok(self.expr_since(start, form))
    }

    /// Reads what is in the brackets that opened at `start`, and the closing one.
    fn after_bracket(&mut self, start: usize) -> Result<Expr> {
        if self.sees("{") {
            let body = self.block()?;
            self.expect(")")?;
            return Ok(self.expr_since(start, Form::Block(body)));
        }
        if !self.sees("sizeof") && !self.sees("__extension__") && self.sees_unknown_type(false) {
            return Err(self.unknown_type());
        }
        let expr = self.expression()?;
        self.expect(")")?;
        Ok(expr)
    }

    fn offset_of(&mut self) -> Result<Form> {
        self.expect("(")?;
        let ty = Box::new(self.type_name()?);
        self.expect(",")?;
        let mut designators = vec![Designator::Member(self.expect_word("a member")?)];
        designators.extend(self.designators()?);
        self.expect(")")?;
        Ok(Form::OffsetOf(ty, designators))
    }

    /// Reads the tags and the arguments of a call. A primitive with tags needs no brackets, as in
    /// `__fence{mb}`.
    fn call(&mut self, callee: Expr) -> Result<Form> {
        let tags = self.tags()?;
        let mut arguments = Vec::new();
        if self.eat("(") {
            while !self.eat(")") {
                if !arguments.is_empty() && !self.eat(",") {
                    return Err(self.expected("`,` or `)`"));
                }
                arguments.push(self.argument()?);
            }
        }
        Ok(Form::Call(Box::new(Call {
            callee,
            tags,
            arguments,
            closing: self.last().spelling,
        })))
    }

    /// Reads a primitive's tags in braces, if they come next. A tag may have dashes and points.
    fn tags(&mut self) -> Result<Vec<Name>> {
        let mut tags = Vec::new();
        if !self.eat("{") {
            return Ok(tags);
        }
        while !self.eat("}") {
            let mut tag = String::new();
            while let Some(token) = self.peek()
                && (token.kind != TokenKind::Punctuator || token.is("-") || token.is("."))
                && (tag.is_empty() || !token.follows_blank)
            {
                tag.push_str(&token.text);
                self.position += 1;
            }
            if tag.is_empty() {
                return Err(self.expected("a tag"));
            }
            tags.push(tag.into());
            self.eat(",");
        }
        Ok(tags)
    }

    /// Reads an argument, which may be an operator alone, as in `__atomic_op(X,+,V)`.
    fn argument(&mut self) -> Result<Expr> {
        let start = self.position;
        let op = if self.sees("&") && self.sees_past(1, "~") && self.sees_past(2, ",") {
            self.position += 2;
            Infix::AndNot
        } else if let Some(operator) = Operator::written(self.next_text())
            && self.sees_past(1, ",")
        {
            self.position += 1;
            operator.op
        } else {
            return self.assignment();
        };
        Ok(self.expr_since(start, Form::Operator(op)))
    }
}
