//! From a test to a [`Program`]: lowers its code and sets up its initial state.

mod column;
mod observe;
mod pairs;
mod reinterpret;
mod undefined;

pub use column::{LoneColumn, lower_column};
pub use pairs::{PAIR_TAGS, first_wide_pair};
pub(crate) use reinterpret::{PointerAction, PointerUse};

use crate::analysis::Values;
use crate::c::{Findings, Lowered, Macros, Orderings, Provisions, TestCode, lower_test_code};
use crate::ir::{
    BinOp, DeclaredType, Loc, Operand, Reg, SharedNames, Step, Undefined, Width, Word,
};
use crate::{
    ByteOrder, InitialRegister, Location, NamedRegister, Program, RegisterView, Test, Type,
};
use itertools::Itertools;
use litmuskit_format::{
    Init, Name, Place, Prop, Span, Syntax, SyntaxError, ThreadId, Value, limits,
};
use std::collections::BTreeMap;

/// Gives a test its meaning.
pub trait Lower {
    /// Resolves the test's names, and translates its code to the common IR.
    fn lower(&self) -> Result<Program, SyntaxError> {
        self.lower_with(&Macros::default())
    }

    /// The same, for a C test that may call `macros`.
    fn lower_with(&self, macros: &Macros) -> Result<Program, SyntaxError> {
        Ok(self
            .lower_providing(macros, &Provisions::default())?
            .program)
    }

    /// The same, with so much provided for what a C test needs only as it runs.
    fn lower_providing(
        &self,
        macros: &Macros,
        provisions: &Provisions,
    ) -> Result<Lowered, SyntaxError>;
}

impl Lower for Test {
    fn lower_providing(
        &self,
        macros: &Macros,
        provisions: &Provisions,
    ) -> Result<Lowered, SyntaxError> {
        let mut lowering = TestLowering::run(self, macros, provisions, Reads::AsStored)?;
        // Few tests read a location at another type than its own, so only those pay for
        // conversions.
        let integers = lowering.integer_locations();
        if reinterpret::needs_conversion(&lowering.program, &integers, &lowering.pointer_uses)? {
            lowering = TestLowering::run(self, macros, provisions, Reads::Converted)?;
        }
        for (thread, results) in (0..).map(ThreadId).zip(&lowering.undefined) {
            undefined::check(&lowering.program, thread, results)?;
        }
        pairs::check_alignment(&lowering.program)?;
        Ok(Lowered {
            program: lowering.program,
            orderings: lowering.orderings,
            findings: lowering.findings,
        })
    }
}

/// Whether a value is a number that does not fit 32 bits, signed or unsigned.
fn is_wide(value: &Value) -> bool {
    let narrow = i128::from(i32::MIN)..=i128::from(u32::MAX);
    matches!(value, Value::Int(number) if !narrow.contains(number))
}

/// What a read in C does with the value that it gets from memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    /// It takes it as it is.
    AsStored,
    /// It converts it to the type that it reads at.
    Converted,
}

/// The type that a register is read at in final states.
struct RegisterType {
    thread: ThreadId,
    reg: Reg,
    ty: Type,
}

/// A test on its way to becoming a program.
struct TestLowering<'a> {
    test: &'a Test,
    names: SharedNames,
    /// The types of registers. Where a register has several entries, the first counts.
    register_types: Vec<RegisterType>,
    /// For each thread, the types that its C declarations give variables and locations.
    code_types: Vec<Vec<DeclaredType>>,
    /// For each thread, its uses of C pointers.
    pointer_uses: Vec<Vec<PointerUse>>,
    /// For each thread, its undefined results.
    undefined: Vec<Vec<Undefined>>,
    /// The locations that are objects of C, and have not been added to the program yet.
    objects: BTreeMap<Loc, Location>,
    /// Whether the sizes and offsets of C are true.
    has_objects: bool,
    orderings: Orderings,
    findings: Findings,
    /// The result so far.
    program: Program,
}

impl<'a> TestLowering<'a> {
    /// Lowers the whole of a test.
    fn run(
        test: &'a Test,
        macros: &Macros,
        provisions: &Provisions,
        reads: Reads,
    ) -> Result<Self, SyntaxError> {
        let mut lowering = TestLowering {
            test,
            names: SharedNames::default(),
            register_types: Vec::new(),
            code_types: Vec::new(),
            pointer_uses: Vec::new(),
            undefined: Vec::new(),
            objects: BTreeMap::new(),
            has_objects: false,
            orderings: Orderings::default(),
            findings: Findings::default(),
            program: Program {
                locations: Vec::new(),
                threads: Vec::with_capacity(test.threads.len()),
                tags: Vec::new(),
                slots: Vec::new(),
                columns: Vec::new(),
                filter: None,
                condition: Prop::And(Vec::new()),
                byte_order: ByteOrder::of(test)?,
                machine_registers: test.arch.register_count(),
                warnings: Vec::new(),
            },
        };
        if test.arch.is_assembly() {
            for lines in &test.threads {
                lowering.lower_column(lines)?;
            }
        } else {
            let converts_reads = reads == Reads::Converted;
            lowering.adopt_code(lower_test_code(test, macros, provisions, converts_reads)?);
        }
        lowering.set_initial_state()?;
        lowering.adopt_code_types();
        lowering.check_names()?;
        lowering.lower_observations()?;
        lowering.finish()?;
        Ok(lowering)
    }

    /// Takes the threads of a C test.
    fn adopt_code(&mut self, code: TestCode) {
        self.names = code.names;
        self.objects = code.objects;
        self.has_objects = code.has_objects;
        self.orderings = code.orderings;
        self.findings = code.findings;
        for thread in code.threads {
            self.code_types.push(thread.types);
            self.pointer_uses.push(thread.pointer_uses);
            self.program.threads.push(thread.code);
        }
    }

    /// Translates the next thread of a test in assembly.
    fn lower_column(&mut self, lines: &[crate::Line]) -> Result<(), SyntaxError> {
        let mut ir = column::build(self.test.arch, lines, &mut self.names)?;
        self.undefined.push(std::mem::take(&mut ir.undefined));
        self.program.threads.push(ir.finish()?);
        Ok(())
    }

    /// Gives every name that was met so far its location.
    fn add_locations(&mut self) {
        let known = self.program.locations.len();
        for (index, name) in self.names.locations.iter().enumerate().skip(known) {
            let object = self.objects.remove(&Loc(index as u16));
            self.program
                .locations
                .push(object.unwrap_or_else(|| Location {
                    name: name.clone(),
                    ty: Type::UNDECLARED,
                    width: Width::Word,
                    initial: vec![Word::Int(0)],
                    is_array: false,
                    object: None,
                }));
        }
    }

    /// The location of that name, which is added to the program if it is new.
    fn location(&mut self, name: &str) -> Loc {
        let loc = self.names.location(name);
        self.add_locations();
        loc
    }

    /// Gives a location 64 bits, unless the test declares its type.
    fn widen(&mut self, loc: Loc) {
        let location = &mut self.program.locations[loc.index()];
        if !location.ty.declared {
            location.ty = Type::WIDE;
            location.width = Width::Double;
        }
    }

    /// The word for a value that is no array.
    fn word(&mut self, value: &Value) -> Result<Word, Syntax> {
        match value {
            Value::Int(number) => Ok(Word::Int(*number as i64)),
            Value::Address(name, offset) => Ok(Word::Address(self.location(name), *offset)),
            Value::Unresolved(number) => Ok(Word::Unresolved(*number)),
            Value::Array(_) => Err(Syntax::invalid("only an array can hold a list of values")),
        }
    }

    /// What a register's name stands for in a thread.
    fn register(&mut self, thread: ThreadId, name: &Name) -> Result<RegisterView, Syntax> {
        let arch = self.test.arch;
        let Some(code) = self.program.threads.get_mut(thread.index()) else {
            return Err(Syntax::unknown("thread", thread.to_string()));
        };
        let whole = |reg| RegisterView {
            reg,
            canonical: name.clone(),
            width: Width::Double,
            shift: 0,
        };
        if let Some(reg) = code.variable(name) {
            return Ok(whole(reg));
        }
        if let Some(view) = arch.register(name.trim_start_matches('%')) {
            return Ok(view);
        }
        if arch.is_assembly() && !name.starts_with('%') {
            return Err(Syntax::unknown("register", name.clone()));
        }
        // A variable that the code never mentions keeps its initial value.
        let Ok(number) = u16::try_from(code.registers) else {
            return Err(Syntax::unknown("variable", name.clone()));
        };
        let reg = Reg(number);
        code.registers += 1;
        code.variables.push(NamedRegister {
            name: name.clone(),
            reg,
        });
        Ok(whole(reg))
    }

    /// Applies every entry of the initial state.
    fn set_initial_state(&mut self) -> Result<(), SyntaxError> {
        let entries = &self.test.init;
        refuse_conflicting_values(entries)?;
        // Arrays are declared before their elements are set, whatever the order of the entries.
        let is_element = |init: &&Init| matches!(init.place, Place::Element(..));
        let wholes = entries.iter().filter(|init| !is_element(init));
        let elements = entries.iter().filter(is_element);
        for init in wholes.chain(elements) {
            self.initialise(init)
                .map_err(|error| init.span.error(error))?;
        }
        Ok(())
    }

    /// What the initial state leaves undeclared has the type that the code gives it, if that is not
    /// `int`.
    fn adopt_code_types(&mut self) {
        self.add_locations();
        for (thread, types) in (0..).map(ThreadId).zip(&self.code_types) {
            for &DeclaredType { holder, ty } in types {
                if ty == Type::INT {
                    continue;
                }
                match holder {
                    Operand::Reg(reg) => self.register_types.push(RegisterType { thread, reg, ty }),
                    Operand::Const(Word::Address(loc, _)) => {
                        let mut all_types = self.code_types.iter().flatten();
                        let is_disputed =
                            all_types.any(|other| other.holder == holder && other.ty != ty);
                        let location = &mut self.program.locations[loc.index()];
                        if !is_disputed && !location.ty.declared {
                            location.ty = ty;
                        }
                    }
                    Operand::Const(_) => {}
                }
            }
        }
    }

    /// The locations of a C test that a declaration or a parameter gives an integer type.
    fn integer_locations(&self) -> Vec<Loc> {
        // They matter only to the check of pointers.
        if self.pointer_uses.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let mut integers = Vec::new();
        for (loc, location) in (0..).map(Loc).zip(&self.program.locations) {
            let declares_pointer = |init: &Init| {
                init.declared.pointer
                    && matches!(&init.place, Place::Memory(name) if *name == location.name)
            };
            let is_pointer = self.test.init.iter().any(declares_pointer);
            let address = Operand::Const(Word::Address(loc, 0));
            let mut code_types = self.code_types.iter().flatten();
            let is_parameter = code_types.any(|declared| declared.holder == address);
            if !is_pointer && (location.ty.declared || is_parameter) {
                integers.push(loc);
            }
        }
        integers
    }

    /// Applies one entry of the initial state.
    fn initialise(&mut self, init: &Init) -> Result<(), Syntax> {
        let is_object = self.has_objects && matches!(init.place, Place::Memory(_));
        let ty = match &init.declared.name {
            // An object has its type already.
            _ if is_object => None,
            _ if init.declared.pointer => Some(Type::POINTER),
            Some(name) if name.starts_with("struct ") => None,
            Some(name) => Some(Type::parse(name)?),
            None => None,
        };
        let value = init.value.as_ref();
        match &init.place {
            Place::Register(thread, name) => self.set_register(*thread, name, ty, value)?,
            Place::Symbolic(name) => {
                // It stands for that register in every thread that uses it.
                let name = smol_str::format_smolstr!("%{name}");
                for thread in (0..).map(ThreadId).take(self.program.threads.len()) {
                    let code = &self.program.threads[thread.index()];
                    if code.variable(&name).is_some() {
                        self.set_register(thread, &name, ty, value)?;
                    }
                }
            }
            Place::Memory(name) => {
                let loc = self.location(name);
                self.declare_location(loc, ty, init.declared.length.filter(|_| !is_object));
                let elements = value.map_or(&[][..], Value::elements);
                for (index, element) in (0..).zip(elements) {
                    self.set_element(loc, index, element)?;
                }
            }
            Place::Element(name, index) => {
                let loc = self.location(name);
                if let Some(value) = value {
                    self.set_element(loc, *index, value)?;
                }
            }
        }
        Ok(())
    }

    /// Gives a location the type and the length that its declaration has, if it has them.
    fn declare_location(&mut self, loc: Loc, ty: Option<Type>, length: Option<u32>) {
        let location = &mut self.program.locations[loc.index()];
        if let Some(ty) = ty {
            location.ty = ty;
            location.width = ty.width;
        }
        if let Some(length) = length {
            location.is_array = true;
            location
                .initial
                .resize(length.max(1) as usize, Word::Int(0));
        }
    }

    /// Fails unless the location has an element at `index`.
    fn check_index(&self, loc: Loc, index: u32) -> Result<(), Syntax> {
        let Location {
            name,
            initial,
            object,
            ..
        } = &self.program.locations[loc.index()];
        let mut fields = object.iter().flat_map(|object| &object.fields);
        if fields.any(|field| field.path.contains('.') || field.path.contains("][")) {
            let feature = format!(
                "naming the whole of `{name}` outside the code, since it has members or rows"
            );
            return Err(Syntax::unsupported(feature));
        }
        let length = initial.len();
        if index as usize >= length {
            let rule = format!("`{name}` has no element {index}: its length is {length}");
            return Err(Syntax::invalid(rule));
        }
        Ok(())
    }

    /// Sets the initial value of one element of a location.
    fn set_element(&mut self, loc: Loc, index: u32, value: &Value) -> Result<(), Syntax> {
        self.check_index(loc, index)?;
        let word = self.word(value)?;
        self.program.locations[loc.index()].initial[index as usize] = word;
        if is_wide(value) {
            self.widen(loc);
        }
        Ok(())
    }

    /// Gives a register, or the part of one that `name` covers, a type and an initial value.
    fn set_register(
        &mut self,
        thread: ThreadId,
        name: &Name,
        ty: Option<Type>,
        value: Option<&Value>,
    ) -> Result<(), Syntax> {
        let view = self.register(thread, name)?;
        let reg = view.reg;
        if let Some(ty) = ty {
            self.register_types.push(RegisterType { thread, reg, ty });
        }
        let Some(value) = value else { return Ok(()) };
        let mut word = self.word(value)?;
        let initial = &mut self.program.threads[thread.index()].initial;
        // An earlier entry may have set another part of the same register.
        let mut earlier_bits = 0;
        if let Some(index) = initial.iter().position(|known| known.reg == reg) {
            let earlier = initial.swap_remove(index);
            if let Word::Int(bits) = earlier.word {
                earlier_bits = bits;
            }
        }
        if let Word::Int(bits) = word {
            let mask = (view.width.mask() << view.shift) as i64;
            word = Word::Int((earlier_bits & !mask) | ((bits << view.shift) & mask));
        }
        initial.push(InitialRegister { reg, word });
        Ok(())
    }

    /// Settles the size of each location, now that nothing can add one.
    fn finish(&mut self) -> Result<(), SyntaxError> {
        self.add_locations();
        let program = &mut self.program;
        if program.locations.len() > limits::LOCATIONS {
            return Err(Span::default().error(Syntax::Limit {
                what: "locations",
                limit: limits::LOCATIONS,
            }));
        }
        program.tags = std::mem::take(&mut self.names.tags);
        if !self.test.arch.is_assembly() && !self.has_objects {
            // C converts each value as it stores it, and may keep a pointer anywhere.
            for location in &mut program.locations {
                location.width = Width::Double;
                for word in &mut location.initial {
                    *word = location.ty.normal(*word);
                }
            }
        }
        widen_undeclared(program);
        for location in &mut program.locations {
            let bits = Word::Int(location.width.bits().into());
            for word in &mut location.initial {
                *word = BinOp::ZeroExtend.apply(*word, bits).unwrap_or(*word);
            }
        }
        Ok(())
    }
}

/// Fails if two entries of an initial state give one place different values.
fn refuse_conflicting_values(entries: &[Init]) -> Result<(), SyntaxError> {
    let mut with_values = Vec::from_iter(entries.iter().filter(|init| init.value.is_some()));
    with_values.sort_by_key(|init| &init.place);
    for (earlier, later) in with_values.into_iter().tuple_windows() {
        if earlier.place == later.place && earlier.value != later.value {
            return Err(later.span.error(Syntax::Duplicate {
                kind: "the initial value of",
                name: later.place.to_string().into(),
            }));
        }
    }
    Ok(())
}

/// Gives 8 bytes to each undeclared location that an 8-byte access may reach.
fn widen_undeclared(program: &mut Program) {
    let may_widen = |location: &Location| !location.ty.declared && location.width != Width::Double;
    let is_double = |step: &Step| {
        let width = step.op.access().and_then(|access| access.width);
        width == Some(Width::Double)
    };
    // Most tests can do without the analysis of values.
    let mut all_steps = program.threads.iter().flat_map(|code| &code.steps);
    if !program.locations.iter().any(may_widen) || !all_steps.any(is_double) {
        return;
    }
    let values = Values::of(program);
    for (thread, code) in (0..).map(ThreadId).zip(&program.threads) {
        for (index, step) in code.steps.iter().enumerate() {
            if !is_double(step) {
                continue;
            }
            for loc in values.address(thread, index).locations() {
                let location = &mut program.locations[loc.index()];
                if may_widen(location) {
                    location.width = Width::Double;
                }
            }
        }
    }
}
