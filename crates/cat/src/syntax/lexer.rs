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

/// Reads one file of a model.
pub(super) struct Parser<'a> {
    pub text: Scanner<'a>,
    /// The number of the file in its model.
    pub file: usize,
    pub symbols: &'a mut Symbols,
    /// The variants that are set.
    pub variants: &'a [Name],
    /// The variants that the text has asked about.
    pub asked: Vec<Name>,
}

impl<'a> Parser<'a> {
    /// The next word, which may hold dots and dashes and end in primes; empty if none comes next.
    pub fn peek_word(&mut self) -> &'a str {
        let starts_word = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_';
        if !self.text.peek().is_some_and(starts_word) {
            return "";
        }
        let rest = self.text.rest();
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
        let mut length = rest.bytes().take_while(is_in_word).count();
        // In `fun x->y`, the dash belongs to the arrow.
        if rest[length - 1..].starts_with("->") {
            length -= 1;
        }
        let after = rest[length..].bytes();
        let primes = after.take_while(|&byte| byte == b'\'').count();
        &rest[..length + primes]
    }

    /// Consumes a keyword if it is the whole of the next word, and says whether it was.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        // The first test is the quicker, and nearly always fails.
        let is_next = self.text.sees(keyword) && self.peek_word() == keyword;
        if is_next {
            self.text.eat(keyword);
        }
        is_next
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

    /// The text between two double quotes.
    pub fn string(&mut self) -> Result<&'a str> {
        self.text.expect("\"")?;
        let Some(length) = self.text.rest().find('"') else {
            return Err(self.text.expected("a closing `\"`"));
        };
        let with_quote = self.text.advance(length + 1);
        Ok(&with_quote[..length])
    }

    /// The place from `start` to what was last read.
    pub fn at(&self, start: usize) -> At {
        At {
            file: self.file,
            span: self.text.since(start),
        }
    }

    /// The expression that began at `start`, and has just been read.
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
        match names[..] {
            [only] => Ok(Pattern::Name(only)),
            _ => Ok(Pattern::Tuple(names)),
        }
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

    /// Reads and decides one operand of such a condition.
    fn variant(&mut self) -> Result<bool> {
        if self.keyword("not") {
            let holds = self.nested(Self::variant)?;
            return Ok(!holds);
        }
        if self.text.eat("(") {
            let holds = self.nested(Self::variant_condition)?;
            self.text.expect(")")?;
            return Ok(holds);
        }
        // The word `variant` may be left out.
        self.keyword("variant");
        let name = self.string()?;
        self.asked.push(name.into());
        let mut variants = self.variants.iter();
        Ok(variants.any(|variant| variant.eq_ignore_ascii_case(name)))
    }
}
