//! From a test to a [`Program`]: lowers its code and sets up its initial state.

mod observe;
mod reinterpret;
mod undefined;

pub(crate) use reinterpret::{PointerUse, Purpose};

use crate::analysis::Values;
use crate::c::Macros;
use crate::ir::{BinOp, Builder, Loc, Names, Operand, Reg, Undefined, Width, Word};
use crate::{Location, Program, RegisterView, Test, Type};
use litmuskit_format::{
    Init, Item, Name, Place, Prop, Span, Syntax, SyntaxError, ThreadId, Value, limits,
};

/// Gives a test its meaning.
pub trait Lower {
    /// Resolves the test's names, and translates its code to the common IR.
    fn lower(&self) -> Result<Program, SyntaxError> {
        self.lower_with(&Macros::default())
    }

    /// The same, for a C test that may call `macros`.
    fn lower_with(&self, macros: &Macros) -> Result<Program, SyntaxError>;
}

impl Lower for Test {
    fn lower_with(&self, macros: &Macros) -> Result<Program, SyntaxError> {
        let mut lowering = Lowering::run(self, macros, false)?;
        // Few tests read a location at another type than its own, so only those pay for
        // conversions.
        if reinterpret::needs_conversion(
            &lowering.program,
            &lowering.integer_locations(),
            &lowering.pointer_uses,
        )? {
            lowering = Lowering::run(self, macros, true)?;
        }
        for (thread, results) in (0..).map(ThreadId).zip(&lowering.undefined) {
            undefined::check(&lowering.program, thread, results)?;
        }
        Ok(lowering.program)
    }
}

/// Whether a value is a number that does not fit 32 bits, signed or unsigned.
fn is_wide(value: &Value) -> bool {
    matches!(value, Value::Int(number) if !(i128::from(i32::MIN)..=u32::MAX.into()).contains(number))
}

struct Lowering<'a> {
    test: &'a Test,
    names: Names,
    register_types: Vec<(ThreadId, Reg, Type)>,
    /// The types that C declarations give variables and locations.
    code_types: Vec<(ThreadId, Operand, Type)>,
    pointer_uses: Vec<(ThreadId, PointerUse)>,
    /// The undefined results of each thread.
    undefined: Vec<Vec<Undefined>>,
    program: Program,
}

impl<'a> Lowering<'a> {
    fn run(test: &'a Test, macros: &Macros, converts_reads: bool) -> Result<Self, SyntaxError> {
        let mut lowering = Lowering {
            test,
            names: Names::default(),
            register_types: Vec::new(),
            code_types: Vec::new(),
            pointer_uses: Vec::new(),
            undefined: Vec::new(),
            program: Program {
                locations: Vec::new(),
                threads: Vec::with_capacity(test.threads.len()),
                tags: Vec::new(),
                slots: Vec::new(),
                columns: Vec::new(),
                filter: None,
                condition: Prop::And(Vec::new()),
                byte_order: test.arch.byte_order(),
                machine_registers: test.arch.register_count(),
                warnings: Vec::new(),
            },
        };
        lowering.code(macros, converts_reads)?;
        lowering.initial_state()?;
        lowering.adopt_code_types();
        lowering.check_names()?;
        lowering.question()?;
        lowering.finish()?;
        Ok(lowering)
    }

    fn code(&mut self, macros: &Macros, converts_reads: bool) -> Result<(), SyntaxError> {
        for (number, lines) in self.test.threads.iter().enumerate() {
            let mut ir = Builder::new(
                &mut self.names,
                macros,
                self.test.arch.register_count(),
                lines.len(),
            );
            ir.converts_reads = converts_reads;
            for init in self
                .test
                .init
                .iter()
                .filter(|_| self.test.arch.has_functions())
            {
                if let Place::Register(thread, name) = &init.place
                    && thread.index() == number
                {
                    ir.variable(name);
                }
            }
            for (index, line) in lines.iter().enumerate() {
                ir.start_line(index, line.span);
                match &line.item {
                    Item::Label(name) => ir.define(name),
                    Item::Instruction(instruction) => instruction.operation().lower(&mut ir),
                }
                .map_err(|error| ir.span.error(error))?;
            }
            let thread = ThreadId(number as u16);
            self.code_types.extend(
                ir.types
                    .drain(..)
                    .map(|(operand, ty)| (thread, operand, ty)),
            );
            self.pointer_uses
                .extend(ir.pointer_uses.drain(..).map(|pointer| (thread, pointer)));
            self.undefined.push(std::mem::take(&mut ir.undefined));
            self.program.threads.push(ir.finish()?);
        }
        Ok(())
    }

    /// Gives every name that was met so far its location.
    fn add_locations(&mut self) {
        let new = self.names.locations[self.program.locations.len()..]
            .iter()
            .map(|name| Location {
                name: name.clone(),
                ty: Type::UNDECLARED,
                width: Width::Word,
                initial: vec![Word::Int(0)],
                is_array: false,
            });
        self.program.locations.extend(new);
    }

    fn location(&mut self, name: &str) -> Loc {
        let loc = self.names.location(name);
        self.add_locations();
        loc
    }

    fn widen(&mut self, loc: Loc) {
        let location = &mut self.program.locations[loc.index()];
        if !location.ty.declared {
            (location.ty, location.width) = (Type::WIDE, Width::Double);
        }
    }

    fn word(&mut self, value: &Value) -> Result<Word, Syntax> {
        match value {
            Value::Int(number) => Ok(Word::Int(*number as i64)),
            Value::Address(name, offset) => Ok(Word::Address(self.location(name), *offset)),
            Value::Unresolved(number) => Ok(Word::Unresolved(*number)),
            Value::Array(_) => Err(Syntax::invalid("only an array can hold a list of values")),
        }
    }

    fn register(&mut self, thread: ThreadId, name: &Name) -> Result<RegisterView, Syntax> {
        let arch = self.test.arch;
        let code = self.program.threads.get_mut(thread.index());
        let code = code.ok_or_else(|| Syntax::unknown("thread", thread.to_string()))?;
        let whole = |reg| RegisterView {
            reg,
            canonical: name.clone(),
            width: Width::Double,
            shift: 0,
        };
        if let Some(&(_, reg)) = code.variables.iter().find(|(known, _)| known == name) {
            return Ok(whole(reg));
        }
        if let Some(view) = arch.register(name.trim_start_matches('%')) {
            return Ok(view);
        }
        if !arch.has_functions() && !name.starts_with('%') {
            return Err(Syntax::unknown("register", name.clone()));
        }
        // A variable that the code never mentions keeps its initial value.
        let reg =
            Reg(u16::try_from(code.registers)
                .map_err(|_| Syntax::unknown("variable", name.clone()))?);
        code.registers += 1;
        code.variables.push((name.clone(), reg));
        Ok(whole(reg))
    }

    fn initial_state(&mut self) -> Result<(), SyntaxError> {
        let entries = &self.test.init;
        let mut set = Vec::from_iter(entries.iter().filter(|init| init.value.is_some()));
        set.sort_by_key(|init| &init.place);
        if let Some(pair) = set
            .windows(2)
            .find(|pair| pair[0].place == pair[1].place && pair[0].value != pair[1].value)
        {
            let name = pair[1].place.to_string().into();
            return Err(pair[1].span.error(Syntax::Duplicate {
                kind: "the initial value of",
                name,
            }));
        }
        // Arrays are declared before their elements are set, whatever the order of the entries.
        let is_element = |init: &&Init| matches!(init.place, Place::Element(..));
        for init in entries
            .iter()
            .filter(|init| !is_element(init))
            .chain(entries.iter().filter(is_element))
        {
            self.initialise(init)
                .map_err(|error| init.span.error(error))?;
        }
        Ok(())
    }

    /// What the initial state leaves undeclared has the type that the code gives it, if that is not
    /// `int`.
    fn adopt_code_types(&mut self) {
        self.add_locations();
        let int = Type {
            declared: true,
            ..Type::UNDECLARED
        };
        let types = &self.code_types;
        for &(thread, operand, ty) in types.iter().filter(|entry| entry.2 != int) {
            match operand {
                Operand::Reg(reg) => self.register_types.push((thread, reg, ty)),
                Operand::Const(_)
                    if types
                        .iter()
                        .any(|other| other.1 == operand && other.2 != ty) => {}
                Operand::Const(Word::Address(loc, _))
                    if !self.program.locations[loc.index()].ty.declared =>
                {
                    self.program.locations[loc.index()].ty = ty;
                }
                Operand::Const(_) => {}
            }
        }
    }

    /// The locations of a C test that a declaration or a parameter gives an integer type.
    fn integer_locations(&self) -> Vec<Loc> {
        if self.pointer_uses.is_empty() {
            return Vec::new();
        }
        let mut integers = Vec::new();
        for (loc, location) in (0..).map(Loc).zip(&self.program.locations) {
            let is_named =
                |init: &&Init| matches!(&init.place, Place::Memory(name) if *name == location.name);
            let is_pointer = self
                .test
                .init
                .iter()
                .filter(is_named)
                .any(|init| init.declared.pointer);
            let address = Operand::Const(Word::Address(loc, 0));
            let is_parameter = self
                .code_types
                .iter()
                .any(|&(_, operand, _)| operand == address);
            if !is_pointer && (location.ty.declared || is_parameter) {
                integers.push(loc);
            }
        }
        integers
    }

    fn initialise(&mut self, init: &Init) -> Result<(), Syntax> {
        let ty = match &init.declared.name {
            _ if init.declared.pointer => Some(Type::POINTER),
            Some(name) if name.starts_with("struct ") => None,
            Some(name) => Some(Type::parse(name)?),
            None => None,
        };
        match &init.place {
            Place::Register(thread, name) => {
                self.set_register(*thread, name, ty, init.value.as_ref())
            }
            Place::Symbolic(name) => {
                let name = smol_str::format_smolstr!("%{name}");
                for index in 0..self.program.threads.len() {
                    if self.program.threads[index]
                        .variables
                        .iter()
                        .any(|(known, _)| *known == name)
                    {
                        self.set_register(ThreadId(index as u16), &name, ty, init.value.as_ref())?;
                    }
                }
                Ok(())
            }
            Place::Memory(name) => {
                let loc = self.location(name);
                let location = &mut self.program.locations[loc.index()];
                if let Some(ty) = ty {
                    (location.ty, location.width) = (ty, ty.width);
                }
                if let Some(length) = init.declared.length {
                    location.is_array = true;
                    location
                        .initial
                        .resize(length.max(1) as usize, Word::Int(0));
                }
                let values = match &init.value {
                    Some(Value::Array(values)) => &values[..],
                    value => value.as_slice(),
                };
                values
                    .iter()
                    .zip(0..)
                    .try_for_each(|(value, index)| self.set_element(loc, index, value))
            }
            Place::Element(name, index) => {
                let loc = self.location(name);
                init.value
                    .iter()
                    .try_for_each(|value| self.set_element(loc, *index, value))
            }
        }
    }

    fn check_index(&self, loc: Loc, index: u32) -> Result<(), Syntax> {
        let Location { name, initial, .. } = &self.program.locations[loc.index()];
        if index as usize >= initial.len() {
            return Err(Syntax::invalid(format!(
                "`{name}` has no element {index}: its length is {}",
                initial.len()
            )));
        }
        Ok(())
    }

    fn set_element(&mut self, loc: Loc, index: u32, value: &Value) -> Result<(), Syntax> {
        self.check_index(loc, index)?;
        self.program.locations[loc.index()].initial[index as usize] = self.word(value)?;
        if is_wide(value) {
            self.widen(loc);
        }
        Ok(())
    }

    fn set_register(
        &mut self,
        thread: ThreadId,
        name: &Name,
        ty: Option<Type>,
        value: Option<&Value>,
    ) -> Result<(), Syntax> {
        let view = self.register(thread, name)?;
        self.register_types
            .extend(ty.map(|ty| (thread, view.reg, ty)));
        let Some(value) = value else { return Ok(()) };
        let mut word = self.word(value)?;
        let initial = &mut self.program.threads[thread.index()].initial;
        let before = initial
            .iter()
            .position(|&(reg, _)| reg == view.reg)
            .map(|index| initial.swap_remove(index).1);
        if let Word::Int(bits) = &mut word {
            let mask = ((u64::MAX >> (64 - view.width.bits())) << view.shift) as i64;
            let others = if let Some(Word::Int(before)) = before {
                before & !mask
            } else {
                0
            };
            *bits = others | *bits << view.shift & mask;
        }
        initial.push((view.reg, word));
        Ok(())
    }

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
        if self.test.arch.has_functions() {
            // C converts each value as it stores it, and may keep a pointer anywhere.
            for location in &mut program.locations {
                location.width = Width::Double;
                location
                    .initial
                    .iter_mut()
                    .for_each(|word| *word = location.ty.normal(*word));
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

/// Gives 8 bytes to each undeclared location that an 8-byte access may reach.
fn widen_undeclared(program: &mut Program) {
    if program
        .locations
        .iter()
        .all(|location| location.ty.declared || location.width == Width::Double)
    {
        return;
    }
    let is_double = |step: &crate::ir::Step| {
        step.op
            .access()
            .is_some_and(|access| access.width == Some(Width::Double))
    };
    if !program
        .threads
        .iter()
        .flat_map(|thread| &thread.steps)
        .any(is_double)
    {
        return;
    }
    let values = Values::of(program);
    for (number, thread) in program.threads.iter().enumerate() {
        for (index, _) in thread
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| is_double(step))
        {
            for loc in values.address(ThreadId(number as u16), index).locations() {
                let location = &mut program.locations[loc.index()];
                if !location.ty.declared {
                    location.width = Width::Double;
                }
            }
        }
    }
}
