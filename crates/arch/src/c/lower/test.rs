//! The threads of a test, whose parameters point to the locations of their names.

use super::scope::{Meaning, ResultPlace};
use super::unit::{Beginning, LoweredUnit, Request, lower_unit};
use super::{Lvalue, Provisions, Result, ThreadLowering, Typed, unit_of};
use crate::c::types::{CType, Shape};
use crate::c::{Macros, predefined, tidy};
use crate::{Test, Type};
use litmuskit_c::syntax::TypeName;
use litmuskit_format::{Init, Name, Place, Span, Syntax, SyntaxError, ThreadId};

/// The code of a test, lowered.
pub(crate) type TestCode = LoweredUnit;

struct TestBeginning<'u> {
    test: &'u Test,
    converts_reads: bool,
}

/// Lowers the code of a C test. `converts_reads` is whether memory may be read at another type than
/// it was written at.
pub(crate) fn lower_test_code(
    test: &Test,
    macros: &Macros,
    provisions: &Provisions,
    converts_reads: bool,
) -> std::result::Result<TestCode, SyntaxError> {
    let Some(unit) = unit_of(test) else {
        return Err(Span::default().error(Syntax::invalid("a C test needs a function `P0`")));
    };
    let mut observed: Vec<&Place> = test.observed().iter().map(|own| own.place).collect();
    if let Some(filter) = &test.filter {
        filter.for_each_atom(&mut |atom| observed.extend(atom.places()));
    }
    let is_observed = |thread: ThreadId, name: &str| {
        let mut places = observed.iter();
        places.any(
            |place| matches!(place, Place::Register(owner, own) if *owner == thread && own == name),
        )
    };
    let request = Request {
        unit,
        macros,
        provisions,
        is_program: false,
        is_observed: &is_observed,
        first_threads: test.threads.len(),
    };
    let mut code = lower_unit(
        &request,
        &TestBeginning {
            test,
            converts_reads,
        },
    )?;
    for (thread, lowered) in (0..).map(ThreadId).zip(&code.threads) {
        code.findings.note_variables(thread, lowered);
    }
    if code.has_objects {
        for thread in &mut code.threads {
            tidy::compact(&mut thread.code);
        }
    }
    Ok(code)
}

impl<'u> Beginning<'u> for TestBeginning<'u> {
    fn converts_reads(&self) -> bool {
        self.converts_reads
    }

    /// Where sizes are true, each location is an object. It has the type that the initial state gives
    /// it, or else the one that its first parameter does.
    fn declare_more(&self, lowering: &mut ThreadLowering<'_, 'u>) -> Result<()> {
        if !lowering.has_objects() {
            return Ok(());
        }
        for init in &self.test.init {
            lowering.ir.span = init.span;
            if let Place::Memory(name) = &init.place
                && let Some(ty) = lowering.type_in_initial_state(init)?
            {
                lowering.add_location(name, &ty)?;
            }
        }
        for thread in 0..self.test.threads.len() {
            let position = lowering.function_named(&ThreadId(thread as u16).to_string())?;
            for parameter in lowering.unit.functions[position].parameters() {
                let (name, pointer) = lowering.test_parameter(parameter)?;
                let is_complete = pointer.target().shape != Shape::Void
                    && lowering.unit.records.room(&pointer.target()).is_ok();
                let ty = if is_complete {
                    pointer.target()
                } else {
                    CType::LONG
                };
                lowering.add_location(name, &ty)?;
            }
        }
        Ok(())
    }

    fn run(&self, lowering: &mut ThreadLowering<'_, 'u>) -> Result<()> {
        let thread = lowering.thread;
        // A function may use a variable that only the initial state declares.
        for init in &self.test.init {
            if let Place::Register(owner, name) = &init.place
                && *owner == thread
            {
                lowering.ir.variable(name);
            }
        }
        let position = lowering.function_named(&thread.to_string())?;
        let function = lowering.unit.functions[position];
        lowering.run_thread(function, |this| {
            this.run_function(
                position,
                this.thread_site,
                ResultPlace::Nowhere,
                true,
                |this| {
                    function
                        .parameters()
                        .iter()
                        .try_for_each(|parameter| this.point_to_location(parameter))
                },
            )?;
            Ok(Typed::VOID)
        })
    }
}

impl<'u> ThreadLowering<'_, 'u> {
    /// The name and the type of a thread's parameter.
    fn test_parameter(&mut self, parameter: &'u TypeName) -> Result<(&'u Name, CType)> {
        self.count_work()?;
        let ty = self.parameter_type(parameter)?;
        match &parameter.declarator.name {
            Some(name) if ty.is_pointer() => Ok((name, ty)),
            _ => Err(Syntax::invalid(
                "a parameter must be a pointer, to the location of its name",
            )),
        }
    }

    /// Declares a parameter, and points it to the location of its name.
    fn point_to_location(&mut self, parameter: &'u TypeName) -> Result<()> {
        let (name, ty) = self.test_parameter(parameter)?;
        let address = self.ir.location(name);
        self.note_type(address, &ty.target());
        self.bind_parameter(parameter, Typed::new(address, ty))
    }

    /// Makes a location an object, unless it is one.
    fn add_location(&mut self, name: &Name, ty: &CType) -> Result<()> {
        if self.ir.shared_names().locations.contains(name) {
            return Ok(());
        }
        let loc = self.add_static(name, ty)?;
        // The functions that threads call can name it too.
        if self.meaning(name).is_none() {
            self.define(name, Meaning::Variable(Lvalue::at(loc, ty)));
        }
        Ok(())
    }

    /// The type that an entry of the initial state declares, if it does.
    fn type_in_initial_state(&mut self, init: &Init) -> Result<Option<CType>> {
        let Some(name) = &init.declared.name else {
            return Ok(None);
        };
        let is_named = self.meaning(name).is_some() || predefined::is_type(name);
        let mut ty = match name.split_once(' ') {
            _ if name == "void" => CType::VOID,
            Some((keyword @ ("struct" | "union"), tag)) => CType::of(Shape::Record(
                self.tagged_record(&tag.into(), keyword == "union"),
            )),
            _ if is_named => self.named_type(name)?,
            _ => CType::of(Shape::Integer(Type::parse(name)?)),
        };
        if init.declared.pointer {
            ty = ty.pointer();
        } else if ty.is_record() && !self.is_structure(&ty) {
            ty = CType::LONG;
        }
        Ok(Some(match init.declared.length {
            Some(length) => ty.array(Some(length)),
            None => ty,
        }))
    }
}
