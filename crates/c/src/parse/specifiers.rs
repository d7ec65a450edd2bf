//! Reads the words at the start of a declaration: a type, its qualifiers and a storage class.

use super::Parser;
use crate::Result;
use crate::lex::Token;
use crate::syntax::{
    BaseType, Declaration, Enumeration, Enumerator, Expr, Form, IntegerType, Measured, Qualifiers,
    Record, Specifiers, StorageClass,
};
use litmuskit_format::Syntax;

/// The attributes that change what a program does, and so cannot be passed over.
const REFUSED_ATTRIBUTES: [&str; 7] = [
    "alias",
    "cleanup",
    "constructor",
    "destructor",
    "mode",
    "packed",
    "vector_size",
];

/// What a keyword is to a declaration.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyword {
    Storage(StorageClass),
    ThreadLocal,
    Const,
    Atomic,
    /// One that makes no difference here.
    Ignored,
    Attribute,
    AlignAs,
    /// A word of an integer type.
    Integer,
    Void,
    Bool,
    Record,
    Enumeration,
    TypeOf,
    Inferred,
    /// A type that is refused, as this.
    Unsupported(&'static str),
}

impl Keyword {
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "static" => Self::Storage(StorageClass::Static),
            "extern" => Self::Storage(StorageClass::Extern),
            "typedef" => Self::Storage(StorageClass::Typedef),
            "_Thread_local" | "__thread" => Self::ThreadLocal,
            "const" | "__const" | "__const__" => Self::Const,
            "_Atomic" => Self::Atomic,
            "volatile" | "__volatile" | "__volatile__" | "restrict" | "__restrict"
            | "__restrict__" | "inline" | "__inline" | "__inline__" | "register" | "auto"
            | "_Noreturn" => Self::Ignored,
            "__attribute__" | "__attribute" => Self::Attribute,
            "_Alignas" => Self::AlignAs,
            "char" | "short" | "int" | "long" | "signed" | "__signed__" | "unsigned" => {
                Self::Integer
            }
            "void" => Self::Void,
            "_Bool" => Self::Bool,
            "struct" | "union" => Self::Record,
            "enum" => Self::Enumeration,
            "typeof" | "__typeof" | "__typeof__" => Self::TypeOf,
            "__auto_type" => Self::Inferred,
            "float" | "double" | "_Complex" => Self::Unsupported("floating point"),
            "__int128" | "__int128_t" | "__uint128_t" | "int128_t" | "uint128_t" => {
                Self::Unsupported("128-bit types")
            }
            "va_list" | "__builtin_va_list" => Self::Unsupported("variable arguments"),
            _ => return None,
        })
    }
}

/// The integer type that some keywords name together.
fn integer_type(words: &[&str]) -> Option<IntegerType> {
    let count = |wanted: &str| words.iter().filter(|&&word| word == wanted).count();
    let bytes = match [count("char"), count("short"), count("long"), count("int")] {
        [1, 0, 0, 0] => 1,
        [0, 1, 0, 0 | 1] => 2,
        [0, 0, 0, 0 | 1] => 4,
        [0, 0, 1 | 2, 0 | 1] => 8,
        _ => return None,
    };
    Some(IntegerType {
        bytes,
        is_signed: count("unsigned") == 0,
    })
}

impl Parser<'_> {
    /// Whether a token can start a type.
    pub(super) fn starts_type(&self, token: &Token) -> bool {
        token.is_word() && (Keyword::named(&token.text).is_some() || self.is_type_name(&token.text))
    }

    pub(super) fn sees_type(&self) -> bool {
        self.peek().is_some_and(|token| self.starts_type(token))
    }

    /// Whether a type in brackets comes next.
    pub(super) fn sees_bracketed_type(&self) -> bool {
        self.sees("(")
            && self
                .peek_past(1)
                .is_some_and(|token| self.starts_type(token))
    }

    /// Reads specifiers, of which there must be some. Without a type among them, it is `int`.
    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        if !self.sees_type() {
            return Err(self.unknown_type());
        }
        let start = self.position;
        let mut specifiers = self.implicit_int();
        let mut integer_words = Vec::new();
        let mut bases = 0;
        loop {
            let word = self.next_text();
            let has_type = bases > 0 || !integer_words.is_empty();
            match Keyword::named(word) {
                Some(Keyword::Integer) => {
                    integer_words.push(word);
                    self.position += 1;
                }
                Some(keyword) => {
                    if let Some(base) = self.specifier(keyword, &mut specifiers)? {
                        specifiers.base = base;
                        bases += 1;
                    }
                }
                None if has_type => break,
                None if self.sees_type() => {
                    specifiers.base = BaseType::Named(self.expect_word("a type")?);
                    bases += 1;
                }
                None if self.sees_unknown_type(true) => return Err(self.unknown_type()),
                None => break,
            }
        }
        specifiers.span = self.since(start);
        let integer = integer_type(&integer_words);
        if integer.is_none() || bases + usize::from(!integer_words.is_empty()) > 1 {
            let written = crate::lex::joined(&self.tokens[start..self.position]);
            return Err(specifiers.span.error(Syntax::unknown("type", written)));
        }
        if let Some(integer) = integer.filter(|_| bases == 0) {
            specifiers.base = BaseType::Integer(integer);
        }
        Ok(specifiers)
    }

    /// Reads the specifier that a keyword starts. It gives that if it is a type, and otherwise adds
    /// it to the others.
    fn specifier(&mut self, keyword: Keyword, others: &mut Specifiers) -> Result<Option<BaseType>> {
        let word = self.next_text();
        if let Keyword::Unsupported(feature) = keyword {
            return Err(self.unsupported(format!("{feature} (`{word}`)")));
        }
        if keyword == Keyword::Attribute {
            self.attributes(&mut others.alignments)?;
            return Ok(None);
        }
        self.position += 1;
        match keyword {
            Keyword::Void => return Ok(Some(BaseType::Void)),
            Keyword::Bool => return Ok(Some(BaseType::Bool)),
            Keyword::Inferred => return Ok(Some(BaseType::Inferred)),
            Keyword::Record => {
                let record = self.nested(|this| this.record(word == "union"))?;
                return Ok(Some(BaseType::Record(record)));
            }
            Keyword::Enumeration => return Ok(Some(BaseType::Enumeration(self.enumeration()?))),
            Keyword::TypeOf => return Ok(Some(BaseType::TypeOf(self.bracketed_operand()?))),
            Keyword::Atomic if self.sees("(") => {
                return Ok(Some(BaseType::Atomic(self.bracketed_type()?)));
            }
            Keyword::Atomic => others.qualifiers.is_atomic = true,
            Keyword::Const => others.qualifiers.is_const = true,
            Keyword::Storage(storage) => others.storage = storage,
            Keyword::ThreadLocal => others.is_thread_local = true,
            Keyword::AlignAs => {
                let start = self.position;
                others.alignments.push(match *self.bracketed_operand()? {
                    Measured::Expr(alignment) => alignment,
                    of_type => self.expr_since(start, Form::AlignOf(Box::new(of_type))),
                });
            }
            Keyword::Ignored | Keyword::Integer | Keyword::Attribute | Keyword::Unsupported(_) => {}
        }
        Ok(None)
    }

    /// Reads the qualifiers after a star.
    pub(super) fn pointer_qualifiers(&mut self) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers::default();
        loop {
            self.attributes(&mut Vec::new())?;
            match Keyword::named(self.next_text()) {
                Some(Keyword::Const) => qualifiers.is_const = true,
                Some(Keyword::Atomic) => qualifiers.is_atomic = true,
                Some(Keyword::Ignored) => {}
                _ => return Ok(qualifiers),
            }
            self.position += 1;
        }
    }

    /// Reads any attributes, and adds the operand of each `aligned` to `alignments`.
    pub(super) fn attributes(&mut self, alignments: &mut Vec<Expr>) -> Result<()> {
        while Keyword::named(self.next_text()) == Some(Keyword::Attribute) {
            self.position += 1;
            self.expect("(")?;
            self.expect("(")?;
            while !self.eat(")") {
                let name = self.next_text().trim_matches('_');
                if REFUSED_ATTRIBUTES.contains(&name) {
                    return Err(self.unsupported(format!("the attribute `{name}`")));
                }
                self.expect_word("an attribute")?;
                if name == "aligned" {
                    alignments.push(self.bracketed()?);
                } else if self.sees("(") {
                    self.skip_brackets()?;
                }
                self.eat(",");
            }
            self.expect(")")?;
        }
        Ok(())
    }

    /// Reads what follows `struct` or `union`.
    fn record(&mut self, is_union: bool) -> Result<Record> {
        let mut alignments = Vec::new();
        self.attributes(&mut alignments)?;
        let tag = self.word();
        let mut members: Option<Vec<Declaration>> = None;
        if tag.is_none() || self.sees("{") {
            self.expect("{")?;
            let list = members.insert(Vec::new());
            while !self.eat("}") {
                if !self.eat(";") {
                    // The names of members hide nothing.
                    list.push(self.scoped(Self::declaration)?);
                }
            }
            self.attributes(&mut alignments)?;
        }
        Ok(Record {
            is_union,
            tag,
            members,
            alignments,
        })
    }

    /// Reads what follows `enum`.
    fn enumeration(&mut self) -> Result<Enumeration> {
        let tag = self.word();
        let mut enumerators = Vec::new();
        if tag.is_none() || self.sees("{") {
            self.expect("{")?;
            while !self.eat("}") {
                let name = self.expect_word("the name of a constant")?;
                let mut value = None;
                if self.eat("=") {
                    value = Some(self.assignment()?);
                }
                self.declare(&name, false);
                enumerators.push(Enumerator { name, value });
                if !self.sees("}") {
                    self.expect(",")?;
                }
            }
        }
        Ok(Enumeration { tag, enumerators })
    }

    /// Whether what follows the next word shows that it is meant as a type, though it is none.
    /// `follows_specifiers` says that it comes where only a type or a declarator can.
    pub(super) fn sees_unknown_type(&self, follows_specifiers: bool) -> bool {
        let is_word_at = |count| self.peek_past(count).is_some_and(Token::is_word);
        let stars = (1..)
            .take_while(|&count| self.sees_past(count, "*"))
            .count();
        let after = stars + 1;
        if !is_word_at(0) {
            false
        } else if stars == 0 {
            // No expression starts with two names.
            is_word_at(after)
        } else {
            // `name *)` ends a cast, and a product cannot be assigned to.
            let is_initialised = is_word_at(after) && self.sees_past(after + 1, "=");
            follows_specifiers || self.sees_past(after, ")") || is_initialised
        }
    }

    /// The error for when a type should have come next.
    pub(super) fn unknown_type(&self) -> litmuskit_format::SyntaxError {
        match self.peek().filter(|token| token.is_word()) {
            Some(word) => word.span.error(Syntax::unknown("type", word.text.clone())),
            None => self.expected("a type"),
        }
    }
}
