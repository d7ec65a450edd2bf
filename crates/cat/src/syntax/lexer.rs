//! The tokens of the cat language, and the conditions on variants, which are settled while parsing.

use super::{At, Expr, Form, Pattern, Symbol, Symbols};
use litmuskit_format::{Name, Scanner, SyntaxError};

pub(super) type Result<T> = std::result::Result<T, SyntaxError>;

fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "acyclic"
            | "and"
            | "as"
            | "assert"
            | "begin"
            | "call"
            | "catdep"
            | "debug"
            | "default"
            | "do"
            | "else"
            | "empty"
            | "end"
            | "enum"
            | "flag"
            | "forall"
            | "from"
            | "fun"
            | "if"
            | "in"
            | "include"
            | "instructions"
            | "irreflexive"
            | "let"
            | "match"
            | "procedure"
            | "rec"
            | "show"
            | "subset"
            | "then"
            | "try"
            | "undefined_unless"
            | "unshow"
            | "when"
            | "with"
    )
}

pub(super) struct Parser<'a> {
    pub text: Scanner<'a>,
    pub file: usize,
    pub symbols: &'a mut Symbols,
    pub variants: &'a [Name],
    /// The variants that the text has asked about.
    pub asked: Vec<Name>,
}

impl<'a> Parser<'a> {
    /// The next word, which may hold dots and dashes and end in primes; empty if none comes next.
    pub fn peek_word(&mut self) -> &'a str {
        if !self
            .text
            .peek()
            .is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_')
        {
            return "";
        }
        let rest = self.text.rest();
        let mut length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte))
            .count();
        if rest[length - 1..].starts_with("->") {
            length -= 1;
        }
        &rest[..length
            + rest[length..]
                .bytes()
                .take_while(|&byte| byte == b'\'')
                .count()]
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.text.sees(keyword) && self.peek_word() == keyword && self.text.eat(keyword)
    }

    pub fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.keyword(keyword) {
            Ok(())
        } else {
            Err(self.text.expected(format!("`{keyword}`")))
        }
    }

    pub fn sees_name(&mut self) -> bool {
        let word = self.peek_word();
        !word.is_empty() && !is_keyword(word)
    }

    pub fn name(&mut self) -> Result<&'a str> {
        if !self.sees_name() {
            return Err(self.text.expected("a name"));
        }
        let length = self.peek_word().len();
        Ok(self.text.advance(length))
    }

    pub fn symbol(&mut self) -> Result<Symbol> {
        let name = self.name()?;
        Ok(self.symbols.intern(name))
    }

    pub fn tag(&mut self) -> Result<Name> {
        self.text.expect("'")?;
        match self.peek_word().len() {
            0 => Err(self.text.expected("a tag")),
            length => Ok(self.text.advance(length).into()),
        }
    }

    pub fn string(&mut self) -> Result<&'a str> {
        self.text.expect("\"")?;
        let length = self
            .text
            .rest()
            .find('"')
            .ok_or_else(|| self.text.expected("a closing `\"`"))?;
        Ok(&self.text.advance(length + 1)[..length])
    }

    pub fn at(&self, start: usize) -> At {
        At {
            file: self.file,
            span: self.text.since(start),
        }
    }

    pub fn expr(&self, start: usize, form: Form) -> Expr {
        Expr {
            at: self.at(start),
            form,
        }
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Scanner::nest(self, |parser| &mut parser.text, parse)
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.text.eat(close) {
            if !items.is_empty() && !self.text.eat(",") {
                return Err(self.text.expected(format!("`{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn pattern(&mut self) -> Result<Pattern> {
        if !self.text.eat("(") {
            return self.symbol().map(Pattern::Name);
        }
        let names = self.list(")", Self::symbol)?;
        Ok(if let [only] = names[..] {
            Pattern::Name(only)
        } else {
            Pattern::Tuple(names)
        })
    }

    /// Whether a condition on variants comes next, rather than a comparison of values.
    pub fn sees_variants(&mut self) -> bool {
        let mut ahead = self.text.clone();
        while ahead.eat("(") || ahead.keyword("not") {}
        ahead.keyword("variant");
        ahead.sees("\"")
    }

    /// Reads and decides `"a" && not "b" || ...`.
    pub fn variant_condition(&mut self) -> Result<bool> {
        let mut any = false;
        loop {
            let mut all = self.variant()?;
            while self.text.eat("&&") {
                all &= self.variant()?;
            }
            any |= all;
            if !self.text.eat("||") {
                return Ok(any);
            }
        }
    }

    fn variant(&mut self) -> Result<bool> {
        if self.keyword("not") {
            return self.nested(Self::variant).map(|set| !set);
        }
        if self.text.eat("(") {
            let holds = self.nested(Self::variant_condition)?;
            return self.text.expect(")").map(|()| holds);
        }
        self.keyword("variant");
        let name = self.string()?;
        self.asked.push(name.into());
        Ok(self
            .variants
            .iter()
            .any(|variant| variant.eq_ignore_ascii_case(name)))
    }
}
