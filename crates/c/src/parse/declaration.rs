//! Reads declarations, the definitions of functions, and initialisers.

use super::Parser;
use crate::Result;
use crate::syntax::{
    BaseType, Declaration, Declarator, Declared, Derivation, Designator, Entry, Expr, Function,
    Initialiser, IntegerType, Item, Measured, Parameters, Qualifiers, Specifiers, StorageClass,
    TypeName,
};

impl Parser<'_> {
    /// Reads one thing at the top level.
    pub(super) fn item(&mut self) -> Result<Item> {
        self.eat("__extension__");
        if self.sees("_Static_assert") {
            return self.static_assertion().map(Item::Assertion);
        }
        // The threads of a test have no type before their names.
        let specifiers = if !self.sees_type() && self.sees_past(1, "(") {
            self.implicit_int()
        } else {
            self.specifiers()?
        };
        if self.sees(";") {
            return self.declared_after(specifiers, None).map(Item::Declaration);
        }
        let declarator = self.named_declarator()?;
        match declarator.derivations.last() {
            Some(Derivation::Function(_)) if self.sees("{") => {
                self.function(specifiers, declarator).map(Item::Function)
            }
            _ => {
                let declaration = self.declared_after(specifiers, Some(declarator))?;
                Ok(Item::Declaration(declaration))
            }
        }
    }

    /// The specifiers of a declaration that has none, which mean `int`.
    pub(super) fn implicit_int(&self) -> Specifiers {
        Specifiers {
            base: BaseType::Integer(IntegerType::INT),
            qualifiers: Qualifiers::default(),
            storage: StorageClass::Usual,
            is_thread_local: false,
            alignments: Vec::new(),
            span: self.here(),
        }
    }

    /// Reads the body of a function.
    fn function(&mut self, specifiers: Specifiers, declarator: Declarator) -> Result<Function> {
        self.declare_name_of(&declarator, false);
        let mut function = Function {
            specifiers,
            declarator,
            body: Vec::new(),
            end: self.here(),
        };
        function.body = self.scoped(|this| {
            for parameter in function.parameters() {
                this.declare_name_of(&parameter.declarator, false);
            }
            this.block()
        })?;
        function.end = self.last().span;
        Ok(function)
    }

    fn declare_name_of(&mut self, declarator: &Declarator, is_type: bool) {
        if let Some(name) = &declarator.name {
            self.declare(name, is_type);
        }
    }

    /// Reads `_Static_assert(condition, "why");`, and gives the condition.
    pub(super) fn static_assertion(&mut self) -> Result<Expr> {
        self.expect("_Static_assert")?;
        self.expect("(")?;
        let condition = self.assignment()?;
        if self.eat(",") {
            self.assignment()?;
        }
        self.expect(")")?;
        self.expect(";")?;
        Ok(condition)
    }

    /// Reads a declaration, with its `;`.
    pub(super) fn declaration(&mut self) -> Result<Declaration> {
        let specifiers = self.specifiers()?;
        let mut first = None;
        if !self.sees(";") {
            first = Some(self.named_declarator()?);
        }
        self.declared_after(specifiers, first)
    }

    /// Reads the rest of a declaration, after its `first` declarator if it has any.
    fn declared_after(
        &mut self,
        specifiers: Specifiers,
        first: Option<Declarator>,
    ) -> Result<Declaration> {
        let mut declared = Vec::new();
        let mut next = first;
        while let Some(declarator) = next.take() {
            self.declare_name_of(&declarator, specifiers.storage == StorageClass::Typedef);
            let mut initialiser = None;
            if self.eat("=") {
                initialiser = Some(self.initialiser()?);
            }
            let name = self.extents.of(declarator.id).start;
            declared.push(Declared {
                id: self.id_since(name),
                declarator,
                initialiser,
            });
            if self.eat(",") {
                next = Some(self.named_declarator()?);
            }
        }
        self.expect(";")?;
        Ok(Declaration {
            specifiers,
            declared,
        })
    }

    fn named_declarator(&mut self) -> Result<Declarator> {
        let declarator = self.declarator()?;
        if self.sees(":") {
            return Err(self.unsupported("bit-fields"));
        }
        if declarator.name.is_none() {
            return Err(self.expected("the name of a variable"));
        }
        Ok(declarator)
    }

    /// Reads a declarator, which need not have a name.
    fn declarator(&mut self) -> Result<Declarator> {
        self.nested(|this| {
            let mut derivations = Vec::new();
            while this.eat("*") {
                this.deepen()?;
                derivations.push(Derivation::Pointer(this.pointer_qualifiers()?));
            }
            let mut declarator = this.innermost_declarator()?;
            let mut suffixes = Vec::new();
            while let Some(suffix) = this.suffix()? {
                this.deepen()?;
                suffixes.push(suffix);
            }
            // Brackets bind more tightly than stars, and so are applied after them.
            derivations.extend(suffixes.into_iter().rev());
            derivations.append(&mut declarator.derivations);
            declarator.derivations = derivations;
            this.attributes(&mut declarator.alignments)?;
            Ok(declarator)
        })
    }

    /// Reads a name, a declarator in brackets, or nothing.
    fn innermost_declarator(&mut self) -> Result<Declarator> {
        let starts_parameters = self.sees_bracketed_type() || self.sees_past(1, ")");
        if !starts_parameters && self.eat("(") {
            let inner = self.declarator()?;
            self.expect(")")?;
            return Ok(inner);
        }
        let span = self.here();
        Ok(Declarator {
            id: self.id_since(self.position),
            name: self.word(),
            span,
            derivations: Vec::new(),
            alignments: Vec::new(),
        })
    }

    /// Reads the brackets of an array or of a function, if they come next.
    fn suffix(&mut self) -> Result<Option<Derivation>> {
        if self.eat("[") {
            let length = self.optional_before("]")?;
            return Ok(Some(Derivation::Array(length)));
        }
        if !self.eat("(") {
            return Ok(None);
        }
        self.extents.parameter_lists.push(self.position);
        let mut parameters = Parameters::default();
        if self.sees("void") && self.sees_past(1, ")") {
            self.position += 1;
        }
        while !self.eat(")") {
            if !parameters.list.is_empty() {
                self.expect(",")?;
            }
            if self.eat("...") {
                parameters.has_more = true;
            } else {
                parameters.list.push(self.type_name()?);
            }
        }
        Ok(Some(Derivation::Function(parameters)))
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        self.nested(|this| {
            let start = this.position;
            let specifiers = this.specifiers()?;
            let declarator = this.declarator()?;
            Ok(TypeName {
                id: this.id_since(start),
                specifiers,
                declarator,
            })
        })
    }

    pub(super) fn bracketed_type(&mut self) -> Result<Box<TypeName>> {
        self.expect("(")?;
        let name = self.type_name()?;
        self.expect(")")?;
        Ok(Box::new(name))
    }

    /// Reads a type or an expression, in brackets.
    pub(super) fn bracketed_operand(&mut self) -> Result<Box<Measured>> {
        let operand = if self.sees_bracketed_type() {
            Measured::Type(*self.bracketed_type()?)
        } else {
            Measured::Expr(self.bracketed()?)
        };
        Ok(Box::new(operand))
    }

    pub(super) fn initialiser(&mut self) -> Result<Initialiser> {
        if !self.eat("{") {
            return self.assignment().map(Initialiser::Value);
        }
        let mut entries = Vec::new();
        while !self.eat("}") {
            let span = self.here();
            let designators = self.designators()?;
            if !designators.is_empty() {
                self.expect("=")?;
            }
            entries.push(Entry {
                designators,
                initialiser: self.nested(Self::initialiser)?,
                span,
            });
            if !self.sees("}") {
                self.expect(",")?;
            }
        }
        Ok(Initialiser::List(entries))
    }

    /// Reads any of `.name` and `[index]`.
    pub(super) fn designators(&mut self) -> Result<Vec<Designator>> {
        let mut designators = Vec::new();
        loop {
            if self.eat(".") {
                designators.push(Designator::Member(self.expect_word("a member")?));
            } else if self.eat("[") {
                designators.push(Designator::Index(self.assignment()?));
                if self.sees("...") {
                    return Err(self.unsupported("ranges of elements"));
                }
                self.expect("]")?;
            } else {
                return Ok(designators);
            }
        }
    }
}
