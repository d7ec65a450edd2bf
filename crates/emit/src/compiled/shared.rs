//! What all the threads of a test share: its names and its declarations outside functions, and the
//! edits that need no knowledge of scopes.
//!
//! A variable outside the functions stays declared, but only to carry its type. The variable that
//! threads use is a location of their instance.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use litmuskit_arch::c::{Findings, KnownType};
use litmuskit_arch::{Test, Type};
use litmuskit_c::lex::{Token, TokenKind};
use litmuskit_c::syntax::{BaseType, Declaration, Declared, Derivation, Function, Item};
use litmuskit_c::syntax::{StorageClass, Unit};
use litmuskit_format::{Name, Span, Syntax};

use super::edits::Edits;
use crate::{Cause, EmitError};

/// The names of the headers in this folder start with this, in either case.
const OWN_PREFIX: &str = "litmus_";
/// The first parameter of every function.
const SELF_PARAMETER: &str = "struct litmus_thread *litmus_self";
/// The characters of C's punctuators, outside the preprocessor.
const PUNCTUATION: &str = "[](){}.&*+-~!/%<>=^|?:;,";

/// What a test's functions are written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// To be run. They find their instance through a first parameter.
    Harness,
    /// To be read back as assembly. There is one instance, so they need no such parameter.
    Alone,
}

/// A function that a test defines.
pub struct Definition<'a> {
    pub function: &'a Function,
    pub name: Name,
    /// The position of its item in the unit.
    pub item: usize,
}

/// The names of a test outside its functions.
pub struct SharedNames<'a> {
    pub test: &'a Test,
    pub unit: &'a Unit,
    /// What all that the test adds to a file starts with.
    pub id: String,
    pub setting: Setting,
    /// In the order of the text, which gives each its address.
    pub functions: Vec<Definition<'a>>,
    pub variables: HashSet<Name>,
    pub thread_locals: Vec<&'a Declared>,
    /// The types that it uses without declaring them.
    known_types: BTreeMap<Name, KnownType>,
    /// Its tags, and all that it declares outside its functions but those themselves.
    declared: HashSet<Name>,
}

impl<'a> SharedNames<'a> {
    pub fn new(
        test: &'a Test,
        unit: &'a Unit,
        findings: &Findings,
        id: String,
        setting: Setting,
    ) -> Self {
        let mut names = Self {
            test,
            unit,
            id,
            setting,
            functions: Vec::new(),
            variables: HashSet::new(),
            thread_locals: Vec::new(),
            known_types: BTreeMap::new(),
            declared: HashSet::new(),
        };
        for (item, node) in unit.items.iter().enumerate() {
            match node {
                Item::Function(function) => names.functions.push(Definition {
                    function,
                    name: function.declarator.name.clone().unwrap_or_default(),
                    item,
                }),
                Item::Declaration(declaration) => names.add_declaration(declaration),
                Item::Assertion(_) => {}
            }
        }
        let tokens = unit.extents.tokens.iter().map(|token| token.text.as_str());
        let initial_types = test.init.iter().flat_map(|init| &init.declared.name);
        let initial_words = initial_types.flat_map(|name| name.split(' '));
        let words = tokens.chain(initial_words).collect_vec();
        for &word in &words {
            if !names.declared.contains(word)
                && let Some(ty) = findings.known_type(word)
            {
                names.known_types.insert(word.into(), ty);
            }
        }
        names.declared.extend(names.known_types.keys().cloned());
        for &[keyword, tag] in words.array_windows() {
            let is_tag = tag != "{" && !is_attribute(tag);
            if is_tag && ["struct", "union", "enum"].contains(&keyword) {
                names.declared.insert(tag.into());
            }
        }
        names
    }

    fn add_declaration(&mut self, declaration: &'a Declaration) {
        let specifiers = &declaration.specifiers;
        self.declared.extend(enumerators(&specifiers.base));
        if let BaseType::Record(record) = &specifiers.base {
            self.declared.extend(record.tag.clone());
        }
        for declared in &declaration.declared {
            let name = declared.declarator.name.clone().unwrap_or_default();
            if specifiers.storage == StorageClass::Typedef {
                self.declared.insert(name);
            } else if !is_function(declared) {
                self.declared.insert(name.clone());
                if !specifiers.is_thread_local {
                    self.variables.insert(name);
                } else if specifiers.storage != StorageClass::Extern {
                    self.thread_locals.push(declared);
                }
            }
        }
    }

    /// Whether a name is that of a variable, of which each thread may have its own.
    pub fn is_variable(&self, name: &Name) -> bool {
        self.variables.contains(name) || self.thread_local_named(name).is_some()
    }

    /// The position of the `_Thread_local` variable of that name.
    pub fn thread_local_named(&self, name: &Name) -> Option<usize> {
        let mut all = self.thread_locals.iter();
        all.position(|own| own.declarator.name.as_ref() == Some(name))
    }

    /// The position of the function of that name.
    pub fn function_named(&self, name: &str) -> Option<usize> {
        self.functions.iter().position(|own| own.name == name)
    }

    /// How a word is written for the compiler. It is the same wherever it stands, so a member or a
    /// local of a shared name gets the prefix too, which does no harm.
    pub fn spelling(&self, word: &str) -> String {
        let could_be_ours =
            word.starts_with(&self.id) || word.to_ascii_lowercase().starts_with(OWN_PREFIX);
        if could_be_ours || self.declared.contains(word) {
            return format!("{}_{word}", self.id);
        }
        word.to_owned()
    }

    /// The definitions of the known types.
    pub fn typedefs(&self) -> String {
        let mut text = String::new();
        for (name, known) in &self.known_types {
            let ty = match *known {
                KnownType::Bool => "_Bool".into(),
                KnownType::Integer(ty) => integer_type(ty),
                KnownType::Opaque(size) => format!("LITMUS_OPAQUE({size})"),
            };
            text += &format!("typedef {ty} {};\n", self.spelling(name));
        }
        text
    }

    /// The edits that all copies of the code have.
    pub fn common_edits(&self, findings: &Findings) -> Result<Edits<'a>, EmitError> {
        let tokens = &self.unit.extents.tokens;
        let mut edits = Edits::new(tokens);
        let mut attribute_names = HashSet::new();
        for (position, token) in tokens.iter().enumerate() {
            check_token(token)?;
            let is_before_bracket = tokens.get(position + 1).is_some_and(|next| next.is("("));
            match token.text.as_str() {
                "_Atomic" if is_before_bracket => edits.replace(position, "__typeof__"),
                "_Atomic" | "_Thread_local" | "__thread" => edits.replace(position, ""),
                word if is_attribute(word) => {
                    attribute_names.extend(names_of_attributes(tokens, position)?);
                }
                word if token.is_word() && !attribute_names.contains(&position) => {
                    edits.replace(position, self.spelling(word));
                }
                _ => {}
            }
        }
        // In C such a name cannot be the length of an array, and need not count as a memory order.
        for constant in &findings.constants {
            let position = self.unit.extents.of(constant.node).start;
            let ty = integer_type(constant.ty);
            edits.replace(position, format!("(({ty}) {:#x})", constant.value));
        }
        if self.setting == Setting::Alone {
            return Ok(edits);
        }
        for &first in &self.unit.extents.parameter_lists {
            let is_void = tokens[first].is("void") && tokens[first + 1].is(")");
            if is_void {
                edits.replace(first, "");
            }
            let has_others = !is_void && !tokens[first].is(")");
            let separator = if has_others { "," } else { "" };
            edits.prepend(first, &format!("{SELF_PARAMETER}{separator}"));
        }
        Ok(edits)
    }
}

/// The error for something at a place in a test that compiled code cannot have.
pub fn refusal(span: Span, feature: &str) -> EmitError {
    let feature = format!("{feature}, in compiled code");
    span.error(Cause::Test(Syntax::unsupported(feature)))
}

/// An integer type, as C writes it.
pub fn integer_type(ty: Type) -> String {
    let name = match ty.width.bytes() {
        1 => "char",
        2 => "short",
        4 => "int",
        _ => "long",
    };
    let sign = if ty.signed { "" } else { "unsigned " };
    format!("{sign}{name}")
}

pub fn is_function(declared: &Declared) -> bool {
    let outermost = declared.declarator.derivations.last();
    matches!(outermost, Some(Derivation::Function(_)))
}

/// Whether a declaration does nothing but announce functions. Each thread announces its own copies.
pub fn is_prototype(declaration: &Declaration) -> bool {
    declaration.specifiers.storage != StorageClass::Typedef
        && !declaration.declared.is_empty()
        && declaration.declared.iter().all(is_function)
}

/// The constants that a type defines, in its members too.
pub fn enumerators(base: &BaseType) -> Vec<Name> {
    match base {
        BaseType::Enumeration(enumeration) => {
            let all = enumeration.enumerators.iter();
            all.map(|enumerator| enumerator.name.clone()).collect()
        }
        BaseType::Record(record) => {
            let members = record.members.iter().flatten();
            let bases = members.map(|member| &member.specifiers.base);
            bases.flat_map(enumerators).collect()
        }
        _ => Vec::new(),
    }
}

fn is_attribute(word: &str) -> bool {
    word == "__attribute__" || word == "__attribute"
}

/// The parser passes over what is inside attributes and empty assembly. A `#` or a lone quote there
/// could start a directive, or take in the text after it.
fn check_token(token: &Token) -> Result<(), EmitError> {
    let is_punctuation = token.text.chars().all(|own| PUNCTUATION.contains(own));
    if token.kind == TokenKind::Punctuator && !is_punctuation {
        return Err(refusal(token.span, &format!("a stray `{}`", token.text)));
    }
    Ok(())
}

/// The positions of the names in the `__attribute__((...))` at `start`. One that has a string is
/// refused, since compilers hand those of `section` and its kin to the assembler as they are.
fn names_of_attributes(tokens: &[Token], start: usize) -> Result<Vec<usize>, EmitError> {
    const DEPTH_OF_NAMES: usize = 2;
    let mut names = Vec::new();
    let mut depth: usize = 0;
    for (position, token) in tokens.iter().enumerate().skip(start + 1) {
        if token.kind == TokenKind::String {
            return Err(refusal(token.span, "an attribute that has a string"));
        }
        if token.is("(") {
            depth += 1;
        } else if token.is(")") {
            depth = depth.saturating_sub(1);
        } else if depth == DEPTH_OF_NAMES {
            names.push(position);
        }
        if depth == 0 {
            break;
        }
    }
    Ok(names)
}
