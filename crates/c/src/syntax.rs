//! The syntax tree of C. Types are as they are written, and names are not resolved.

use crate::Extents;
use litmuskit_format::{Name, Span};

/// Tells a node from every other of its unit. Spans do not, since all that one macro makes has the
/// same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

/// A program, or the code of a test.
#[derive(Debug, Default)]
pub struct Unit {
    /// What it declares and defines, in order.
    pub items: Vec<Item>,
    /// The tokens that each part was read from.
    pub extents: Extents,
}

/// Something at the top level of a unit.
#[derive(Debug)]
pub enum Item {
    /// Variables, types, or functions without their bodies.
    Declaration(Declaration),
    /// A function with its body.
    Function(Function),
    /// `_Static_assert`.
    Assertion(Expr),
}

/// The definition of a function.
#[derive(Debug)]
pub struct Function {
    /// What comes before its name.
    pub specifiers: Specifiers,
    /// Its name and its parameters, which are its last derivation.
    pub declarator: Declarator,
    /// Its statements.
    pub body: Vec<Statement>,
    /// Its closing brace.
    pub end: Span,
}

impl Function {
    /// Whether it can be given more arguments than it has parameters.
    pub fn takes_more(&self) -> bool {
        matches!(self.declarator.derivations.last(), Some(Derivation::Function(own)) if own.has_more)
    }

    /// Its parameters.
    pub fn parameters(&self) -> &[TypeName] {
        match self.declarator.derivations.last() {
            Some(Derivation::Function(parameters)) => &parameters.list,
            _ => &[],
        }
    }
}

/// Some names, declared with one set of specifiers: `static int *p, n = 1;`.
#[derive(Debug)]
pub struct Declaration {
    /// What they have in common.
    pub specifiers: Specifiers,
    /// Each name, with its initialiser if it has one.
    pub declared: Vec<Declared>,
}

/// One name of a declaration.
#[derive(Debug)]
pub struct Declared {
    /// Which it is.
    pub id: NodeId,
    /// The name, and what its type adds to the specifiers.
    pub declarator: Declarator,
    /// What follows its `=`.
    pub initialiser: Option<Initialiser>,
}

/// What a declaration makes of its names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageClass {
    /// It does not say.
    #[default]
    Usual,
    /// `static`.
    Static,
    /// `extern`.
    Extern,
    /// `typedef`.
    Typedef,
}

/// The qualifiers that change what a type means here. `volatile` and `restrict` do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    /// `const`.
    pub is_const: bool,
    /// `_Atomic`.
    pub is_atomic: bool,
}

/// The words at the start of a declaration.
#[derive(Debug)]
pub struct Specifiers {
    /// The type that they name.
    pub base: BaseType,
    /// Its qualifiers.
    pub qualifiers: Qualifiers,
    /// The storage class.
    pub storage: StorageClass,
    /// `_Thread_local`.
    pub is_thread_local: bool,
    /// The operands of `_Alignas`, and of the attribute `aligned`.
    pub alignments: Vec<Expr>,
    /// Where they are written.
    pub span: Span,
}

/// An integer type other than `_Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerType {
    /// Its size: 1, 2, 4 or 8.
    pub bytes: u8,
    /// Whether it has negative values.
    pub is_signed: bool,
}

impl IntegerType {
    /// `int`.
    pub const INT: Self = Self {
        bytes: 4,
        is_signed: true,
    };
}

/// The type that specifiers name.
#[derive(Debug)]
pub enum BaseType {
    /// `void`.
    Void,
    /// `_Bool`.
    Bool,
    /// `int`, `unsigned char` and the like.
    Integer(IntegerType),
    /// A name from `typedef`, or one that needs no declaration.
    Named(Name),
    /// A structure or a union.
    Record(Record),
    /// An enumeration.
    Enumeration(Enumeration),
    /// `_Atomic(T)`.
    Atomic(Box<TypeName>),
    /// `typeof`.
    TypeOf(Box<Measured>),
    /// `__auto_type`: that of the initialiser.
    Inferred,
}

/// `struct tag { members }`, where either the tag or the members may be missing.
#[derive(Debug)]
pub struct Record {
    /// Whether it is a union.
    pub is_union: bool,
    /// Its tag.
    pub tag: Option<Name>,
    /// Its members. A declaration without a name is an anonymous structure or union.
    pub members: Option<Vec<Declaration>>,
    /// The operands of its attributes `aligned`.
    pub alignments: Vec<Expr>,
}

/// `enum tag { enumerators }`, likewise.
#[derive(Debug)]
pub struct Enumeration {
    /// Its tag.
    pub tag: Option<Name>,
    /// Its constants.
    pub enumerators: Vec<Enumerator>,
}

/// One constant of an enumeration.
#[derive(Debug)]
pub struct Enumerator {
    /// Its name.
    pub name: Name,
    /// Its value, unless that is one more than the last.
    pub value: Option<Expr>,
}

/// A name, with the stars and brackets around it.
#[derive(Debug)]
pub struct Declarator {
    /// Which it is.
    pub id: NodeId,
    /// The name. A type in a cast has none, and a parameter need not.
    pub name: Option<Name>,
    /// Where that is written.
    pub span: Span,
    /// What is done to the base type, in the order in which it is done.
    pub derivations: Vec<Derivation>,
    /// The operands of its attributes `aligned`.
    pub alignments: Vec<Expr>,
}

/// A way to make one type from another.
#[derive(Debug)]
pub enum Derivation {
    /// A pointer to it.
    Pointer(Qualifiers),
    /// An array of it, with its length if that is given.
    Array(Option<Expr>),
    /// A function that returns it.
    Function(Parameters),
}

/// The parameters of a function.
#[derive(Debug, Default)]
pub struct Parameters {
    /// Each of them.
    pub list: Vec<TypeName>,
    /// Whether they end in `...`.
    pub has_more: bool,
}

/// A type as a cast or a parameter gives it.
#[derive(Debug)]
pub struct TypeName {
    /// Which it is.
    pub id: NodeId,
    /// Its words.
    pub specifiers: Specifiers,
    /// Its stars and brackets, and a parameter's name.
    pub declarator: Declarator,
}

/// The operand of `sizeof`, `_Alignof` or `typeof`.
#[derive(Debug)]
pub enum Measured {
    /// A type.
    Type(TypeName),
    /// An expression, which is not evaluated.
    Expr(Expr),
}

/// What a variable starts with.
#[derive(Debug)]
pub enum Initialiser {
    /// One value.
    Value(Expr),
    /// Some in braces.
    List(Vec<Entry>),
}

/// One entry of an initialiser in braces.
#[derive(Debug)]
pub struct Entry {
    /// The part that it is for, unless that is simply the next.
    pub designators: Vec<Designator>,
    /// What that part starts with.
    pub initialiser: Initialiser,
    /// Where it is written.
    pub span: Span,
}

/// A step from an object to a part of it.
#[derive(Debug)]
pub enum Designator {
    /// `.name`.
    Member(Name),
    /// `[index]`.
    Index(Expr),
}

/// A statement, and where it starts.
#[derive(Debug)]
pub struct Statement {
    /// Which it is.
    pub id: NodeId,
    /// Its first token.
    pub span: Span,
    /// What it does.
    pub form: StatementForm,
}

/// What a statement is.
#[derive(Debug)]
pub enum StatementForm {
    /// An expression, with where its `;` is written.
    Expr(Expr, Span),
    /// A declaration.
    Declaration(Declaration),
    /// `_Static_assert`.
    Assertion(Expr),
    /// Statements in braces, or none.
    Block(Vec<Statement>),
    /// `if`.
    If(Box<If>),
    /// `while`, `do` or `for`. What a `for` starts with is before it, in a block of the two.
    Loop(Box<Loop>),
    /// `switch`, with its value and its body.
    Switch(Expr, Box<Statement>),
    /// A statement that goes on somewhere else.
    Jump(Jump),
    /// A place to jump to, and the statement there.
    Labelled(Label, Box<Statement>),
}

/// `if (test) then else otherwise`.
#[derive(Debug)]
pub struct If {
    /// The condition.
    pub test: Expr,
    /// What is done if it is not 0.
    pub then: Statement,
    /// What is done if it is.
    pub otherwise: Option<Statement>,
}

/// `while`, `do` or `for`.
#[derive(Debug)]
pub struct Loop {
    /// The condition of a `while` or a `for`, which is tested before each round.
    pub test_before: Option<Expr>,
    /// What each round does.
    pub body: Statement,
    /// The third clause of a `for`.
    pub step: Option<Expr>,
    /// The condition of a `do`, which is tested after each round.
    pub test_after: Option<Expr>,
}

/// A statement that goes on somewhere else.
#[derive(Debug)]
pub enum Jump {
    /// `break`.
    Break,
    /// `continue`.
    Continue,
    /// `return`, with its value.
    Return(Option<Expr>),
    /// `goto`.
    Goto(Name),
}

/// A place to jump to.
#[derive(Debug)]
pub enum Label {
    /// One for `goto`.
    Named(Name),
    /// `case value:`.
    Case(Expr),
    /// `default:`.
    Default,
}

/// An expression, and where it is written.
#[derive(Debug)]
pub struct Expr {
    /// Which it is.
    pub id: NodeId,
    /// Its text, or the use of the macro that it comes from.
    pub span: Span,
    /// What it is.
    pub form: Form,
}

/// An integer constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// Its value.
    pub bits: i64,
    /// Its type.
    pub ty: IntegerType,
}

/// A name in an expression.
#[derive(Debug)]
pub struct Identifier {
    /// The name.
    pub name: Name,
    /// Where it is written, which may be in the definition of a macro.
    pub spelling: Span,
}

/// What an expression is.
#[derive(Debug)]
pub enum Form {
    /// A number or a character.
    Number(Number),
    /// A string, without the 0 that ends it.
    String(Vec<u8>),
    /// A variable, a function or a constant.
    Name(Identifier),
    /// An operator before its operand.
    Prefix(Prefix, Box<Expr>),
    /// An operator, with its left and right operands.
    Infix(Infix, Box<[Expr; 2]>),
    /// `a[i]`.
    Index(Box<[Expr; 2]>),
    /// `a.name` or `a->name`.
    Member(Box<Member>),
    /// `(type) a`.
    Cast(Box<TypeName>, Box<Expr>),
    /// `(type) { entries }`.
    Literal(Box<TypeName>, Box<Initialiser>),
    /// `sizeof`.
    SizeOf(Box<Measured>),
    /// `_Alignof`.
    AlignOf(Box<Measured>),
    /// `offsetof`.
    OffsetOf(Box<TypeName>, Vec<Designator>),
    /// `test ? then : otherwise`, with its parts in that order.
    Conditional(Box<[Expr; 3]>),
    /// `a, b`.
    Comma(Box<[Expr; 2]>),
    /// An assignment, an increment or a decrement.
    Assign(Box<Assignment>),
    /// A call.
    Call(Box<Call>),
    /// `({ statements })`, whose value is that of the last.
    Block(Vec<Statement>),
    /// An operator given as an argument, as in `__atomic_op(X,+,V)` of a macro file.
    Operator(Infix),
}

/// An operator before its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    /// `*`.
    Deref,
    /// `&`.
    AddressOf,
    /// `+`.
    Plus,
    /// `-`.
    Minus,
    /// `~`.
    Invert,
    /// `!`.
    Not,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub enum Infix {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    /// `a & ~b`, which only macro files name.
    AndNot,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `&&`.
    And,
    /// `||`.
    Or,
}

/// A member of a structure or a union.
#[derive(Debug)]
pub struct Member {
    /// The whole, or a pointer to it.
    pub of: Expr,
    /// Whether it is a pointer.
    pub is_through_pointer: bool,
    /// The member's name.
    pub name: Name,
}

/// `target = source`, or `target op= source`. `++a` is `a += 1`.
#[derive(Debug)]
pub struct Assignment {
    /// What is assigned to.
    pub target: Expr,
    /// The operator that combines the old value with the source.
    pub op: Option<Infix>,
    /// The right side.
    pub source: Expr,
    /// Whether its own value is what the target held before, as that of `a++` is.
    pub gives_old_value: bool,
}

/// A call of a function, of a primitive, or of a macro of a macro file.
#[derive(Debug)]
pub struct Call {
    /// What is called.
    pub callee: Expr,
    /// The tags in braces after a primitive's name.
    pub tags: Vec<Name>,
    /// The arguments.
    pub arguments: Vec<Expr>,
    /// Where its closing bracket is written.
    pub closing: Span,
}
